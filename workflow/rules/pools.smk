# Compile the tree builder once, rather than in every job that starts at the same time.
use rule task as compile with:
    output:
        "data/work/{task}/compiled.txt",
    priority: 2


# Train one block of a pool's members, and keep their votes on the test rows.
use rule task as pool with:
    output:
        "data/work/{task}/block.npz",
    priority: 1


# Construct a Monte Carlo matrix with the Φ₁ and X_u asked for.
use rule task as artificial with:
    output:
        "data/work/{task}/matrix.npz",
    localrule: True
