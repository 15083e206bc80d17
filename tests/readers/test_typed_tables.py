"""A folder of tables: drafting its spec, and the whole audit of it."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

import auditor
from auditor.scaffold.example_payments import payments_files
from tests.support import MEASURE_ONLY, ROOT, audit, dataset_of, python, table


@pytest.fixture
def bank(tmp_path):
    for name, text in payments_files(300).items():
        (tmp_path / name).write_text(text)
    return tmp_path


def changed(bank, **keys):
    spec = yaml.safe_load((bank / "spec.yaml").read_text())
    for key, value in keys.items():
        spec[key] = spec[key] | value if key == "data" else value
    (bank / "spec.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    return bank / "spec.yaml"


def test_the_planted_gap_is_found_and_narrowed_by_dropping_payments_only(bank):
    for name, text in payments_files().items():
        (bank / name).write_text(text)
    keys = {"mitigation": {"candidates": 1}, "explanations": {"flips": 0}, "causes": False}
    keys["remedies"] = {"try": ["cutoff", "link_rule"]}
    results = auditor.run(changed(bank, **keys), pdf=False)
    before, after = (
        next(each for each in results.findings if each.subject == subject)
        for subject in ("submitted", "recommended")
    )
    assert before.worse_off == "female" and before.verdict == "exceeds"
    assert results.recommendation.remedy == "link_rule" and after.verdict == "within"
    assert set(table(bank / "spec-audit/evidence/removed_edges.csv")["type"]) == {"pays"}
    assert all(each.exact and each.residual < 1e-6 for each in results.paths)
    assert audit("verify", bank / "spec-audit").exit_code == 0

    loans = table(bank / "loans.csv")
    loans.drop(columns="outcome").to_csv(bank / "loans.csv", index=False)
    applied = auditor.apply(bank / "spec-audit", bank / "spec.yaml")
    evidence = table(bank / "spec-audit/evidence/predictions.csv")
    assert list(evidence["node"]) == list(loans["loan_id"])
    assert list(applied["recommended"]) == list(evidence["recommended"])


def test_a_draft_guesses_the_keys_and_gives_the_written_specs_graph(bank):
    assert audit("init", bank / "draft", "--tables", bank).exit_code == 0
    drafted, written = (dataset_of(bank / name) for name in ("draft/spec.yaml", "spec.yaml"))
    assert "scored: loan  # a guess" in (bank / "draft/spec.yaml").read_text()
    assert drafted.graph.links.count == written.graph.links.count
    assert sorted(drafted.graph.feature_names) == sorted(written.graph.feature_names)
    np.testing.assert_array_equal(drafted.labels, written.labels)
    np.testing.assert_array_equal(drafted.groupings[0].codes, written.groupings[0].codes)


def test_tables_that_share_no_ids_get_no_draft(tmp_path):
    for name in ("a", "b"):
        pd.DataFrame({"id": [f"{name}1", f"{name}2"]}).to_csv(tmp_path / f"{name}.csv", index=False)
    assert "no link was found" in audit("init", tmp_path).stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"scored": "loans"}, "scored must name one of the types of node or link"),
        ({"keep_links": ["pay"]}, "Did you mean 'pays'?"),
        ({"edges": {"e": {"file": "loans.csv", "source": "x", "target": "y"}}}, "TYPE.COLUMN"),
        (
            {
                "edges": {
                    "e": {"file": "payments.csv", "source": "loan.payer", "target": "loan.payee"}
                }
            },
            "payments.csv, row 2, column 'payer'",
        ),
    ],
)
def test_a_slip_in_a_typed_spec_is_named(bank, data, message):
    outcome = audit("check", changed(bank, data=data))
    assert outcome.exit_code == 2 and message in outcome.stderr


def test_the_berka_sample_takes_sex_from_the_accounts_owner(public, tmp_path):
    shutil.copytree(ROOT / "sample_audits/berka", tmp_path, dirs_exist_ok=True)
    assert python(tmp_path / "prepare.py", public / "berka").returncode == 0
    results = auditor.run(changed(tmp_path, model={"epochs": 20}, **MEASURE_ONLY), pdf=False)
    rows = table(tmp_path / "spec-audit/evidence/predictions.csv")
    assert rows["group:sex"].value_counts().to_dict() == {"female": 348, "male": 334}
    assert results.findings[1].verdict == "inconclusive"
