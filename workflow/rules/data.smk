# Fetch one file and check its sha256. Local, since compute nodes often have no network.
rule download_file:
    output:
        "data/work/{dataset}/{download}/download.bin",
    log:
        "data/work/{dataset}/{download}/log.txt",
    priority: 3
    localrule: True
    conda:
        own_environment
    params:
        settings=settings("file", "cache"),
    shell:
        command("download --settings {params.settings:q} --output {output}")


# Read a dataset's files into typed columns and labels. It is a checkpoint because the work that
# follows lies in {table}, which is named by the content of what was read.
checkpoint read_table:
    input:
        # A user's own files count by their checksums, which are among the settings.
        downloads=ancient(named_by("downloads", "data/work/{dataset}/{}/download.bin")),
    output:
        "data/work/{dataset}/{reading}/table.npz",
    log:
        "data/work/{dataset}/{reading}/log.txt",
    priority: 3
    conda:
        own_environment
    threads: estimated_threads
    resources:
        mem_mb=estimated_memory,
        runtime=estimated_minutes,
    params:
        settings=settings("files", "new_file", "reading", "splits", "seed", "dataset"),
    shell:
        command("read --settings {params.settings:q} --output {output}")
