name: selection
title: Does feature selection change what bagging does?
description: Five methods of selection against none, for bagged trees, by five-fold cross-validation.
focus: recipes

datasets: [german, ionosphere, wdbc]
split: {folds: 5}

recipes:
  - {name: none, learner: tree}
  - {name: variance, selection: {method: variance, threshold: 0.05}, learner: tree}
  - {name: correlation, selection: correlation, learner: tree}
  - {name: forward, selection: forward, learner: tree}
  - {name: backward, selection: backward, learner: tree}
  - {name: importance, selection: importance, learner: tree}
