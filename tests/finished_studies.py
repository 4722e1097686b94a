"""Runs a small study's jobs in this process, for tests of its tables and its report."""

import contextlib
from dataclasses import dataclass
from importlib import import_module
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd

import bagmc
from bagmc.config.loading import load_study
from bagmc.config.study import Study
from bagmc.pipeline.arguments import typed_arguments
from bagmc.pipeline.jobs import OUTPUTS
from bagmc.pipeline.study_jobs import StudyJobs
from bagmc.report.report_data import ReportData
from bagmc.report.terminal import terminal_text
from studies import write_study

MARKUP = '<g id="a">$x^$ & =1'
ODD_NAME = "日本 $x^$ & co"


@dataclass
class Finished:
    folder: Path
    study: Study
    arguments: dict[str, dict]
    """What the last job of each step was given."""
    outputs: dict[str, Path]

    @property
    def results(self):
        return bagmc.load(self.outputs["aggregate"])

    @property
    def findings(self):
        return terminal_text(ReportData(self.results, self.study))

    @property
    def page(self):
        return (self.outputs["report"] / "report.html").read_text("utf-8")

    def run(self, step, output, threads=1):
        run = import_module(f"bagmc.pipeline.steps.{step}").run
        names = signature(run).parameters
        arguments = {name: value for name, value in self.arguments[step].items() if name in names}
        with contextlib.chdir(self.folder):
            output.parent.mkdir(parents=True, exist_ok=True)
            run(output, threads, **typed_arguments(run, arguments))
        return output


def inputs_of(job, jobs):
    """Stand in for the rules: find a job's inputs among the folders above it or named by it."""
    named = [job.settings.get(key) for key in ("reading", "encoder", "pretrained")]
    roles = {"read": "table", "embed": "vectors", "aggregate": "results"}
    roles |= {"scale": "prepared", "select": "prepared", "model": "model", "figures": "figures"}
    found = {
        roles[other.step]: str(other.output)
        for other in jobs
        if other.step in roles
        and (other.folder in job.folder.parents or other.folder.name in named)
    }
    if job.step == "votes":
        return {"table": found["table"]}
    if job.step == "importance":
        return {"scaled": found["prepared"]}
    return ({"vectors": None, "model": None} | found) if job.step != "model" else {}


def finish(folder, report=False, **settings):
    """Run a study as far as its tables, or as far as its report."""
    skipped = {"compile", "publish"} | (set() if report else {"figures", "report"})
    with contextlib.chdir(folder):
        jobs = StudyJobs(load_study(write_study(folder / "study.yaml", **settings)))
        finished = Finished(folder, jobs.study, {}, {})
        for step in (step for step in OUTPUTS if step not in skipped):
            jobs.refresh()
            for job in (job for job in jobs.all() if job.step == step):
                finished.arguments[step] = job.settings | inputs_of(job, jobs.all())
                finished.outputs[step] = finished.run(step, folder / job.output)
    return finished


def noisy_table(rows=150, classes=("no", "yes"), seed=0, noise=0.7):
    """Return a frame whose `label` follows `a` and `b`; `twin` all but copies `a`."""
    generator = np.random.default_rng(seed)
    a, b, c, luck, jitter = generator.normal(size=(5, rows))
    label = pd.qcut(a + b + noise * luck, len(classes), labels=list(classes))
    return pd.DataFrame({"a": a, "b": b, "c": c, "twin": a + jitter / 10, "label": label}).round(3)


def saved(frame, path, **options):
    """Write a frame, and return its entry in a study."""
    frame.to_csv(path, index=False)
    return {"name": path.stem, "path": path.name, "target": frame.columns[-1]} | options
