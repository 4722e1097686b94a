# A bagmc study. Run it with `bagmc run FILE`; add -n to see first what that would cost.
# What is left out takes its default, and paths are relative to this file.

# Results go to reports/<name>. Without a name, the file's own is used.
# name: my-study

focus: recipes     # what the report opens with: claims, recipes or answers
seed: 2005
max_size: 101      # ensembles of 1, 3, … 101 members
repetitions: 60    # runs of bagging and of AmpMC at each size
split: {test_fraction: 0.333, repeats: 1}    # or {folds: 5}

datasets:
  - pima           # `bagmc datasets` lists the catalogue
  - wdbc
  # - {name: customers, path: customers.csv, target: left, ignore: [customer_id]}
  # - {name: made-up, artificial: {phi1: 53, xu: 70}}

recipes:
  - {name: tree, learner: tree}
  - name: logistic
    encoding: onehot               # or ordinal
    scaling: standard              # or none, minmax, robust
    selection: {method: correlation, threshold: 0.5}    # or variance, forward, backward, importance
    learner: {name: logistic, C: 1}    # or stump, linear, naive_bayes, knn, mlp, sklearn.svm.SVC
    members: 303                   # the pool's size; trees get repetitions × max_size by default
