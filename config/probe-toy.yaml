name: probe-toy
title: A linear probe on an untrained encoder
description: >-
  A worked example, small enough to follow by hand: nine short film reviews in Turkish, one layer of
  attention with random weights, and logistic regression on its vectors. Four test sentences show the
  mechanism, and are no evidence of how well it works.
focus: recipes

datasets:
  - name: probe-toy
    path: probe-toy/train.csv
    test_path: probe-toy/test.csv
    target: label
    text: sentence

recipes:
  - name: attention
    encoder: {name: attention, seed: 0, width: 8, max_tokens: 5}
    learner: {name: logistic, C: 10, max_iter: 1000}
