# {pool} is the folder of a learner, of collected votes or of an artificial matrix. The setting
# `pool` lists the input blocks.


# Let one draw of members vote on every row.
rule run_bagging:
    input:
        blocks=ancient(blocks_of_pool),
    output:
        "data/work/{dataset}/{pool}/{protocol}/bagging.npz",
    log:
        "data/work/{dataset}/{pool}/{protocol}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings("pool", "max_size", "repetitions", "seed", "dataset"),
    shell:
        command("bagging --settings {params.settings:q} --output {output}")


# Let a fresh draw of members vote on each row.
rule run_ampmc:
    input:
        blocks=ancient(blocks_of_pool),
    output:
        "data/work/{dataset}/{pool}/{protocol}/ampmc.npz",
    log:
        "data/work/{dataset}/{pool}/{protocol}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings("pool", "max_size", "repetitions", "seed", "dataset"),
    shell:
        command("ampmc --settings {params.settings:q} --output {output}")


# Compute both methods' errors and variances exactly.
rule compute_theory:
    input:
        blocks=ancient(blocks_of_pool),
    output:
        "data/work/{dataset}/{pool}/{protocol}/theory.npz",
    log:
        "data/work/{dataset}/{pool}/{protocol}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings("pool", "max_size", "repetitions", "seed", "dataset"),
    shell:
        command("theory --settings {params.settings:q} --output {output}")


# Shuffle each column of the test rows in turn, and see how much more often a forest's trees err.
rule measure_importance:
    input:
        scaled=ancient("data/work/{dataset}/{table}/{scaling}/scaled.npz"),
        builder=ancient(named_by("builder", "data/work/{}/compiled.txt")),
    output:
        "data/work/{dataset}/{table}/{scaling}/{importance}/importance.npz",
    log:
        "data/work/{dataset}/{table}/{scaling}/{importance}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings("seed", "dataset"),
    shell:
        command(
            "importance --scaled {input.scaled} --settings {params.settings:q} --output {output}"
        )
