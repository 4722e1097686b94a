"""Each kind of change runs what it must and no more, through Snakemake.

The tests share one folder, and each leaves its change in place for the next. The last compares the
outcome of them all with a clean run. They work on a copy of the project, so as to edit its code.
"""

import os
import shutil
import subprocess
import sys
import time
from collections import Counter

import pandas as pd
import pytest

from bagmc.locations import ROOT
from bagmc.pipeline.blocks import Block
from studies import (
    OWN_LEARNER,
    finished_jobs,
    jobs_since,
    rules_of,
    tables,
    write_study,
    write_table,
)

pytestmark = pytest.mark.xdist_group("reruns")

ONWARD = {"aggregate", "figures", "report", "publish"}
TREE = {"name": "tree", "learner": "tree"}
OWN = {"name": "nearest", "learner": "own.NearestMean"}
TABLE = {"name": "mine", "path": "table.csv", "target": "level"}


class Project:
    def __init__(self, folder):
        self.folder, self.code = folder, folder / "install"
        self.library = folder / "site-packages"
        self.report = folder / "reports/small"
        self.settings = {"datasets": [TABLE], "recipes": [TREE, OWN]}
        self.install()
        self.install_library("1.0")
        (folder / "own.py").write_text("import yardstick\n" + OWN_LEARNER)
        write_table(folder / "table.csv")

    def install(self):
        for name in ("workflow", "profiles", "config"):
            shutil.copytree(ROOT / name, self.code / name, copy_function=shutil.copy)
        for name in ("Snakefile", "environment.yml"):
            shutil.copy(ROOT / name, self.code)

    def install_library(self, version):
        shutil.rmtree(self.library, ignore_errors=True)
        record = self.library / f"yardstick-{version}.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: yardstick\nVersion: {version}\n")
        (record / "RECORD").write_text("yardstick.py,,\n")
        (self.library / "yardstick.py").touch()

    def append(self, path, text):
        with (self.code / "workflow/bagmc" / path).open("a") as file:
            file.write(text)

    def run(self, *options, **changes):
        """Run Snakemake after these changes to the study, and return the jobs that it ran."""
        self.settings |= changes
        study = write_study(self.folder / "study.yaml", **self.settings)
        before = finished_jobs(self.folder)
        command = ["-m", "snakemake", "-s", self.code / "Snakefile", "--configfile", study]
        done = subprocess.run(
            [sys.executable, *command, "--cores", "2", *options],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": f"{self.code / 'workflow'}{os.pathsep}{self.library}"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return jobs_since(before, self.folder)

    def train(self, **changes):
        """Run as far as training, and return what was trained as (dataset, learner, members)."""
        members = Counter()
        for job in self.run("--omit-from", "bagging", "ampmc", "theory", **changes):
            if job.startswith("pool."):
                order = (self.folder / "data/work" / job / "job.json").read_text()
                learner = "nearest" if "NearestMean" in order else "tree"
                _, dataset, _, block = job.split(".", 3)
                members[dataset, learner] += Block.named(block).size
        return sorted((*pool, count) for pool, count in members.items())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("reruns"))
    assert rules_of(project.run())["pool"] == 2
    return project


def test_a_touched_file_a_comment_and_a_reinstall_run_nothing(project):
    os.utime(project.folder / "table.csv", (time.time() + 60,) * 2)
    shutil.rmtree(project.code)
    project.install()
    project.append("learners/trees/trainer.py", "\n# A remark.\n")
    assert project.run() == []


def test_an_added_dataset_runs_only_its_own_jobs(project):
    jobs = project.run(datasets=[TABLE, "haberman"])
    assert rules_of(jobs)["pool"] == 2
    assert not [job for job in jobs if ".mine." in job]
    assert "haberman" in (project.report / "report.html").read_text()


def test_reordering_runs_only_aggregation_onward(project):
    jobs = project.run(datasets=["haberman", TABLE], recipes=[OWN, TREE])
    assert set(rules_of(jobs)) == ONWARD
    assert pd.read_csv(project.report / "tables/datasets.csv")["dataset"][0] == "haberman"


def test_a_removed_dataset_and_recipe_leave_no_trace_but_the_users_files_stay(project):
    (project.report / "tables/notes.txt").write_text("mine")
    jobs = project.run(datasets=["haberman"], recipes=[TREE])
    assert set(rules_of(jobs)) <= ONWARD | {"bagging", "ampmc", "theory"}
    (project.report / "tables/notes.txt").unlink()
    for file in filter(os.path.isfile, project.report.rglob("*")):
        assert "nearest" not in file.name
        for trace in (b"NearestMean", b",nearest,", b"table.csv", b"\nmine,"):
            assert trace not in file.read_bytes(), file


def test_going_back_to_an_earlier_study_only_publishes_it(project):
    assert set(rules_of(project.run(datasets=[TABLE], recipes=[TREE, OWN]))) == {"publish"}
    assert b"haberman" not in tables(project.report)["summary.csv"]


def test_a_deleted_table_is_put_back(project):
    (project.report / "tables/summary.csv").unlink()
    assert set(rules_of(project.run())) == {"publish"}
    assert "summary.csv" in tables(project.report)


def test_a_figures_code_redraws_and_the_reports_text_only_rewrites(project):
    template = next((project.code / "workflow/bagmc/report/templates").glob("*.css"))
    project.append(template, "/* changed */\n")
    assert set(rules_of(project.run())) == {"report", "publish"}
    project.append("report/figures/catalogue.py", "\nCHANGED = True\n")
    assert set(rules_of(project.run())) == {"figures", "report", "publish"}


def test_more_repetitions_and_sizes_train_only_the_new_members(project):
    assert project.train(repetitions=6) == [("mine", "nearest", 10), ("mine", "tree", 10)]
    assert project.train(max_size=7) == [("mine", "nearest", 12), ("mine", "tree", 12)]


def test_the_builders_code_retrains_only_trees(project):
    project.append("learners/trees/trainer.py", "\nCHANGED = True\n")
    assert project.train() == [("mine", "tree", 42)]


def test_a_learners_library_and_its_module_retrain_only_that_learner(project):
    project.install_library("1.1")
    assert project.train() == [("mine", "nearest", 42)]
    project.append(project.folder / "own.py", "\nCHANGED = True\n")
    assert project.train() == [("mine", "nearest", 42)]


def test_a_file_replaced_by_an_older_one_of_the_same_size_reruns_its_dataset(project):
    table = project.folder / "table.csv"
    size = table.stat().st_size
    os.utime(write_table(table, seed=1), (0, 0))
    assert table.stat().st_size == size
    assert project.train() == [("mine", "nearest", 42), ("mine", "tree", 42)]


def test_a_setting_retrains_its_recipe_even_when_snakemake_has_forgotten_everything(project):
    shutil.rmtree(project.folder / ".snakemake")
    shallow = TREE | {"learner": {"name": "tree", "max_depth": 2}}
    assert project.train(recipes=[shallow, OWN]) == [("mine", "tree", 42)]


def test_an_added_recipe_trains_only_its_pool(project):
    assert project.train(
        recipes=[*project.settings["recipes"], TREE | {"name": "full"}, "stump"]
    ) == [("mine", "tree", 42)]


def test_after_all_that_the_tables_equal_those_of_a_clean_run_on_one_core(project):
    project.run(repetitions=7, max_size=9)
    project.run("--directory", "clean", "--cores", "1")
    assert tables(project.report) == tables(project.folder / "clean/reports/small")
