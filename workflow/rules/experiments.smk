# Let one draw of members vote on every row.
use rule task as bagging with:
    output:
        "data/work/{task}/bagging.npz",


# Let a fresh draw of members vote on each row.
use rule task as ampmc with:
    output:
        "data/work/{task}/ampmc.npz",


# Compute both methods' errors and variances exactly.
use rule task as theory with:
    output:
        "data/work/{task}/theory.npz",
