# Fetch a pretrained sentence encoder, and note its revision.
rule fetch_model:
    output:
        "data/work/{model}/model.json",
    log:
        "data/work/{model}/log.txt",
    localrule: True
    conda:
        own_environment
    params:
        settings=settings("model", "revision"),
    shell:
        command("model --settings {params.settings:q} --output {output}")


# Turn a text column into vectors, with no sight of the labels.
rule embed_text:
    input:
        table=ancient(named_by("reading", "data/work/{dataset}/{}/table.npz")),
        model=ancient(named_by("pretrained", "data/work/{}/model.json")),
    output:
        update("data/work/{dataset}/{table}/{encoder}/vectors.npz"),
    log:
        "data/work/{dataset}/{table}/{encoder}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings("encoder", "split", "train_fraction", "seed", "dataset"),
    shell:
        command(
            "embed --table {input.table} --model {input.model}"
            " --settings {params.settings:q} --output {output}"
        )


# Split the rows, then encode and scale the columns as each split's training rows dictate.
# With update(), a rerun on a new reading of the same table never leaves the pools without input.
rule scale_columns:
    input:
        table=ancient(named_by("reading", "data/work/{dataset}/{}/table.npz")),
        vectors=ancient(named_by("encoder", "data/work/{dataset}/{table}/{}/vectors.npz")),
    output:
        update("data/work/{dataset}/{table}/{scaling}/scaled.npz"),
    log:
        "data/work/{dataset}/{table}/{scaling}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings("split", "training", "encoding", "scaling", "seed", "dataset"),
    shell:
        command(
            "scale --table {input.table} --vectors {input.vectors}"
            " --settings {params.settings:q} --output {output}"
        )


# Select features on each split's training rows.
rule select_features:
    input:
        scaled=ancient("data/work/{dataset}/{table}/{scaling}/scaled.npz"),
        builder=ancient(named_by("builder", "data/work/{}/compiled.txt")),
    output:
        "data/work/{dataset}/{table}/{scaling}/{selection}/selected.npz",
    log:
        "data/work/{dataset}/{table}/{scaling}/{selection}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings("steps", "learner", "seed", "dataset"),
    shell:
        command("select --prepared {input.scaled} --settings {params.settings:q} --output {output}")
