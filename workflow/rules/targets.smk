# `snakemake STAGE` runs the study up to that stage, and `--config only=DATASET` for one dataset.
for stage in [
    "download",
    "read",
    "embed",
    "scale",
    "select",
    "pool",
    "bagging",
    "ampmc",
    "theory",
    "importance",
    "aggregate",
    "figures",
]:

    rule:
        name:
            stage
        input:
            outputs_up_to(stage),


rule report:
    input:
        everything,
