"""The table that `bagmc predict` writes."""

import numpy as np
import pandas as pd

from bagmc.datasets.table import Table
from bagmc.learners.vote_counts import count_votes
from bagmc.stats.probabilities import smoothed_shares
from bagmc.theory.margins import Margins


def score_new_rows(table: Table, votes: np.ndarray, members: int) -> pd.DataFrame:
    """Let the first `members` of `votes[member, row]` decide the table's test rows.

    No figure of a row depends on which other rows there are.
    """
    classes = len(table.classes)
    counts = count_votes(votes[:members], classes)
    winners = _winners(votes[:members], counts)
    probabilities = smoothed_shares(counts, members, classes)
    if members == 1:
        flips = np.mean(votes[1:] != winners, axis=0)
    else:
        margins = Margins.from_counts(count_votes(votes, classes), fit=False)
        flips = margins.flip_probabilities(members)
    scores = pd.DataFrame(
        {
            "line": table.lines[table.is_test],
            "prediction": np.array(table.classes, object)[winners],
            "probability": probabilities[np.arange(len(winners)), winners],
        }
        | {
            f"probability_{name}": probabilities[:, number]
            for name, number in sorted(zip(table.classes, range(classes), strict=True))
        }
        | {"flip_probability": flips}
    ).round(6)
    if name := table.identifier:
        scores.insert(1, f"{name} (identifier)" if name in scores else name, table.identifiers)
    return scores


def _winners(votes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A tie goes to the first member that voted for a leader: as fair as a draw, and repeatable."""
    leading = counts == counts.max(axis=1, keepdims=True)
    winners = leading.argmax(axis=1)
    tied = np.flatnonzero(leading.sum(axis=1) > 1)
    first_voters = leading[tied, votes[:, tied]].argmax(axis=0)
    winners[tied] = votes[first_voters, tied]
    return winners
