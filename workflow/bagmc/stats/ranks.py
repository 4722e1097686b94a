"""Recipes against each other across datasets: mean ranks, and signed-rank tests of each pair."""

from itertools import combinations

import numpy as np
import pandas as pd

from bagmc.stats.intervals import LEVEL


def matched_errors(comparisons: pd.DataFrame) -> pd.DataFrame:
    """Return the errors in the table of comparisons as datasets × recipes, in the study's order."""
    errors: dict[str, dict[str, float]] = {}
    for pair in comparisons.itertuples():
        of_dataset = errors.setdefault(pair.dataset, {})
        of_dataset |= {pair.first: pair.first_error, pair.second: pair.second_error}
    return pd.DataFrame.from_dict(errors, orient="index")


def mean_ranks(errors: pd.DataFrame) -> pd.DataFrame:
    ranks = errors.round(12).rank(axis=1).mean()
    return ranks.rename_axis("recipe").reset_index(name="mean_rank").assign(datasets=len(errors))


def rank_tests(errors: pd.DataFrame) -> pd.DataFrame:
    """Test each pair of recipes. `better` is empty unless one is shown to be."""
    rows, ahead = [], []
    for first, second in combinations(errors, 2):
        lead = (errors[second] - errors[first]).to_numpy().round(12)
        rows.append((first, second, np.sum(lead > 0), np.sum(lead < 0), signed_rank_test(lead)))
        ahead.append(first if _signed_ranks(lead).sum() > 0 else second)
    tests = pd.DataFrame(rows, columns=["first", "second", "first_lower", "second_lower", "p"])
    adjusted = holm(tests.p.to_numpy())
    return tests.assign(p_adjusted=adjusted, better=np.where(adjusted < LEVEL, ahead, ""))


def signed_rank_test(differences: np.ndarray) -> float:
    """Return the exact two-sided p of Wilcoxon's test, with mean ranks for ties and no zeros.

    With ties, SciPy's is exact only by trying all 2ⁿ signs, which takes seconds for 16 datasets.
    """
    ranks = (2 * _signed_ranks(differences)).astype(int)  # doubled, so that mean ranks are whole
    # chances[s] is the chance that the ranks which fair coins make positive add up to s.
    chances = np.zeros(np.abs(ranks).sum() + 1)
    chances[0] = 1
    for rank in np.abs(ranks):
        chances = (chances + np.roll(chances, rank)) / 2
    smaller_sum = min(ranks[ranks > 0].sum(), -ranks[ranks < 0].sum())
    return min(1.0, 2 * float(chances[: smaller_sum + 1].sum()))


def _signed_ranks(differences: np.ndarray) -> np.ndarray:
    nonzero = differences[differences != 0]
    return np.sign(nonzero) * pd.Series(np.abs(nonzero)).rank().to_numpy()


def holm(p_values: np.ndarray) -> np.ndarray:
    """Return p-values adjusted so that the chance of any false finding keeps to the level."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
