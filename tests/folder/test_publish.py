"""A folder appears whole or not at all, and a failed run leaves the earlier audit alone."""

import errno
import json
import os
import signal
from pathlib import Path

import pytest

from auditor.folder.access import Inputs
from auditor.folder.publish import publishing
from auditor.runtime.runner import Runner
from tests.support import MEASURE_ONLY, audit, python

BRIEF = {
    "model": {"epochs": 60},
    "mitigation": {"candidates": 1, "steps": 15, "max_accuracy_loss": 0.2},
    "explanations": {"counterfactuals": 1, "comparators": 1},
    "alternatives": {"budget": 40},
    "causes": False,
}
KILLED = """
import os, signal, sys
from auditor.cli import main
from auditor.runtime.runner import Runner

def report(self, done, total):
    if self._stage == sys.argv[1] and done:
        os.kill(os.getpid(), signal.SIGKILL)

Runner._report = report
main(["run", sys.argv[2], "--no-pdf"])
"""


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


@pytest.fixture
def earlier(files):
    files.run(**MEASURE_ONLY)
    return files.spec(title="Later", **MEASURE_ONLY), contents(files.out)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_refuses_is_named_and_nothing_is_lost(files, earlier, monkeypatch, code):
    def refuse(file, content):
        raise OSError(code, errno.errorcode[code], str(file))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    outcome = audit("run", earlier[0], "--no-pdf", "--no-cache")
    assert outcome.exit_code == 1
    assert errno.errorcode[code] in outcome.stderr
    assert contents(files.out) == earlier[1]
    assert not list(files.folder.glob(".*"))


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("stage", ["Reading the data", "Writing the report"])
def test_an_interruption_leaves_the_earlier_audit(files, earlier, monkeypatch, stage, sent):
    def report(self, done, total):
        if self._stage == stage and done:
            signal.raise_signal(sent)

    monkeypatch.setattr(Runner, "_report", report)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    outcome = audit("run", earlier[0], "--no-pdf")
    signal.signal(signal.SIGINT, usual)
    assert (outcome.exit_code, "Interrupted" in outcome.stderr) == (1, True)
    assert contents(files.out) == earlier[1]
    assert not list(files.folder.glob(".*"))


def test_a_run_killed_at_each_stage_in_turn_resumes_to_the_same_results(
    files, tmp_path, monkeypatch
):
    spec = files.spec(**BRIEF)
    assert audit("run", spec, "--no-pdf", "--no-cache", "--out", tmp_path / "whole").exit_code == 0
    monkeypatch.setenv("AUDIT_CACHE", str(tmp_path / "cache"))
    for stage in (
        "Preparing the model",
        "Learning the edge masks",
        "Searching for alternatives",
        "Tracing paths",
        "Writing the report",
    ):
        assert python("-c", KILLED, stage, spec).returncode == -signal.SIGKILL
        assert not files.out.exists()
    assert audit("run", spec, "--no-pdf").exit_code == 0
    resumed, whole = contents(files.out), contents(tmp_path / "whole")
    assert {name for name in whole if resumed[name] != whole[name]} == {Path("manifest.json")}


def test_a_kill_between_the_two_renames_loses_nothing(files, earlier):
    files.out.rename(files.folder / ".spec-audit.previous")
    assert audit("run", files.spec({"label": "wrong"})).exit_code == 2
    assert contents(files.out) == earlier[1]


def test_a_second_run_into_one_folder_is_turned_away(files):
    with publishing(files.out, Inputs()):
        outcome = audit("run", files.spec())
    assert (outcome.exit_code, "Another audit is writing" in outcome.stderr) == (1, True)


def test_a_folder_that_is_no_audit_is_never_replaced(files):
    files.out.mkdir()
    (files.out / "notes.txt").write_text("mine")
    assert audit("run", files.spec()).exit_code == 2
    assert contents(files.out) == {Path("notes.txt"): b"mine"}


