import pytest

from bagmc.stats.ensemble_size import disagreements, interpolated_members_needed
from bagmc.theory.votes import VoteMatrix
from made_up_pools import simulated_votes


@pytest.mark.parametrize(("tolerance", "slack"), [(0.9, 0), (0.2, 0.1), (0.05, 0.05), (0.02, 0.1)])
def test_members_needed_for_many_classes_is_close_to_the_exact_search(tolerance, slack):
    matrix = VoteMatrix(*simulated_votes(101, 150, seed=1, classes=4))
    exact = matrix.members_needed(tolerance)
    found = interpolated_members_needed(disagreements(matrix), tolerance)
    assert found == pytest.approx(exact, rel=slack)
