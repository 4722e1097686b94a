"""Runs a small study's jobs in this process, for tests of its tables and its report."""

import contextlib
import json
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

import bagmc
from bagmc.config.loading import load_study
from bagmc.config.study import Study
from bagmc.pipeline.arguments import typed_arguments
from bagmc.report.terminal import headlines
from bagmc.study.folders import ORDER
from bagmc.study.planner import plan_study
from studies import write_study


@dataclass
class Finished:
    folder: Path
    arguments: dict[str, dict]
    """What the last job of each rule was given."""
    outputs: dict[str, Path]

    @property
    def results(self):
        return bagmc.load(self.outputs["aggregate"])

    @property
    def study(self):
        return msgspec.convert(self.arguments["aggregate"]["study"], Study)

    @property
    def findings(self):
        return "\n".join(headlines(self.results, self.study)) + "\n"

    @property
    def page(self):
        return (self.outputs["report"] / "report.html").read_text("utf-8")

    def run(self, rule, output, threads=1):
        with contextlib.chdir(self.folder):
            run = import_module(f"bagmc.pipeline.steps.{rule}").run
            run(output, threads, **typed_arguments(run, self.arguments[rule]))
        return output


def finish(folder, report=False, **settings):
    """Run a study as far as its tables, or as far as its report."""
    finished = Finished(folder, {}, {})
    skipped = {"compile", "publish"} | (set() if report else {"figures", "report"})
    with contextlib.chdir(folder):
        for task in plan_study(load_study(write_study(folder / "study.yaml", **settings))).tasks():
            if task.rule not in skipped:
                task.write_order()
                order = json.loads((task.folder / ORDER).read_bytes())
                finished.arguments[task.rule] = order["arguments"]
                finished.outputs[task.rule] = finished.run(task.rule, folder / task.output)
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
