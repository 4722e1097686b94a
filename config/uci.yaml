name: uci
title: The paper's protocol on larger datasets
description: Trees and stumps on the larger UCI datasets, three of which have many classes.

datasets: [adult, letter, magic, mushroom, satimage, spambase, kr-vs-kp, soybean]

recipes:
  - {name: tree, learner: tree}
  - {name: stump, learner: stump}