def test_files_added_to_an_audit_survive_the_next_run(files, earlier):
    (files.out / "signed.pdf").write_text("signed")
    assert audit("run", earlier[0], "--no-pdf").exit_code == 0
    assert (files.out / "signed.pdf").read_text() == "signed"
    assert "Later" in (files.out / "summary.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("tolerance", "code"), [(0.9, 0), (0.01, 3)])
def test_the_gate_sets_the_exit_code_and_the_folder_is_written_either_way(files, tolerance, code):
    spec = files.spec(criteria=[{"metric": "accuracy_gap", "tolerance": tolerance}], **MEASURE_ONLY)
    outcome = audit("run", spec, "--no-pdf", "--fail-on", "inconclusive")
    assert outcome.exit_code == code
    assert "Measuring the gaps" in outcome.stderr and "report.html" in outcome.stdout


def test_replacing_another_audit_is_announced(files, earlier):
    old = json.loads((files.out / "results.json").read_bytes())["audit_id"]
    assert f"It replaced audit {old}" in audit("run", earlier[0], "--no-pdf").stdout
    assert "It replaced" not in audit("run", earlier[0], "--no-pdf").stdout


def mode(path):
    return path.stat().st_mode & 0o777


def test_a_private_folder_stays_private_and_so_do_the_key_and_the_cache(files, monkeypatch):
    monkeypatch.setenv("AUDIT_CACHE", str(files.folder / "cache"))
    keys = {"report": {"pseudonymise": True}, "model": {"epochs": 5}, **MEASURE_ONLY}
    files.run(**keys)
    files.out.chmod(0o700)
    (files.out / "evidence/predictions.csv").chmod(0o640)
    files.run(title="Later", **keys)
    assert [
        mode(files.out / name) for name in (".", "pseudonyms.csv", "evidence/predictions.csv")
    ] == [0o700, 0o600, 0o640]
    stages = files.folder / "cache/stages"
    assert mode(stages) == 0o700 and {mode(entry) for entry in stages.iterdir()} == {0o600}


def test_an_edited_file_is_kept_aside_each_time_and_the_run_says_where(files, earlier):
    for notes in ("first notes", "second notes"):
        (files.out / "summary.md").write_text(notes)
        outcome = audit("run", earlier[0], "--no-pdf")
        (kept,) = (f for f in (files.out / "kept").rglob("summary.md") if f.read_text() == notes)
        assert str(kept.parent) in outcome.stdout
    assert len(list((files.out / "kept").rglob("*.md"))) == 2
    assert audit("verify", files.out).exit_code == 0


def test_a_signed_audit_is_kept_whole(files, earlier):
    (files.out / "report.signed.pdf").write_text("signed")
    before = contents(files.out)
    assert "was signed" in audit("run", earlier[0], "--no-pdf").stdout
    (kept,) = (files.out / "kept").iterdir()
    del before[Path(".gitattributes")]  # the one at the top holds for all below it
    assert contents(kept) == before and not (files.out / "report.signed.pdf").exists()


@pytest.mark.parametrize("known", [True, False], ids=["a volume", "a bind mount"])
def test_a_mount_point_is_written_into(files, monkeypatch, known):
    rename = os.rename

    def refusing(source, target, **options):
        if files.out in (Path(source), Path(target)):
            raise OSError(errno.EBUSY, "Device or resource busy")
        rename(source, target, **options)

    files.out.mkdir()
    monkeypatch.setattr(os, "rename", refusing)
    monkeypatch.setattr(os.path, "ismount", lambda path: known and Path(path) == files.out)
    for title in ("First", "Second"):
        assert audit("run", files.spec(title=title, **MEASURE_ONLY), "--no-pdf").exit_code == 0
        assert title in (files.out / "summary.md").read_text(encoding="utf-8")
    assert "not checked" not in audit("verify", files.out).stdout
    assert [*files.folder.glob(".*"), *files.out.glob(".*")] == [files.out / ".gitattributes"]


def test_render_and_explain_write_over_their_own_copies_and_nothing_else(files, earlier):
    copies = files.folder / "copies"
    for _ in range(2):
        assert audit("render", files.out, "--out", copies, "--no-pdf").exit_code == 0
    (copies / "summary.md").write_text("mine")
    assert audit("render", files.out, "--out", copies, "--no-pdf").exit_code == 2
    for target in (files.out / "report.html", copies / "summary.md"):
        assert audit("explain", files.out, "C00001", "--html", target).exit_code == 2
    assert (copies / "summary.md").read_text() == "mine" and contents(files.out) == earlier[1]
