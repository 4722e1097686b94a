"""The command line, and the launcher that drives Snakemake."""
