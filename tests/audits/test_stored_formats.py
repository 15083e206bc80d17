"""Synthetic audits that each release wrote, with their inputs. They are never regenerated."""

import shutil

import numpy as np
import pandas as pd
import pytest

from auditor.audits.nodes.old_formats import SPREADS
from auditor.audits.opening import read_results
from auditor.errors import InputError, TemplateError
from auditor.remedies.nodes.link_inputs import Views
from auditor.report.documents.html import check_overrides
from auditor.tables.ranges import ColumnRange
from tests.support import ROOT, audit, stored

FIXTURES = ROOT / "tests/fixtures"
KINDS = ["lending", "payments", "log", "pricing", "recommender"]
STORED = [(3, kind) for kind in KINDS] + [(4, kind) for kind in [*KINDS, "fraud"]]
REMEDIES = [
    (version, kind, file.stem)
    for version, kind in STORED
    for file in sorted((FIXTURES / f"format-{version}/{kind}/applied").glob("*.csv"))
]


@pytest.mark.parametrize(("version", "kind"), STORED)
def test_it_verifies_renders_and_compares(version, kind, tmp_path):
    folder = FIXTURES / f"format-{version}/{kind}/audit"
    results = stored(folder)
    assert results["format_version"] == version
    for command in (["verify"], ["render", "--out", tmp_path, "--no-pdf"], ["compare", folder]):
        outcome = audit(*command, folder)
        assert outcome.exit_code == 0, outcome.output
    assert results["audit_id"] in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_every_kind_has_a_saved_remedy_and_the_log_is_a_tally():
    assert {each[:2] for each in REMEDIES} == set(STORED)
    assert all(stored(FIXTURES / f"format-{n}/log/audit")["scope"]["tallied"] for n in (3, 4))


@pytest.mark.parametrize(("version", "kind", "remedy"), REMEDIES)
def test_a_saved_remedy_decides_as_it_did(version, kind, remedy, tmp_path):
    inputs = FIXTURES / f"format-{version}/{kind}"
    out = tmp_path / "decisions.csv"
    outcome = audit(
        "apply", inputs / "audit", inputs / "spec.yaml", "--remedy", remedy, "--out", out
    )
    assert outcome.exit_code == 0, outcome.output
    then = pd.read_csv(inputs / "applied" / f"{remedy}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(out)[then.columns], then, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("error", [-2e-6, 2e-6])
def test_rounding_does_not_move_the_link_at_a_rules_threshold(error, monkeypatch, tmp_path):
    exact = Views.logits
    monkeypatch.setattr(Views, "logits", lambda views, weights: exact(views, weights) + error)
    test_a_saved_remedy_decides_as_it_did(4, "fraud", "link_rule", tmp_path)


@pytest.mark.parametrize("version", [3, 4])
def test_its_signature_holds_until_a_file_changes(version, tmp_path):
    signed = FIXTURES / f"format-{version}/pricing"
    folder = shutil.copytree(signed / "audit", tmp_path / "audit")
    command = ["verify", folder, "--trust", signed / "signer.crt"]
    outcome = audit(*command)
    assert outcome.exit_code == 0 and "Synthetic signer" in outcome.stdout
    manifest = folder / "manifest.json"
    manifest.write_bytes(manifest.read_bytes() + b"\n")
    assert audit(*command).exit_code == 3


def test_the_bundles_of_format_3_still_open_and_are_printed(tmp_path):
    folder = FIXTURES / "format-3/lending/audit"
    cases = read_results(folder / "results.json").paths
    then = [len(each["bundles"]) for each in stored(folder)["paths"]]
    assert [len(each.bundles) for each in cases] == then and any(then)
    assert audit("render", folder, "--out", tmp_path, "--no-pdf").exit_code == 0
    assert "bundle" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_stored_template_for_a_section_that_is_gone_is_never_dropped_in_silence():
    results = read_results(FIXTURES / "format-3/log/audit/results.json")
    with pytest.raises(TemplateError, match=r"answers\.html is no longer part"):
        check_overrides(results.style.templates | {"answers.html": "Ask legal."})


AWKWARD = sorted((FIXTURES / "awkward").iterdir())


@pytest.mark.parametrize("inputs", AWKWARD, ids=lambda each: each.name)
def test_an_earlier_audit_of_awkward_data_verifies_and_repeats(inputs):
    spec = inputs / "spec.yaml"
    outcome = audit("verify", inputs / "audit", *["--rerun", "--spec", spec] * spec.exists())
    assert outcome.exit_code == 0, outcome.output


@pytest.mark.filterwarnings("ignore:The score runs")  # that format kept no range of scores
def test_a_format_2_remedy_for_a_protected_group_takes_the_pooled_values(tmp_path):
    inputs, out = FIXTURES / "awkward/format-2-pooled", tmp_path / "decisions.csv"
    remedy = ["--remedy", "group_cutoffs", "--out", out]
    outcome = audit("apply", inputs / "audit", inputs / "spec.yaml", *remedy)
    assert outcome.exit_code == 0, outcome.output
    race = pd.read_csv(inputs / "n.csv")["race"]
    assert set(pd.read_csv(out)["group"][race.isin(["x", "z"])]) == {"all others"}


def test_a_range_from_a_mean_and_a_spread_takes_a_rare_flag_and_refuses_another_scale():
    flags = 1.0 * (np.arange(5000) < 50)
    reach = SPREADS * flags.std()
    audited = ColumnRange(name="flag", low=flags.mean() - reach, high=flags.mean() + reach)
    audited.check_numbers(flags, "flag")
    with pytest.raises(InputError, match="does not cover"):
        audited.check_numbers(flags + 100, "flag")
