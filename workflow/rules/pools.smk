# Compile the tree builder once, rather than in every job that starts at the same time.
rule compile_builder:
    output:
        "data/work/{builder}/compiled.txt",
    log:
        "data/work/{builder}/log.txt",
    priority: 2
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    shell:
        command("compile --output {output}")


# Train one block of a pool's members, and keep their votes on the test rows.
rule train_pool:
    input:
        prepared=ancient(prepared_columns),
        builder=ancient(named_by("builder", "data/work/{}/compiled.txt")),
    output:
        "data/work/{dataset}/{table}/{preparation}/{learner}/{block}/votes.npz",
    log:
        "data/work/{dataset}/{table}/{preparation}/{learner}/{block}/log.txt",
    priority: 1
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings(
            "learner",
            "sampling",
            "voting",
            "shuffle_labels",
            "single_models",
            "splits",
            "repetitions",
            "positions",
            "seed",
            "dataset",
        ),
    shell:
        command("pool --prepared {input.prepared} --settings {params.settings:q} --output {output}")


# Construct a Monte Carlo matrix with the Φ₁ and X_u asked for. It stands in for a pool.
rule build_artificial:
    output:
        "data/work/{dataset}/{matrix}/matrix.npz",
    log:
        "data/work/{dataset}/{matrix}/log.txt",
    localrule: True
    conda:
        own_environment
    params:
        settings=settings("settings", "seed", "dataset"),
    shell:
        command("artificial --settings {params.settings:q} --output {output}")


# Take a table of votes that were made elsewhere as a pool.
rule collect_votes:
    input:
        table=ancient(named_by("reading", "data/work/{dataset}/{}/table.npz")),
    output:
        "data/work/{dataset}/{table}/{votes}/collected.npz",
    log:
        "data/work/{dataset}/{table}/{votes}/log.txt",
    conda:
        own_environment
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings("own_draws", "seed", "dataset"),
    shell:
        command("votes --table {input.table} --settings {params.settings:q} --output {output}")
