from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagmc.stats.row_errors import voting_errors


@given(st.integers(2, 5), st.integers(1, 8), st.integers(0, 12), st.integers(0, 999))
def test_voting_errors_agree_with_counting_by_hand(classes, size, spare, seed):
    generator = np.random.default_rng(seed)
    votes = generator.integers(classes, size=(size + spare, 6), dtype=np.uint8)
    labels = generator.integers(classes, size=6, dtype=np.uint8)

    def error(ballots, label):
        counts = Counter(ballots.tolist())
        leaders = [vote for vote in counts if counts[vote] == max(counts.values())]
        return 1 - (label in leaders) / len(leaders)

    starts = range(0, spare + 1, size)
    expected = [
        np.mean([error(votes[start : start + size, row], label) for start in starts])
        for row, label in enumerate(labels)
    ]
    assert voting_errors(votes, labels, classes, size) == pytest.approx(expected)
