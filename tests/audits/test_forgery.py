"""No edit passes under the genuine audit id, however the hashes are mended."""

import json
import shutil

import pytest
from pypdf import PdfWriter

from auditor.folder.digests import audit_id
from tests.audits.test_verify import refusal, rehash, rewrite
from tests.support import MEASURE_ONLY, ROOT, audit, stored


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.mark.parametrize(
    "name", ["report.html", "summary.md", "evidence/model.pt", "remedy/cutoff.json"]
)
def test_an_edited_file_fails_with_its_hash_mended(folder, name):
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content.replace(b"Undecided", b"Passes") + b" ")
    rehash(folder, name)
    assert f"{name} is not the file that this audit id covers" in refusal(folder)


def test_a_file_cannot_be_dropped_from_the_manifest_or_added_to_it(folder):
    (folder / "approval.txt").write_text("Approved")
    rehash(folder, "approval.txt")
    assert "approval.txt is not the file" in refusal(folder)
    rewrite(folder / "manifest.json", lambda manifest: manifest["outputs"].pop("summary.md"))
    assert "summary.md is not in the manifest" in refusal(folder)


def test_another_audits_pdf_fails(folder):
    shutil.copy(ROOT / "sample_audits/cora.pdf", folder / "report.pdf")
    rehash(folder, "report.pdf")
    assert "carries other results" in refusal(folder)


def test_a_pdf_with_a_page_cut_changes_what_verify_prints(folder):
    genuine = audit("verify", folder).stdout
    writer = PdfWriter(clone_from=folder / "report.pdf")
    writer.remove_page(1)
    writer.write(folder / "report.pdf")
    rehash(folder, "report.pdf")
    outcome = audit("verify", folder)
    assert outcome.exit_code == 3 or outcome.stdout != genuine


def test_edited_results_are_neither_rendered_nor_compared(folder, finished, tmp_path):
    rewrite(
        folder / "results.json", lambda results: results["findings"][0].update(verdict="within")
    )
    for command in (["render", folder, "--out", tmp_path / "out"], ["compare", finished, folder]):
        outcome = audit(*command)
        assert (outcome.exit_code, outcome.stdout) == (3, "")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("key", ["value", "interval"])
def test_a_change_is_recomputed_even_under_a_fresh_id(folder, key):
    results = stored(folder)
    change = results["findings"][4]["change"]
    change[key] = -0.9 if key == "value" else [-0.9, -0.8]
    results["audit_id"] = audit_id(results)
    (folder / "results.json").write_text(json.dumps(results), encoding="utf-8")
    assert f"findings[4].change.{key}" in refusal(folder)


def test_a_template_that_prints_part_of_the_id_prints_the_real_one(files):
    (files.folder / "own").mkdir()
    (files.folder / "own/summary.md").write_text("Ref {{ results.audit_id[:6] }}")
    results = files.run(report={"templates": "own"}, **MEASURE_ONLY)
    assert (files.out / "summary.md").read_text().strip() == f"Ref {results.audit_id[:6]}"
    assert audit("verify", files.out).exit_code == 0


def test_a_format_1_folder_that_dropped_people_without_outcomes_passes_and_says_so(tmp_path):
    """The fixture, as it would be had its data held 25 more nodes with no outcome."""
    old = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "old")
    assert "no known outcome" not in audit("verify", old).stdout
    results = stored(old)
    results["scope"]["split"]["unlabelled"] = 25
    results["audit_id"] = audit_id(results)
    (old / "results.json").write_text(json.dumps(results), encoding="utf-8")
    rewrite(old / "manifest.json", lambda manifest: manifest.update(audit_id=results["audit_id"]))
    rehash(old, "results.json")
    outcome = audit("verify", old)
    assert (
        outcome.exit_code == 0 and "left out the 25 nodes with no known outcome" in outcome.stdout
    )


def test_an_opinion_is_recomputed_even_under_a_fresh_id(folder):
    results = stored(folder)
    assert results["opinion"]["decision"] != "approve"
    results["opinion"]["decision"] = "approve"
    results["audit_id"] = audit_id(results)
    (folder / "results.json").write_text(json.dumps(results), encoding="utf-8")
    assert "opinion.decision" in refusal(folder)
