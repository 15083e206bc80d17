import json
import shutil

import pytest

from auditor.folder.digests import sha256
from tests.support import MEASURE_ONLY, ROOT, audit, stored, table


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def rewrite(file, change):
    content = json.loads(file.read_text(encoding="utf-8"))
    change(content)
    file.write_text(json.dumps(content), encoding="utf-8")


def rehash(folder, name):
    rewrite(folder / "manifest.json", lambda m: m["outputs"].update({name: sha256(folder / name)}))


def refusal(folder, *options):
    outcome = audit("verify", folder, *options)
    assert outcome.exit_code == 3, outcome.output
    return outcome.stderr


def test_the_folder_holds_the_named_files_and_columns(finished):
    headers = {f.stem: ",".join(table(f).columns) for f in (finished / "evidence").glob("*.csv")}
    assert headers["predictions"].startswith(
        "node,split,label,group:degree,group:sex,submitted,mitigated,alternative,recommended,submitted:defaulted"
    )
    assert headers["removed_edges"] == "source,target"
    assert headers["representatives"].startswith("node,class,group")
    assert headers["paths"].startswith("node,rank,path,kind,contribution:defaulted")
    finding = stored(finished)["findings"][0]
    assert {"grouping", "metric", "subject", "value", "interval", "tolerance", "verdict"} <= set(
        finding
    )


def test_a_copy_verifies_and_repeats(folder):
    outcome = audit("verify", folder, "--rerun")
    assert outcome.exit_code == 0, outcome.output
    assert "same 16 findings" in outcome.stdout and "gave the same results" in outcome.stdout


@pytest.mark.parametrize(
    "name", ["evidence/predictions.csv", "evidence/model.pt", "report.pdf", "results.json"]
)
def test_an_altered_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes() + b"\n")
    assert f"{name} has been altered" in refusal(folder)
    (folder / name).unlink()
    assert f"{name} is missing" in refusal(folder)


def test_changed_evidence_is_caught_even_with_its_hash_mended(folder):
    rows = table(folder / "evidence/predictions.csv")
    rows.assign(mitigated=rows["label"]).to_csv(folder / "evidence/predictions.csv", index=False)
    rehash(folder, "evidence/predictions.csv")
    assert "findings[4].value" in refusal(folder)


def test_a_changed_verdict_is_caught_even_with_its_hash_mended(folder):
    rewrite(folder / "results.json", lambda r: r["findings"][0].update(verdict="within"))
    rehash(folder, "results.json")
    assert "does not match the audit id" in refusal(folder)


def test_a_newer_format_gets_a_clear_message(folder, tmp_path):
    rewrite(folder / "results.json", lambda results: results.update(format_version=99))
    for command in (["verify"], ["render", "--out", tmp_path / "out"], ["compare", folder]):
        outcome = audit(*command, folder)
        assert outcome.exit_code == 2
        assert "is in format 99" in outcome.stderr


def test_a_repeat_that_trains_another_model_fails_and_names_a_likely_cause(files, monkeypatch):
    files.run(**MEASURE_ONLY)
    assert "the same 1 finding." in audit("verify", files.out, "--rerun").stdout
    monkeypatch.setattr("auditor.models.gnn.training.LEARNING_RATE", 0.001)
    message = refusal(files.out, "--rerun")
    assert "kind of processor" in message and "comes out as" in message


def test_inputs_are_found_through_spec_and_their_hashes_are_checked(files, tmp_path):
    files.run(**MEASURE_ONLY)
    (moved := tmp_path / "moved").mkdir()
    for name in ("spec.yaml", "nodes.csv", "edges.csv"):
        (tmp_path / name).rename(moved / name)
    assert "--spec" in audit("verify", files.out, "--rerun").stderr
    assert audit("verify", files.out, "--rerun", "--spec", moved / "spec.yaml").exit_code == 0
    files.edges[1:].to_csv(moved / "edges.csv", index=False)
    assert "not the file that was audited" in refusal(
        files.out, "--rerun", "--spec", moved / "spec.yaml"
    )


def test_explain_gives_what_the_audit_gave_for_that_node(finished, tmp_path):
    results = stored(finished)
    for key, part in (
        ("paths", "paths"),
        ("counterfactuals", "counterfactual"),
        ("comparators", "comparator"),
    ):
        expected = results[key][0]
        assert (
            json.loads(audit("explain", finished, expected["node"], "--json").stdout)[part]
            == expected
        )
    told = audit("explain", finished, "C00001", "--html", tmp_path / "one.html")
    assert "Case C00001" in told.stdout and "<img" in (tmp_path / "one.html").read_text(
        encoding="utf-8"
    )
    assert "There is no case 'nobody'" in audit("explain", finished, "nobody").stderr


def test_compare_points_out_a_loosened_tolerance_and_a_dropped_criterion(files, tmp_path):
    strict = [{"metric": "equal_opportunity", "tolerance": 0.01}, {"metric": "accuracy_gap"}]
    files.run(criteria=strict, **MEASURE_ONLY)
    old = files.out.rename(tmp_path / "old")
    files.run(criteria=[{"metric": "equal_opportunity", "tolerance": 0.9}], **MEASURE_ONLY)
    text = audit("compare", old, files.out).stdout
    assert "none; **verdict changed**; **limit changed** from 0.01 to 0.9" in text
    assert "**dropped**" in text


@pytest.mark.parametrize("version", [1, 2])
def test_a_folder_of_each_released_format_opens_whole(finished, tmp_path, version):
    """The fixtures are never regenerated: every later release must open them as they are."""
    old = ROOT / f"tests/fixtures/format-{version}"
    assert stored(old)["format_version"] == version
    assert audit("verify", old).exit_code == 0
    assert audit("render", old, "--out", tmp_path, "--no-pdf").exit_code == 0
    assert stored(old)["audit_id"] in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "| alternative | impact ratio by sex |" in audit("compare", old, finished).stdout


@pytest.mark.parametrize("name", ["format-2-log", "format-2-recommender"])
def test_a_released_log_and_recommender_open_whole(tmp_path, name):
    old = ROOT / "tests/fixtures" / name
    for command in (["verify"], ["render", "--out", tmp_path, "--no-pdf"], ["compare", old]):
        outcome = audit(*command, old)
        assert outcome.exit_code == 0, outcome.output


def test_a_file_added_later_is_said_to_be_unchecked(folder):
    (folder / "signed.pdf").write_bytes(b"%PDF")
    outcome = audit("verify", folder)
    assert outcome.exit_code == 0 and "not checked: signed.pdf" in outcome.stdout
