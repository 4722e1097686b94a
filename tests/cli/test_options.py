import pytest

from bagmc.cli.options import Options
from bagmc.errors import InputError


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.yaml --lerner knn -n", "no option --lerner. Did you mean '--learner'"),
        ("a.yaml --coers=2", "Did you mean '--cores'"),
        ("a.yaml --cores many", "must be integer or 'all'"),
        ("titanic selection", "'selection' follows no option"),
    ],
)
def test_a_word_that_nothing_takes_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        Options.parse(words.split(), takes_study=True, own=["--learner"])


def test_snakemakes_own_options_pass():
    theirs = ["-j", "4", "--retries", "2", "--default-resources", "slurm_account=lab"]
    assert Options.parse(["a.yaml", *theirs], takes_study=True).arguments[-6:] == theirs


def test_the_study_may_follow_its_settings():
    options = Options.parse(["--config", "seed=1", "a.yaml"], takes_study=True)
    assert (options.study, options.overrides) == ("a.yaml", {"seed": 1})
