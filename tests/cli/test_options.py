import pytest

from bagmc.cli.options import Options
from bagmc.errors import InputError


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.yaml --lerner knn -n", "no option --lerner. Did you mean '--learner'"),
        ("a.yaml --coers=2", "Did you mean '--cores'"),
        ("a.yaml --cores many", "must be integer or 'all'"),
        ("a.yaml --profile nowhere", "there is no such profile"),
        (f"a.yaml --config title={'[' * 2000}", "write KEY=VALUE"),
        ("titanic selection", "'selection' follows no option"),
    ],
    ids=lambda text: text[:30],
)
def test_a_word_that_nothing_takes_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        Options.parse(words.split(), takes_study=True, own=["--learner"])


def test_snakemakes_own_options_pass():
    theirs = ["-j", "4", "--retries", "2", "--default-resources", "slurm_account=lab"]
    assert Options.parse(["a.yaml", *theirs], takes_study=True).arguments[-6:] == theirs


def test_default_resources_are_merged_over_the_profiles(tmp_path):
    for name, resources in [("site", "slurm_account: lab, qos: low"), ("mine", "qos: high")]:
        (tmp_path / name).mkdir()
        text = f"default-resources: {{slurm_partition: long, {resources}}}"
        (tmp_path / name / "config.yaml").write_text(text)
    profiles = [f"--profile={tmp_path / name}" for name in ("site", "mine")]
    words = ["--default-resources", "slurm_partition=short", "-j", "4", *profiles]
    merged = "-j 4 --default-resources slurm_partition=short slurm_account=lab qos=high"
    assert " ".join(Options.parse(words).arguments).endswith(merged)


def test_the_study_may_follow_its_settings():
    options = Options.parse(["--config", "seed=1", "a.yaml"], takes_study=True)
    assert (options.study, options.overrides) == ("a.yaml", {"seed": 1})


def test_a_stage_and_its_rule_can_stand_for_each_other():
    options = Options.parse(
        ["a.yaml", "-np", "-R", "scale", "--until", "train_pool"], takes_study=True
    )
    assert "-R scale_columns --until pool" in " ".join(options.arguments)
    assert options.dry_run


def test_only_names_a_dataset_and_is_no_setting():
    options = Options.parse(["--config", "only=007", "seed=1"], takes_study=True)
    assert (options.only, options.overrides) == ("007", {"seed": 1})
