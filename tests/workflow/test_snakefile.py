"""The workflow as Snakemake's own users meet it."""

import re
import subprocess
import sys

from bagmc.locations import ROOT
from studies import tables, write_study

STAGES = {"download", "scale", "select", "bagging", "ampmc", "aggregate", "figures", "report"}


def snakemake(*arguments, cwd, status=0):
    command = [sys.executable, "-m", "snakemake", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def test_every_stage_is_a_rule_of_the_default_study(tmp_path):
    graph = snakemake("-s", ROOT / "Snakefile", "--rulegraph", cwd=tmp_path).stdout
    assert set(re.findall(r'label = "(\w+)"', graph)) >= STAGES


def test_a_bad_study_stops_before_any_job(tmp_path):
    study = write_study(tmp_path / "study.yaml", datasets=["pima"], sead=1)
    done = snakemake("-s", ROOT / "Snakefile", "-c1", "--configfile", study, cwd=tmp_path, status=2)
    assert "Did you mean 'seed'" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "data/work").exists()


def test_as_a_module_of_another_workflow_and_in_snakemakes_report(tmp_path):
    (tmp_path / "Snakefile").write_text(
        """
from bagmc.locations import ROOT

module bagging:
    snakefile: str(ROOT / "Snakefile")
    config:
        {
            "name": "inner",
            "max_size": 3,
            "repetitions": 4,
            "datasets": [{"name": "made-up", "artificial": {"phi1": 53, "xu": 70}}],
        }

use rule * from bagging as bagmc_*
"""
    )
    snakemake("--cores", 2, cwd=tmp_path)
    assert b"made-up,matrix" in tables(tmp_path / "reports/inner")["summary.csv"]
    assert "Nothing to be done" in snakemake("--cores", 2, cwd=tmp_path).stderr
    snakemake("--report", "snakemake.html", cwd=tmp_path)
    assert "summary.csv" in (tmp_path / "snakemake.html").read_text()
