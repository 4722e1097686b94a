# The default study: Esposito and Saitta's protocol, on datasets and learners of our choice.
name: paper
title: Bagging and Monte Carlo ensemble classification, compared
seed: 2005
max_size: 101
repetitions: 60
split: {folds: 3}

datasets:
  - pima
  - haberman
  - hepatitis
  - german
  - wisconsin
  - wdbc
  - ionosphere
  - cleveland
  - hypothyroid
  - spectf
  - mammographic
  - saheart
  - {name: phi53-xu55, artificial: {phi1: 53, xu: 55}}
  - {name: phi53-xu70, artificial: {phi1: 53, xu: 70}}
  - {name: phi53-xu95, artificial: {phi1: 53, xu: 95}}
  - {name: phi55-xu53, artificial: {phi1: 55, xu: 53}}
  - {name: phi70-xu53, artificial: {phi1: 70, xu: 53}}
  - {name: phi95-xu53, artificial: {phi1: 95, xu: 53}}

recipes:
  - {name: tree, learner: tree}
  - {name: stump, learner: stump}
  - name: logistic
    scaling: standard
    selection: {method: correlation, threshold: 0.9}
    learner: logistic
    members: 303
