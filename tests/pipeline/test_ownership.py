"""Whose a report is, and what `clean` keeps. Jobs are planned here, and none is run."""

from pathlib import Path

import pytest

from bagmc.cli.cleaning import clean
from bagmc.config.loading import load_study
from bagmc.errors import InputError
from bagmc.pipeline.ownership import claim_report
from bagmc.pipeline.study_jobs import StudyJobs
from studies import write_study, write_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    write_table(folder / "table.csv")
    write_study(folder / "first.yaml", datasets=[{"path": "table.csv", "target": "level"}])
    write_study(folder / "second.yaml", datasets=["pima"])
    return folder


def claim(file, **overrides):
    plan = StudyJobs(load_study(Path(file).absolute(), overrides))
    claim_report(plan)
    plan.write_orders()
    plan.publication.destination.mkdir(parents=True, exist_ok=True)
    return plan


@pytest.mark.parametrize(("first", "second"), [({"seed": 1}, {}), ({}, {"seed": 1})])
def test_config_neither_takes_a_report_nor_gives_it_up(first, second):
    claim("first.yaml", **first)
    with pytest.raises(InputError, match="also named"):
        claim("second.yaml", **second)


def test_clean_keeps_a_study_as_written_beside_its_last_trial():
    written, old_trial, trial = (claim("first.yaml", **o) for o in ({}, {"seed": 1}, {"seed": 2}))
    clean(dry_run=False)
    assert all(task.folder.exists() for task in [*written.tasks(), *trial.tasks()])
    assert not any(task.folder.exists() for task in old_trial.tasks() if task.rule == "pool")


def test_clean_keeps_the_work_of_a_folder_that_was_moved(folder, monkeypatch):
    plan = claim("first.yaml")
    monkeypatch.chdir(folder.rename(folder.with_name("moved")))
    clean(dry_run=False)
    assert all(task.folder.exists() for task in plan.tasks() if task.rule in ("read", "pool"))
