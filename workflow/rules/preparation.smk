# Fetch a pretrained sentence encoder, and note its revision.
use rule task as model with:
    output:
        "data/work/{task}/model.json",
    localrule: True


# Turn a text column into vectors, with no sight of the labels.
use rule task as embed with:
    output:
        "data/work/{task}/vectors.npz",


# Split the rows, then encode and scale the columns as each split's training rows dictate.
use rule task as scale with:
    output:
        "data/work/{task}/scaled.npz",


# Select features on each split's training rows.
use rule task as select with:
    output:
        "data/work/{task}/selected.npz",
