# A result's path holds a digest of its settings, data and code, so only a missing file is out of date.
rerun-triggers: [mtime]

# Jobs rename their output into place when it is whole, and the run holds an operating-system lock
# that ends with it. Snakemake's own guards would only stand in the way after a crash.
nolock: true
ignore-incomplete: true
keep-incomplete: true

keep-going: true
show-failed-logs: true
scheduler: greedy

# A rule of the user's skips an input that was rewritten with the same content, up to this size.
max-checksum-file-size: 20000000
