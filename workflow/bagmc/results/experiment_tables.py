"""The tables that set the runs of bagging and AmpMC beside the theory."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from bagmc.stats.pool_results import PoolResults

_SMALLEST_SHOWN_PROBABILITY = 1e-9


def experiment_tables(pools: list[PoolResults]) -> dict[str, pd.DataFrame]:
    makers = {"curves": _curves, "runs": _runs, "splits": _splits, "distributions": _distributions}
    tables = {
        name: pd.concat(chain.from_iterable(map(make, pools)), ignore_index=True)
        for name, make in makers.items()
    }
    return tables | {"summary": _summary(tables["splits"], tables["curves"])}


def _curves(pool: PoolResults) -> Iterator[pd.DataFrame]:
    moments, design = pool.theory.moments, pool.design
    for method, runs in [("bagging", pool.bagging), ("ampmc", pool.ampmc)]:
        is_bagging = runs is pool.bagging
        yield _lines(
            pool,
            split=np.arange(len(runs.errors))[:, None],
            method=method,
            size=design.sizes,
            mean=runs.errors.mean(axis=1),
            variance=_observed_variance(runs.errors),
            theory_mean=moments.error,
            theory_variance=moments.bagging_variance if is_bagging else moments.ampmc_variance,
            draws="independent" if is_bagging and pool.full else "resampled",
            extrapolated=design.out_of_sample & (design.sizes > design.members),
            estimated=moments.estimated if is_bagging else False,
            theory_variance_se=moments.bagging_variance_se if is_bagging else 0.0,
            variance_ratio=moments.variance_ratio,
            hypotheses=runs.hypotheses,
        )


def _runs(pool: PoolResults) -> Iterator[pd.DataFrame]:
    for method, runs in [("bagging", pool.bagging), ("ampmc", pool.ampmc)]:
        errors = runs.errors.transpose(0, 2, 1)
        split, place, repetition = np.ix_(*map(range, errors.shape))
        keys = {"split": split, "method": method, "size": pool.design.sizes[place]}
        yield _lines(pool, **keys, repetition=repetition, error=errors)


def _splits(pool: PoolResults) -> Iterator[pd.DataFrame]:
    yield _lines(
        pool,
        split=np.arange(len(pool.theory.test_rows)),
        test_rows=pool.theory.test_rows,
        members=pool.design.members,
        single_error=pool.theory.single_error,
        member_error=pool.theory.member_error,
        ensemble_error=pool.bagging.errors[:, :, -1].mean(axis=1),
        limit_error=pool.theory.limit_error,
        amplifiable_share=pool.theory.amplifiable_share,
        phi1=pool.theory.phi1,
        mean_correlation=pool.theory.mean_correlation,
        variance_ratio=pool.theory.moments.variance_ratio[:, -1],
        members_needed=pool.theory.members_needed,
    ).astype({"members_needed": "Int64"})


def _distributions(pool: PoolResults) -> Iterator[pd.DataFrame]:
    """AmpMC's exact and observed distribution on the first split."""
    by_size = pool.theory.from_whole_pool.distribution
    assert by_size is not None
    for size, exact in zip(pool.design.shown_sizes, by_size[0], strict=True):
        rows = len(exact) - 1
        wrong = np.rint(pool.ampmc.errors[0, :, size // 2] * rows).astype(int)
        observed = np.bincount(wrong, minlength=rows + 1) / len(wrong)
        likely = np.flatnonzero((exact > _SMALLEST_SHOWN_PROBABILITY) | (observed > 0))
        counts = np.arange(likely[0], likely[-1] + 1)
        shares = {"exact_probability": exact[counts], "observed_share": observed[counts]}
        yield _lines(pool, split=0, size=size, error=counts / rows, **shares)


def _summary(splits: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """Average each measure over the splits on which it is defined."""
    measures = splits.columns.drop(["dataset", "recipe", "split", "test_rows", "members"])
    pools = splits.astype(dict.fromkeys(measures, float)).groupby(["dataset", "recipe"], sort=False)
    means = pools[list(measures)].mean()
    last = curves[curves["size"] == curves["size"].max()].groupby(["dataset", "recipe"])
    facts = {"members": pools.members.first(), "splits": pools.size()}
    return means.assign(**facts, estimated=last.estimated.any()).reset_index()


def _lines(pool: PoolResults, **columns: Any) -> pd.DataFrame:
    """Flatten arrays that broadcast against each other. Strings are the same on every line."""
    arrays = {name: value for name, value in columns.items() if not isinstance(value, str)}
    flat = zip(arrays, np.broadcast_arrays(*arrays.values()), strict=True)
    names = {"dataset": pool.dataset, "recipe": pool.recipe}
    return pd.DataFrame(names | columns | {name: array.ravel() for name, array in flat})


def _observed_variance(errors: np.ndarray) -> np.ndarray | float:
    if errors.shape[1] == 1:
        return np.nan
    # Measured from the first repetition, so that equal errors have a variance of exactly 0.
    return (errors - errors[:, :1]).var(axis=1, ddof=1)
