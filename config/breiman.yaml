name: breiman
title: Breiman's bagging experiments, repeated
description: >-
  A hundred random 90/10 splits of each dataset, as in "Bagging Predictors" (1996); waveform is
  generated afresh each time. Breiman bagged 50 pruned trees, and we bag 51 unpruned ones.
focus: recipes
max_size: 51
repetitions: 10
split: {test_fraction: 0.1, repeats: 100, stratify: false}

datasets: [waveform, breast-cancer, ionosphere-uci, pima, glass]

recipes:
  - {name: tree, learner: tree}

# As two third parties transcribe his table.
published:
  - {dataset: waveform, recipe: tree, error: 0.193, standard_error: 0.001, source: Breiman (1996)}
  - {dataset: breast-cancer, recipe: tree, error: 0.037, standard_error: 0.002, source: Breiman (1996)}
  - {dataset: ionosphere-uci, recipe: tree, error: 0.079, standard_error: 0.004, source: Breiman (1996)}
  - {dataset: pima, recipe: tree, error: 0.239, standard_error: 0.004, source: Breiman (1996)}
  - {dataset: glass, recipe: tree, error: 0.236, standard_error: 0.009, source: Breiman (1996)}
