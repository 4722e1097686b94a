# Fetch one file and check its sha256. Local, since compute nodes often have no network.
use rule task as download with:
    output:
        "data/work/{task}/download.bin",
    localrule: True


# Read a dataset's files into typed columns and labels.
use rule task as read with:
    output:
        "data/work/{task}/table.npz",
