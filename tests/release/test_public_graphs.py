"""The sample specs and the paper's graphs, on the files as their publishers saved them."""

import shutil

import pandas as pd
import pytest
import yaml
from fairlearn import metrics
from pypdf import PdfReader

import auditor
from tests.report.builders import warnings_of
from tests.support import MEASURE_ONLY, ROOT, audit, table

pytestmark = pytest.mark.draws

ORACLES = {
    "equal_opportunity": metrics.equal_opportunity_difference,
    "equalized_odds": metrics.equalized_odds_difference,
    "statistical_parity": metrics.demographic_parity_difference,
    "impact_ratio": metrics.demographic_parity_ratio,
    "accuracy_gap": metrics.accuracy_score_difference,
}


def sample(name, public):
    spec = yaml.safe_load((ROOT / f"sample_audits/{name}.yaml").read_text(encoding="utf-8"))
    for key in ("nodes", "edges"):
        spec["data"][key] = public / spec["data"][key].removeprefix("data/")
    return spec | MEASURE_ONLY | {"alternatives": False}


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "unlabelled", "group", "size"),
    [
        ("german", 1000, 21742, 0, "Female", 310),
        ("bail", 18876, 311870, 0, "white", 9559),
        ("nba", 403, 10621, 90, "1", 107),
    ],
)
def test_counts_are_the_publishers_and_rates_are_fairlearns(
    public, tmp_path, name, nodes, edges, unlabelled, group, size
):
    spec = sample(name, public) | {"criteria": [{"metric": metric} for metric in ORACLES]}
    results = auditor.run(spec, out=tmp_path / "out", pdf=False)
    scope, by = results.scope, results.findings[0].grouping
    rows = table(tmp_path / "out/evidence/predictions.csv")
    assert (scope.nodes, scope.edges, (rows["label"] == "").sum()) == (nodes, edges, unlabelled)
    assert {each.group: each.size for each in scope.groupings[0].groups}[group] == size

    everyone = rows.query("split == 'test'")
    labelled = everyone.query("label != ''")

    def favoured(rows):
        return [(rows[column] == scope.favourable).astype(int) for column in ("label", "submitted")]

    for finding in results.findings[: len(ORACLES)]:
        rows = everyone if finding.metric in ("statistical_parity", "impact_ratio") else labelled
        expected = ORACLES[finding.metric](*favoured(rows), sensitive_features=rows[f"group:{by}"])
        assert finding.value == pytest.approx(expected, abs=1e-9)
    kinds = {
        "selection": metrics.selection_rate,
        "tpr": metrics.true_positive_rate,
        "fpr": metrics.false_positive_rate,
    }
    theirs = pd.DataFrame(
        {
            kind: metrics.MetricFrame(
                metrics=rate,
                y_true=favoured(rows)[0],
                y_pred=favoured(rows)[1],
                sensitive_features=rows[f"group:{by}"],
            ).by_group
            for (kind, rate), rows in zip(
                kinds.items(), (everyone, labelled, labelled), strict=True
            )
        }
    )
    at = scope.classes.index(scope.favourable)
    ours = {
        g.group: {kind: getattr(g.classes[at], kind).value for kind in kinds}
        for g in results.rates[0].groups
    }
    assert (pd.DataFrame(ours).T - theirs).abs().max(axis=None, skipna=False) < 1e-9


def test_bails_time_column_is_flagged_when_it_is_a_feature(public):
    spec = sample("bail", public) | {"model": {"epochs": 5}}
    assert not auditor.run(spec).scope.leaks
    del spec["data"]["exclude"]
    assert "read almost exactly from “TIME”" in " ".join(warnings_of(auditor.run(spec)))


def test_cora_by_name_is_audited_whole(public, tmp_path, monkeypatch):
    shutil.copytree(public / "planetoid", tmp_path / "datasets")
    monkeypatch.setenv("AUDIT_CACHE", str(tmp_path))
    results = auditor.run(ROOT / "sample_audits/cora.yaml", out=tmp_path / "out", pdf=False)
    assert results.model.accuracy.value >= 0.85
    assert results.shift.representatives and results.counterfactuals and results.comparators
    assert max(each.residual for each in results.paths) < 1e-6
    assert audit("verify", tmp_path / "out").exit_code == 0


def test_fifteen_classes_stay_within_thirty_pages_and_five_megabytes(public, tmp_path):
    brief = {"model": {"epochs": 60}, "mitigation": {"candidates": 1}}
    spec = {"data": {"file": public / "benchmarks/coauthor_cs.npz"}, **brief}
    assert auditor.run(spec, out=tmp_path / "out").paths
    assert len(PdfReader(tmp_path / "out/report.pdf").pages) <= 30
    assert (tmp_path / "out/report.pdf").stat().st_size <= 5_000_000
