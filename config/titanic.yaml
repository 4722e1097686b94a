name: titanic
title: Feature selection on the Titanic's passengers
description: >-
  Five methods of selection against none, for bagged trees, by five-fold cross-validation. Fare and
  class say much the same, so the correlation filter has to choose between them.
focus: recipes

datasets: [titanic]
split: {folds: 5}

recipes:
  - {name: none, learner: tree}
  - {name: variance, selection: {method: variance, threshold: 0.05}, learner: tree}
  - {name: correlation, selection: correlation, learner: tree}
  - {name: forward, selection: forward, learner: tree}
  - {name: backward, selection: backward, learner: tree}
  - {name: importance, selection: importance, learner: tree}
