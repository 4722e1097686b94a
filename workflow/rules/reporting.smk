# Gather the result tables, and test the claims.
use rule task as aggregate with:
    output:
        report(
            directory("data/work/{task}/results"),
            patterns=["tables/{name}.csv"],
            category="Tables",
            labels={"table": "{name}"},
        ),


# Draw every figure, as SVG and PDF.
use rule task as figures with:
    output:
        report(
            directory("data/work/{task}/figures"),
            patterns=["{name}.svg"],
            category="Figures",
            labels={"figure": "{name}"},
        ),


# Write the report as one HTML file.
use rule task as report with:
    output:
        directory("data/work/{task}/page"),


# Copy it all to reports/<study>, with what it takes to run the study again.
rule publish:
    input:
        ancient(STUDY.inputs),
    output:
        report=STUDY.report,
        receipt=STUDY.receipt,
    log:
        f"data/work/{STUDY.task}/log.txt",
    localrule: True
    conda:
        "../../environment.yml"
    params:
        python=sys.executable,
        task=STUDY.task,
    shell:
        "{params.python:q} -P -m bagmc.jobs data/work/{params.task} 1 > {log} 2>&1"
