"""Models that give amounts: the values, each kind of input, and what follows an audit."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formulas
import yaml
from sklearn.metrics import mean_absolute_error, r2_score

import auditor
from auditor.audits.opening import read_results
from auditor.remedies.amounts.links import AmountMask
from auditor.remedies.choice import choose
from auditor.remedies.judge import Trial
from auditor.report.text.changes import change_over_time
from auditor.scaffold.example_payments import payments_files
from auditor.scaffold.example_pricing import pricing_files
from tests.audits.running import plain
from tests.support import FEATURES, audit, stored
from tests.tasks.logs import log_results, log_spec, quotes

AMOUNTS = {
    "data": {"label": "cost", "favourable": "lower"},
    "model": {"output": "amount", "score": "price"},
    "remedies": False,
}


def test_the_five_criteria_equal_a_calculation_by_hand(tmp_path):
    rows = quotes()
    limits = {"mean_gap": 10, "standardised_gap": 0.2, "scoring_ratio": 0.8, "bias_gap": 10}
    criteria = [{"metric": name, "tolerance": limit} for name, limit in limits.items()]
    results = log_results(
        tmp_path, rows, criteria=[*criteria, {"metric": "error_ratio"}], **AMOUNTS
    )
    plain_fit = formulas.ols("price ~ sex", rows).fit()
    cheap = (rows["price"] < rows["price"].median()).groupby(rows["sex"]).mean()
    errors = [mean_absolute_error(own["cost"], own["price"]) for _, own in rows.groupby("sex")]
    expected = [
        -plain_fit.params.iloc[1],
        -plain_fit.params.iloc[1] / plain_fit.scale**0.5,
        cheap.min() / cheap.max(),
        -formulas.ols("I(price - cost) ~ sex", rows).fit().params.iloc[1],
        min(errors) / max(errors),
    ]
    assert [each.value for each in results.findings[:5]] == pytest.approx(expected, rel=1e-5)
    assert {each.worse_off for each in results.findings[:4]} == {"female"}
    assert results.model.explained.value == pytest.approx(r2_score(rows["cost"], rows["price"]))


def test_the_frontier_runs_from_today_to_equal_means(tmp_path):
    rows = quotes().assign(fold=lambda rows: np.where(rows["id"] % 2, "test", "validation"))
    keys = AMOUNTS | {"data": AMOUNTS["data"] | {"split": "fold"}}
    keys["remedies"] = {"try": ["group_correction"], "may_use_group": True}
    criteria = [{"metric": "mean_gap", "tolerance": 1}]
    frontier = log_results(tmp_path, rows, criteria=criteria, **keys).frontier
    test = rows[rows["fold"] == "test"]
    means = test.groupby("sex")["price"].transform("mean")
    levelled = test["price"] - means + test["price"].mean()
    assert frontier.values == pytest.approx(np.linspace(np.ptp(means), 0, 5), abs=1e-3)
    errors = [mean_absolute_error(test["cost"], each) for each in (test["price"], levelled)]
    assert frontier.costs[::4] == pytest.approx(errors, rel=1e-5)


def test_like_for_like_is_the_groups_coefficient_with_clustered_errors(tmp_path):
    rows = quotes().assign(home=lambda rows: rows["id"] // 4)
    rows["price"] += np.random.default_rng(1).normal(0, 60, len(rows))[rows["home"]]
    rows["sex"] = rows["sex"].to_numpy()[rows["home"]]
    rows["price"] += 40 * (rows["sex"] == "female")
    keys = AMOUNTS | {"data": AMOUNTS["data"] | {"cluster": "home"}}
    criteria = [{"metric": "mean_gap", "tolerance": 10, "given": ["region"]}]
    (finding,) = log_results(tmp_path, rows, criteria=criteria, **keys).findings
    model = formulas.ols("price ~ region + sex", rows)
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": rows["home"]})
    assert finding.value == pytest.approx(-fit.params.iloc[-1], rel=1e-5)
    width = np.ptp(fit.conf_int().iloc[-1])
    assert width * 0.99 < np.ptp(finding.interval) < width * 1.3


def test_a_price_that_is_curved_in_a_factor_shows_no_gap(tmp_path):
    rows = quotes(overcharge=0)
    rows["risk"] += rows["sex"] == "female"
    rows["price"] = rows["cost"] = 100 * np.exp(rows["risk"].clip(-2.5, 3))
    criteria = [{"metric": "mean_gap", "tolerance": 10, "given": ["risk"]}]
    (finding,) = log_results(tmp_path, rows, criteria=criteria, **AMOUNTS).findings
    assert finding.value < 1 and finding.unadjusted.value > 200


def test_amounts_without_the_key_get_a_message_that_names_it(tmp_path):
    for name, text in pricing_files(400).items():
        (tmp_path / name).write_text(text)
    spec = tmp_path / "spec.yaml"
    spec.write_text("data: {nodes: drivers.csv, edges: links.csv, id: policy, label: claims_cost}")
    outcome = audit("run", spec)
    assert outcome.exit_code == 2 and "output: amount" in outcome.stderr


def test_a_log_with_no_true_amounts_has_periods_and_trips_the_gate(tmp_path):
    rows = quotes(6000, overcharge=0).drop(columns="cost")
    rows["price"] += 70 * ((rows["sex"] == "female") & (rows["month"] == "2025-04"))
    keys = AMOUNTS | {"data": {"label": None, "favourable": "lower", "period": "month"}}
    outcome = audit("run", log_spec(tmp_path, rows, **keys), "--no-pdf", "--fail-on", "exceeds")
    findings = read_results(tmp_path / "log-audit/results.json").findings
    assert outcome.exit_code == 3 and "2025-04" in outcome.stdout
    assert [each.period for each in findings if each.period and each.verdict == "exceeds"] == [
        "2025-04"
    ]
    assert audit("verify", tmp_path / "log-audit").exit_code == 0


def test_a_correction_for_each_group_ships_through_apply(tmp_path):
    rows = quotes(6000, overcharge=40)
    keys = AMOUNTS | {
        "remedies": {"may_use_group": True, "try": ["group_correction"]},
        "criteria": [{"metric": "bias_gap", "tolerance": 10}],
    }
    spec = log_spec(tmp_path, rows, **keys)
    assert audit("run", spec, "--no-pdf").exit_code == 0
    outcome = audit("apply", tmp_path / "log-audit", spec, "--out", tmp_path / "out.csv")
    assert outcome.exit_code == 0, outcome.output
    moved = (pd.read_csv(tmp_path / "out.csv")["recommended"] - rows["price"]).groupby(rows["sex"])
    assert moved.std().max() < 1e-3
    assert -45 < moved.mean()["female"] <= -18 and abs(moved.mean()["male"]) < 1e-3


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("priced")
    for name, text in pricing_files().items():
        (folder / name).write_text(text)
    auditor.run(folder / "spec.yaml", pdf=False)
    return folder / "spec-audit"


@pytest.mark.xdist_group("priced")
def test_the_example_s_overcharge_is_found_explained_and_halved(priced):
    results = read_results(priced / "results.json")
    before, after = (
        next(each for each in results.findings if each.subject == subject)
        for subject in ("submitted", "recommended")
    )
    assert (before.verdict, before.worse_off) == ("exceeds", "female")
    assert after.value < before.value / 2
    assert max(results.causes.parts, key=lambda part: abs(part.value)).source == "neighbours"
    rows = pd.read_csv(priced / "evidence/predictions.csv").query("split == 'test'")
    errors = [
        mean_absolute_error(rows["label"], rows[each]) for each in ("submitted", "recommended")
    ]
    assert errors[1] < errors[0]
    assert rows["recommended"].mean() == pytest.approx(rows["submitted"].mean(), rel=0.02)
    assert results.advised.mean_amount == pytest.approx(rows["recommended"].mean())
    chosen = pd.read_csv(priced / "evidence/representatives.csv")
    assert len(chosen) == len(results.shift.shift.representatives) > 0
    masked = next(each for each in results.findings if each.subject == "mitigated")
    assert masked.value < before.value
    assert audit("verify", priced).exit_code == 0


@pytest.mark.xdist_group("priced")
def test_paths_add_up_to_the_change_in_the_amount(priced):
    rows = pd.read_csv(priced / "evidence/predictions.csv")
    moved = rows.loc[(rows["mitigated"] - rows["submitted"]).abs().idxmax()]
    assert stored(priced)["paths"] and all(e["residual"] < 1e-6 for e in stored(priced)["paths"])
    told = audit("explain", priced, moved["node"], "--json")
    assert told.exit_code == 0, told.output
    paths = yaml.safe_load(told.stdout)["paths"]
    change = paths["after"] - paths["before"]
    assert change == pytest.approx(moved["mitigated"] - moved["submitted"], abs=1e-2)


@pytest.mark.xdist_group("priced")
def test_the_report_speaks_of_amounts_and_rescoring_ships(priced):
    body = plain((priced / "report.html").read_text().partition("<body")[2].partition("<script")[0])
    assert "higher than for male drivers with the same risk score" in body
    assert not any(word in body for word in ("approved", "declined", " class ", "cut-off"))
    out = priced.parent / "out.csv"
    assert audit("apply", priced, priced.parent / "spec.yaml", "--out", out).exit_code == 0
    expected = pd.read_csv(priced / "evidence/predictions.csv")["recommended"]
    np.testing.assert_allclose(pd.read_csv(out)["recommended"], expected, rtol=1e-4)


MODULE = """
import torch
from torch_geometric.utils import degree

