"""An audit does only what its findings call for, and a new title repeats none of it."""

import json

import pytest

import auditor
from auditor.results.record import Skipped
from tests.support import MEASURE_ONLY, Files, audit

LOOSE = [{"metric": "equal_opportunity", "tolerance": 0.5}]


def test_a_gap_within_its_limit_gets_the_papers_steps_and_no_others_unless_asked(tmp_path):
    files = Files(tmp_path, size=1200)
    plain = files.results(criteria=LOOSE)
    assert plain.recommendation.tried.keys() == {"edge_mask"} and not plain.recommendation.skipped
    assert plain.recommendation.grounds.kind == "no_need"
    assert "within the limit" in plain.causes.reason
    assert plain.paths and not isinstance(plain.shift, Skipped)
    asked = files.results(criteria=LOOSE, remedies=True, causes=True)
    assert {"cutoff", "rescoring", "link_rule"} <= asked.recommendation.tried.keys()
    assert asked.causes.parts and asked.findings == plain.findings
    assert "rescoring" in files.results().recommendation.tried


def contents(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and each.name != "manifest.json")
    return {each.relative_to(folder): each.read_bytes() for each in files}


def trains(folder):
    return "Preparing the model" in json.loads((folder / "manifest.json").read_bytes())["timings"]


@pytest.fixture
def reusing(files, monkeypatch):
    monkeypatch.setattr("auditor.commands.repeats.MOST_BYTES", 2**26)
    monkeypatch.setenv("AUDIT_CACHE", str(files.folder / "cache"))
    return files


def test_a_new_title_gives_the_bytes_of_a_fresh_audit_with_no_work(reusing):
    reusing.run(title="First")
    title = f"Review after the complaint of {reusing.nodes['customer_id'][7]}"
    spec = reusing.spec(title=title, report={"paper": "Letter"})
    auditor.run(spec, pdf=False)
    auditor.run(spec, out=reusing.folder / "fresh", pdf=False, cache=False)
    assert not trains(reusing.out) and trains(reusing.folder / "fresh")
    assert contents(reusing.out) == contents(reusing.folder / "fresh")
    assert title not in (reusing.out / "report.html").read_text(encoding="utf-8")
    assert audit("verify", reusing.out).exit_code == 0


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"criteria": LOOSE}, {"about": {"attested": ["unseen"]}}, {"causes": True}, {}],
)
def test_any_other_change_is_worked_out_again(reusing, change):
    reusing.run(**MEASURE_ONLY)
    reusing.edges = reusing.edges[0 if change else 1 :]
    reusing.run(**MEASURE_ONLY | change)
    assert trains(reusing.out)
