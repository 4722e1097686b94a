import numpy as np
import pytest
from scipy import stats

from bagmc import InputError, MonteCarloMatrix
from made_up_pools import simulated_votes


def test_the_mean_is_the_hypergeometric_tail():
    votes, labels = simulated_votes(40, 60, seed=1)
    right, sizes = (votes == labels).sum(axis=0), [1, 2, 7, 10, 39, 40]
    found = MonteCarloMatrix(votes.T, labels).forecast(sizes)
    for size, error in zip(sizes, found["error"], strict=True):
        ties = stats.hypergeom.pmf(size // 2, 40, right, size) / 2 * (size % 2 == 0)
        expected = stats.hypergeom.cdf((size - 1) // 2, 40, right, size) + ties
        assert error == pytest.approx(expected.mean(), abs=1e-12)
    assert not found["extrapolated"].any()


@pytest.mark.parametrize(("classes", "pools"), [(2, 150), (3, 30)])
def test_forecasts_hold_for_new_members_within_the_pool_and_beyond(classes, pools):
    pool, sizes = 40, [5, 21, 81]
    votes, labels = simulated_votes(pools * pool + 200 * 81, 150, seed=2, classes=classes)
    forecasts = [
        MonteCarloMatrix(members.T, labels).forecast(sizes)
        for members in votes[: pools * pool].reshape(pools, pool, -1)
    ]
    fresh = votes[pools * pool :].reshape(200, 81, -1, 1) == np.arange(classes)
    for place, size in enumerate(sizes):
        counts = fresh[:, :size].sum(axis=1) + np.random.default_rng(0).random((200, 150, classes))
        errors = (counts.argmax(axis=2) != labels).mean(axis=1)
        lines = [forecast.iloc[place] for forecast in forecasts]
        covered = [(line.error_low <= errors) & (errors <= line.error_high) for line in lines]
        assert 0.9 < np.mean(covered) < 0.995
        assert np.mean([line.error for line in lines]) == pytest.approx(errors.mean(), abs=0.01)
        assert np.median([line.seed_sd for line in lines]) == pytest.approx(errors.std(), rel=0.2)
        assert lines[0].extrapolated == (size > pool)


def test_a_lower_level_gives_a_narrower_interval():
    votes, labels = simulated_votes(50, 100, seed=3)
    wide, narrow = (MonteCarloMatrix(votes.T, labels).forecast(11, level) for level in (0.95, 0.5))
    assert wide.error_low[0] < narrow.error_low[0] < narrow.error_high[0] < wide.error_high[0]


def test_what_cannot_be_forecast_is_refused():
    with pytest.raises(InputError, match="member_weights"):
        MonteCarloMatrix([[1, 0]], [1], member_weights=[1, 2]).forecast()
    with pytest.raises(InputError, match="One member"):
        MonteCarloMatrix([[1]], [1]).forecast()
    with pytest.raises(InputError, match="level"):
        MonteCarloMatrix([[1, 0]], [1]).forecast(level=95)