class Limit(torch.nn.Module):
    def forward(self, x, edge_index):
        return x[:, 0] / 10 + 50 * degree(edge_index[1], len(x))

build = Limit
"""
COMMAND = """
import json
import sys
import pandas as pd

for line in sys.stdin:
    request = json.loads(line)
    nodes = pd.read_parquet(request["nodes"])
    nodes[["customer_id"]].assign(score=nodes["income"] / 10).to_parquet(request["out"])
    print("done", flush=True)
"""
LIMITS = {"label": "limit", "favourable": "higher", "features": FEATURES}


def test_a_module_s_one_output_is_the_amount(files):
    income = files.nodes["income"].astype(float)
    files.nodes["limit"] = income / 9
    files.run(LIMITS, {"m.py": MODULE}, model={"output": "amount", "factory": "m.py:build"})
    rows = pd.read_csv(files.out / "evidence/predictions.csv")
    np.testing.assert_allclose(rows["submitted"], income / 10 + 50 * rows["degree"], rtol=1e-5)
    assert audit("verify", files.out).exit_code == 0
    out = files.folder / "out.csv"
    outcome = audit("apply", files.out, files.folder / "spec.yaml", "--out", out, "--trust-code")
    assert outcome.exit_code == 0, outcome.output
    for name in ("submitted", "recommended"):
        np.testing.assert_allclose(pd.read_csv(out)[name], rows[name], rtol=1e-4)


def test_a_command_s_score_is_the_amount(files):
    income = files.nodes["income"].astype(float)
    files.nodes["limit"] = income / 9
    model = {"output": "amount", "command": [sys.executable, "c.py"]}
    files.run(LIMITS, {"c.py": COMMAND}, model=model)
    given = pd.read_csv(files.out / "evidence/predictions.csv")["submitted"]
    np.testing.assert_allclose(given, income / 10, rtol=1e-5)


def test_a_baseline_learns_amounts_on_a_typed_graph(tmp_path):
    for name, text in payments_files(900).items():
        (tmp_path / name).write_text(text)
    spec = yaml.safe_load((tmp_path / "spec.yaml").read_text())
    loans = pd.read_csv(tmp_path / "loans.csv")
    loans[spec["data"]["label"]] = loans["amount"] / loans["months"]
    loans.to_csv(tmp_path / "loans.csv", index=False)
    spec = {"data": spec["data"] | {"favourable": "lower"}, "groups": spec["groups"]}
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec | {"model": {"output": "amount"}}))
    assert auditor.run(tmp_path / "spec.yaml", pdf=False).model.explained.value > 0.5
    assert audit("verify", tmp_path / "spec-audit").exit_code == 0


def test_a_few_placeholders_cannot_drown_a_breach(tmp_path):
    rows = quotes(6000, overcharge=60).drop(columns="cost")
    rows.loc[:19, "price"] = 99_999
    keys = AMOUNTS | {"data": {"label": None, "favourable": "lower"}}
    finding = log_results(tmp_path, rows, **keys).findings[0]
    assert finding.interval[1] < 0.2 and finding.verdict == "inconclusive"
    assert [each.kind for each in finding.doubts] == ["extreme_values"]


def test_the_model_s_own_output_cannot_be_allowed_for(tmp_path):
    criteria = [{"metric": "mean_gap", "tolerance": 10, "given": ["price"]}]
    outcome = audit("run", log_spec(tmp_path, quotes(), criteria=criteria, **AMOUNTS))
    assert outcome.exit_code == 2 and "own output" in outcome.stderr


def test_a_change_over_time_is_told_in_the_amounts_own_unit(tmp_path):
    rows = quotes(8000, overcharge=0)
    late = rows["month"] == "2025-04"
    rows["price"] += 80 * (late & (rows["sex"] == "female"))
    keys = AMOUNTS | {"data": AMOUNTS["data"] | {"period": "month"}, "about": {"unit": "EUR"}}
    criteria = [{"metric": "mean_gap", "tolerance": 30}]
    results = log_results(tmp_path, rows, criteria=criteria, **keys)
    gap = np.ptp(rows[late].groupby("sex")["price"].mean())
    assert f"It is then €{gap:.2f}, against" in change_over_time(results, results.trend)


@pytest.mark.xdist_group("priced")
def test_check_and_explain_speak_of_amounts(priced):
    assert "will be trained" in audit("check", priced.with_name("spec.yaml")).stdout
    first = pd.read_csv(priced / "evidence/predictions.csv").iloc[0]
    told = audit("explain", priced, first["node"]).stdout
    assert f"{first['node']} €{first['submitted']:,.0f}" in told


def test_a_mask_whose_criterion_is_undefined_changes_nothing():
    widening = [np.full(3, np.nan)]
    blank = Trial(None, None, np.zeros(3), None, np.zeros(3), 0, widening)
    trials = [AmountMask().rated(replace(blank, size=size), None) for size in (5, 0)]
    assert choose(trials) == 1
