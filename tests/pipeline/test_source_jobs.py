import pandas as pd
import pytest

from bagmc.config.loading import study_from
from bagmc.pipeline.runner import Command
from bagmc.pipeline.study_jobs import StudyJobs
from sample_tables import HEADER, rows

FRAME = pd.DataFrame(rows(), columns=HEADER)


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Return a function that plans the reading of a folder of two parts."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()
    FRAME[:20].to_parquet("parts/0.parquet")
    FRAME[20:].to_parquet("parts/1.parquet")
    dataset = {"path": str(tmp_path / "parts"), "target": "y", "group": "city"}
    study = {"name": "s", "split": {"folds": 5}, "datasets": [dataset]}
    return lambda: StudyJobs(study_from(study)).sources["parts"]


def test_a_change_to_any_part_is_read_again(plan):
    first = plan().read.folder
    assert plan().read.folder == first
    FRAME[21:].to_parquet("parts/1.parquet")
    assert plan().read.folder != first


def test_as_many_splits_are_planned_as_there_are_groups(plan):
    job = plan().read
    job.save()
    Command(job, 1, {name: job.settings[name] for name in job.setting_digests}).run()
    assert plan().table_folder_and_shape()[1].splits == 3
