name: probe
title: A bagged linear probe on frozen text encoders
description: >-
  The sentiment of 3,000 review sentences, read off an untrained attention layer, TF-IDF and a
  pretrained sentence encoder by logistic regression.
focus: recipes
split: {test_fraction: 0.333, repeats: 5}

datasets: [sentences]

recipes:
  - {name: attention, encoder: attention, learner: {name: logistic, C: 10}}
  - {name: tfidf, encoder: tfidf, learner: {name: logistic, C: 10}}
  - {name: pretrained, encoder: pretrained, learner: {name: logistic, C: 10}}
