# Bagging against Monte Carlo ensemble classification.
#
#   snakemake --cores all [--configfile STUDY.yaml]      (the default study is config/config.yaml)
#
#   download → read → scale → select → pool ─┬─ bagging ─┐
#                                artificial ─┼─ ampmc ───┼→ aggregate → figures → report → publish
#                                            └─ theory ──┘

from snakemake.utils import min_version

from bagmc.cli.rules import target

min_version("9.27")

STUDY = target(workflow, config)


include: "workflow/rules/task.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/preparation.smk"
include: "workflow/rules/pools.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/reporting.smk"


onstart:
    STUDY.begin(workflow)


rule all:
    default_target: True
    input:
        STUDY.report,
        STUDY.receipt,
