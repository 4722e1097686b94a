"""A report's folder: bagmc replaces and removes what it wrote, and nothing else."""

import json
import os
import shutil
import time

import pytest

from bagmc.errors import InputError
from bagmc.pipeline.publishing import MANIFEST, Manifest, publish


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST]
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_it_replaces_and_removes_its_own_files_only(tmp_path):
    publish({"kept.csv": "1", "gone.svg": "1", "edited.svg": "1"}, tmp_path, "first")
    (tmp_path / "edited.svg").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    publish({"kept.csv": "2"}, tmp_path, "second")
    assert contents(tmp_path) == {"kept.csv": "2", "edited.svg": "mine", "notes.txt": "mine"}
    assert Manifest.read(tmp_path).is_current("second")


def test_a_file_that_the_user_wrote_stops_it_before_any_change(tmp_path):
    publish({"first.csv": "1"}, tmp_path, "first")
    (tmp_path / "new.csv").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"new\.csv would be overwritten.*Move that away"):
        publish({"first.csv": "2", "new.csv": "2"}, tmp_path, "second")
    assert contents(tmp_path) == before


def test_a_file_that_was_edited_or_cut_short_is_kept_beside_the_new_one(tmp_path, capsys):
    publish({"a.csv": "1234"}, tmp_path, "first")
    for text in ("mine", "12"):
        (tmp_path / "a.csv").write_text(text)
        publish({"a.csv": "1234"}, tmp_path, "first")
    assert contents(tmp_path) == {"a.csv": "1234", "a.kept-1.csv": "mine", "a.kept-2.csv": "12"}
    assert "is kept as a.kept-2.csv" in capsys.readouterr().out


@pytest.mark.parametrize("junk", ["", "{}", "[1]", '{"checksums": 1, "version": null}', None])
def test_a_lost_manifest_is_written_anew_and_nothing_else_is_lost(tmp_path, junk):
    publish({"a.csv": "1", "b.csv": "1"}, tmp_path, "first")
    (tmp_path / "b.csv").write_text("mine")
    (tmp_path / MANIFEST).unlink() if junk is None else (tmp_path / MANIFEST).write_text(junk)
    assert not Manifest.read(tmp_path).is_current("first")
    publish({"a.csv": "1", "b.csv": "1"}, tmp_path, "first")
    assert contents(tmp_path) == {"a.csv": "1", "b.csv": "1", "b.kept-1.csv": "mine"}
    assert Manifest.read(tmp_path).is_current("first")


def test_a_link_that_leads_nowhere_is_the_users_too(tmp_path):
    (tmp_path / "a.csv").symlink_to("elsewhere")
    with pytest.raises(InputError, match="would be overwritten"):
        publish({"a.csv": "1"}, tmp_path, "first")


def test_a_damaged_file_is_not_current(tmp_path):
    publish({"a.csv": "1"}, tmp_path, "first")
    (tmp_path / "a.csv").write_text("")
    assert not Manifest.read(tmp_path).is_current("first")
    publish({"a.csv": "1"}, tmp_path, "first")
    assert contents(tmp_path) == {"a.csv": "1"}


def test_what_a_failure_leaves_is_out_of_date_and_still_ours(tmp_path):
    publish({"a.csv": "1", "c.csv": "1"}, tmp_path, "first")
    (tmp_path / "figures").touch()
    with pytest.raises(FileExistsError):
        publish({"a.csv": "2", "b.csv": "2", "figures/d.svg": "2"}, tmp_path, "second")
    (tmp_path / "figures").unlink()
    assert contents(tmp_path) == {"a.csv": "2", "b.csv": "2", "c.csv": "1"}
    assert not Manifest.read(tmp_path).is_current("first")
    publish({"a.csv": "3"}, tmp_path, "third")
    assert contents(tmp_path) == {"a.csv": "3"}


def test_a_folder_that_the_first_release_wrote_is_taken_over_but_for_later_edits(tmp_path):
    publish({"a.csv": "1", "b.csv": "1", "edited.csv": "1"}, tmp_path, "first")
    (tmp_path / MANIFEST).write_text(json.dumps(["a.csv", "b.csv", "edited.csv"]))
    (tmp_path / "edited.csv").write_text("mine")
    os.utime(tmp_path / "edited.csv", (time.time() + 60,) * 2)
    publish({"a.csv": "2"}, tmp_path, "second")
    assert contents(tmp_path) == {"a.csv": "2", "edited.csv": "mine"}


def test_a_report_copied_without_its_hidden_records_is_still_ours(tmp_path):
    files = {"provenance.json": '{"versions": {"bagmc": "1"}}', "a.csv": "1"}
    publish(files, tmp_path, "first")
    shutil.rmtree((tmp_path / MANIFEST).parent)
    publish(files | {"a.csv": "2"}, tmp_path, "second")
    assert contents(tmp_path) == files | {"a.csv": "2", "a.kept-1.csv": "1"}
