"""The whole distribution of AmpMC's error, whose rows err independently."""

import numpy as np

from bagmc.errors import InputError

MAX_OUTCOMES = 2**22
_ROWS_PER_BLOCK = 32
_NEGLIGIBLE = 1e-40


def count_distribution(errors: np.ndarray) -> np.ndarray:
    """Return the probability of 0, 1, … N wrong rows: the Poisson-binomial distribution."""
    in_doubt = errors[(errors > 0) & (errors < 1)]
    # First the distribution within each small block of rows, for all blocks at once.
    blocks = np.pad(in_doubt, (0, -len(in_doubt) % _ROWS_PER_BLOCK)).reshape(_ROWS_PER_BLOCK, -1)
    by_block = np.zeros((_ROWS_PER_BLOCK + 1, blocks.shape[1]))
    by_block[0] = 1
    for chances in blocks:
        moved = by_block[:-1] * chances
        by_block *= 1 - chances
        by_block[1:] += moved
    # Then their convolution. Its negligible tails are cut off, so total[0] is for `fewest` rows.
    fewest, total = np.count_nonzero(errors == 1), np.ones(1)
    for block in by_block.T:
        total = np.convolve(total, block)
        start, end = np.flatnonzero(total > _NEGLIGIBLE)[[0, -1]]
        fewest, total = fewest + start, total[start : end + 1]
    return np.pad(total, (fewest, len(errors) + 1 - fewest - len(total)))


def weighted_distribution(errors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the possible weights of the wrong rows, rising, and the probability of each."""
    totals, chances = np.zeros(1), np.ones(1)
    for weight in np.unique(weights):
        by_count = count_distribution(errors[weights == weight])
        counts = np.flatnonzero(by_count)
        if len(totals) * len(counts) > MAX_OUTCOMES:
            raise InputError(
                f"With these row weights the error takes over {MAX_OUTCOMES:,} values. Round the "
                "weights to a few levels, or take the mean and variance from curve()."
            )
        sums = np.add.outer(totals, counts * weight).ravel()
        order = np.argsort(sums)  # Sums that differ only by rounding are merged.
        starts = np.flatnonzero(np.diff(sums[order], prepend=-1) > 1e-13)
        totals = sums[order][starts]
        chances = np.add.reduceat(np.outer(chances, by_count[counts]).ravel()[order], starts)
    return totals, chances
