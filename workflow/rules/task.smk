import sys

from bagmc.cli import rules as tasks


# The pattern of every rule: `rule NAME` runs bagmc.jobs.NAME on the order in its task's folder.
# Inputs are ancient because that folder's name, not a date, says whether a result is current.
rule task:
    input:
        ancient(tasks.task_inputs),
    output:
        "data/work/{task}/output",
    log:
        "data/work/{task}/log.txt",
    conda:
        "../../environment.yml"
    threads: tasks.task_threads
    resources:
        mem_mb=tasks.task_megabytes,
        runtime=tasks.task_minutes,
    params:
        python=sys.executable,
    shell:
        "{params.python:q} -P -m bagmc.jobs data/work/{wildcards.task} {threads} > {log} 2>&1"
