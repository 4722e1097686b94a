# `bagmc predict` reads new rows as the test rows of a table whose other rows are all for training.
# The rules up to train_pool then run as they do in a study.


# Count the members' votes on each new row.
rule score_new_rows:
    input:
        table=ancient(named_by("reading", "data/work/{dataset}/{}/table.npz")),
        blocks=ancient(blocks_of_pool),
    output:
        "data/work/{dataset}/{pool}/{ensemble}/predictions.parquet",
    log:
        "data/work/{dataset}/{pool}/{ensemble}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings("pool", "members"),
    shell:
        command("predict --table {input.table} --settings {params.settings:q} --output {output}")


rule predict:
    input:
        outputs_up_to("predict"),
