# Gather the result tables, and test the claims. The study and the list of each dataset's files are
# too long for a command line, so these rules take their settings from the job's record.
rule aggregate_results:
    input:
        tables=ancient(all_tables),
        prepared=ancient(of_all_recipes(lambda recipe: [recipe.prepared, recipe.model])),
        pools=ancient(of_all_recipes(pool_and_controls)),
        bagging=ancient(of_all_recipes(lambda recipe: [recipe.bagging])),
        ampmc=ancient(of_all_recipes(lambda recipe: [recipe.ampmc])),
        theory=ancient(of_all_recipes(lambda recipe: [recipe.theory])),
        importances=ancient(all_importances),
    output:
        report(
            update(directory("data/work/{study}/results")),
            patterns=["tables/{name}.csv"],
            category="Tables",
            labels={"table": "{name}"},
        ),
    log:
        "data/work/{study}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=["study", "datasets"],
    shell:
        command("aggregate --recorded {params.settings} --output {output}")


# Draw every figure, as SVG and PDF.
rule draw_figures:
    input:
        results=ancient("data/work/{study}/results"),
    output:
        report(
            update(directory("data/work/{study}/{figures}/figures")),
            patterns=["{name}.svg"],
            category="Figures",
            labels={"figure": "{name}"},
        ),
    log:
        "data/work/{study}/{figures}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=["focus", "style"],
    shell:
        command("figures --results {input.results} --recorded {params.settings} --output {output}")


# Write the report as one HTML file, and its findings for the terminal.
rule write_report:
    input:
        results=ancient("data/work/{study}/results"),
        figures=ancient("data/work/{study}/{figures}/figures"),
    output:
        update(directory("data/work/{study}/{figures}/{report}/page")),
    log:
        "data/work/{study}/{figures}/{report}/log.txt",
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=["study", "provenance"],
    shell:
        command(
            "report --results {input.results} --figures {input.figures}"
            " --recorded {params.settings} --output {output}"
        )


# Copy it all to reports/<study>, with what it takes to run the study again. These paths hold no
# digest, so the request is rewritten whenever they are out of date. As a checkpoint, the rule has
# Snakemake look again at the rules that use its outputs, and skip those whose input is unchanged.
checkpoint publish:
    input:
        results=final_output("aggregate"),
        figures=final_output("figures"),
        page=final_output("report"),
        request=ancient_if_published(str(STUDY.request)),
        jobs=ancient_if_published(all_other_jobs),
    output:
        page=report(update(f"reports/{STUDY.name}/report.html"), category="Report"),
        tables=update([f"reports/{STUDY.name}/tables/{table}" for table in TABLES]),
        answer=touch(STUDY.answer),
        receipt=STUDY.final_folder("publish") / "published.txt",
    log:
        STUDY.final_folder("publish") / "log.txt",
    localrule: True
    conda:
        own_environment
    params:
        settings=["destination", "study_text", "provenance", "jobs"],
    shell:
        command(
            "publish --results {input.results} --figures {input.figures} --page {input.page}"
            " --recorded {params.settings} --output {output.receipt}"
        )
