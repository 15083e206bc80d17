"""Audits in which the attribute is known by chances, and perhaps for a surveyed few."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formulas

from auditor.audits.opening import read_results
from auditor.population.estimated import with_estimates
from tests.support import audit, table
from tests.tasks.logs import ESTIMATED, log, log_results, log_spec, quotes, with_chances

PARITY = {"groups": ESTIMATED, "criteria": [{"metric": "statistical_parity"}]}


def true_gap(rows):
    return np.ptp((rows["score"] > 0.5).groupby(rows["sex"]).mean())


def test_chances_alone_give_both_estimates_and_an_interval_that_spans_them(tmp_path):
    truth = log(8000, bias=1.2)
    rows = with_chances(truth).assign(approved=lambda rows: 1.0 * (rows["score"] > 0.5))
    (finding,) = log_results(tmp_path, rows, **PARITY).findings
    weighted = np.ptp(
        [np.average(rows["approved"], weights=rows[c]) for c in ("p_female", "p_male")]
    )
    slope = -formulas.ols("approved ~ p_female", rows).fit().params.iloc[1]
    assert (finding.estimation.weighted, finding.estimation.regression) == pytest.approx(
        (weighted, slope), rel=1e-4
    )
    assert finding.interval[0] < weighted < true_gap(truth) < finding.interval[1]


def test_chances_alone_are_a_doubt_until_they_are_nearly_certain(tmp_path):
    (unsure,) = log_results(tmp_path, with_chances(log(8000)), **PARITY).findings
    assert unsure.interval[1] < 0.1 and unsure.verdict == "inconclusive"
    assert [each.kind for each in unsure.doubts] == ["estimated_groups"]
    assert 100 <= unsure.estimation.survey_needed <= 8000
    (sure,) = log_results(tmp_path, with_chances(log(8000), apart=5), **PARITY).findings
    assert sure.verdict == "within" and sure.estimation.bounds[1] <= 0.1


def test_a_survey_corrects_a_useless_proxy(tmp_path):
    truth = log(12_000, bias=1.5)
    rows = with_chances(truth, surveyed=0.1).assign(p_female=0.2, p_male=0.8)
    finding = log_results(tmp_path, rows, **PARITY).findings[0]
    assert finding.verdict == "exceeds" and finding.estimation.auc == 0.5
    assert finding.interval[0] < true_gap(truth) < finding.interval[1]


def test_a_survey_of_mostly_approved_people_is_allowed_for_and_is_a_doubt(tmp_path):
    truth = log(20_000)
    rows = with_chances(truth, surveyed=0.4)
    rows.loc[(rows["score"] < 0.5) & (rows["id"] % 3 > 0), "sex"] = None
    finding = log_results(tmp_path, rows, **PARITY).findings[0]
    assert [each.kind for each in finding.doubts] == ["survey_unlike"]
    assert finding.verdict == "inconclusive" and finding.value < 0.04


def test_the_folder_verifies_and_gives_nobody_s_estimated_group(tmp_path):
    rows = with_chances(log(6000, bias=2), surveyed=0.2).assign(month=np.arange(6000) % 3)
    keys = {"data": {"period": "month"}, "remedies": {"may_use_group": True}, **PARITY}
    assert audit("run", log_spec(tmp_path, rows, **keys), "--no-pdf").exit_code == 0
    folder = tmp_path / "log-audit"
    results = read_results(folder / "results.json")
    assert len([each for each in results.findings if each.period and each.estimation]) == 3
    assert "group_cutoffs" not in [each.remedy for each in results.options[1:]]
    affected = table(folder / "evidence/affected.csv")
    assert list(affected) == ["node", "reason", "group:sex", "period", "score"]
    answers = rows["sex"].fillna("").to_numpy()[affected["node"].astype(int)]
    assert len(affected) and (affected["group:sex"] == answers).all()
    assert audit("verify", folder).exit_code == 0


def test_amounts_work_with_estimated_groups(tmp_path):
    rows = with_chances(quotes(8000, overcharge=60))
    spec = log_spec(
        tmp_path,
        rows,
        {"label": "cost", "favourable": "lower"},
        {"output": "amount", "score": "price"},
        groups=ESTIMATED,
        criteria=[{"metric": "mean_gap", "tolerance": 10, "given": ["risk"]}],
    )
    assert audit("run", spec, "--no-pdf").exit_code == 0
    finding = read_results(tmp_path / "log-audit/results.json").findings[0]
    assert finding.verdict == "exceeds" and finding.interval[0] < 60 < finding.interval[1]
    assert audit("verify", tmp_path / "log-audit").exit_code == 0


@pytest.mark.parametrize("surveyed", [0, 0.4])
def test_a_whole_audit_of_a_graph_runs_on_chances(files, surveyed):
    features = files.dataset(groups=[{"by": "sex"}]).graph.features.shape[1]
    files.nodes = (
        with_chances(files.nodes[files.nodes["sex"] != ""], surveyed)
        .reindex(files.nodes.index)
        .assign(customer_id=files.nodes["customer_id"])
        .fillna(files.nodes.drop(columns="sex"))
    )
    results = files.run(groups=ESTIMATED)
    assert results.findings[0].estimation is not None
    assert results.scope.features == features
    assert audit("verify", files.out).exit_code == 0


def test_an_estimate_never_reads_a_row_s_own_answer(files):
    files.nodes.loc[200:, "sex"] = ""
    dataset = files.dataset(groups=[{"by": "sex", "estimate": True}])
    (grouping,) = dataset.groupings
    row = int(np.flatnonzero(grouping.codes >= 0)[0])
    before = with_estimates(grouping, dataset.graph, 0).chances
    grouping.codes[row] = 1 - grouping.codes[row]
    after = with_estimates(grouping, dataset.graph, 0).chances
    assert (after[row] == before[row]).all() and (after != before).any()


def test_estimate_runs_whole(files):
    files.nodes.loc[200:, "sex"] = ""
    results = files.run(groups=[{"by": "sex", "estimate": True}])
    assert results.findings[0].estimation.surveyed > 10
    assert audit("verify", files.out).exit_code == 0


def test_repeated_ids_with_weights_that_add_up_to_one_get_a_question(tmp_path):
    rows = log(200)
    rows = pd.concat([rows.assign(sex="female", w=0.3), rows.assign(sex="male", w=0.7)])
    outcome = audit("run", log_spec(tmp_path, rows, {"row_weight": "w"}))
    assert outcome.exit_code == 2 and "probabilities" in outcome.stderr


def test_chances_that_do_not_add_up_are_refused_with_their_row(tmp_path):
    rows = with_chances(log(200))
    rows.loc[5, "p_male"] = rows.loc[5, "p_female"] = 0.2
    outcome = audit("run", log_spec(tmp_path, rows, **PARITY))
    assert outcome.exit_code == 2 and "7" in outcome.stderr and "add up to 1" in outcome.stderr


def test_compas_from_surnames_is_no_pass_and_holds_the_true_gap(public, tmp_path):
    rows = pd.read_csv(public / "compas/compas.csv").drop(columns="race")
    chances = {name: f"p_{name}" for name in ("black", "white", "hispanic", "other")}
    results = log_results(
        tmp_path,
        rows,
        data={"id": "row", "label": "two_year_recid", "favourable": "0"},
        model={"score": "decile_score", "score_class": 1, "cutoff": 5},
        groups=[{"by": "race", "probabilities": chances, "reference": "white"}],
        criteria=[{"metric": "false_positive_rate", "positive": 1}],
    )
    finding = results.findings[0]
    assert finding.verdict != "within"
    assert finding.interval[0] < 805 / 1795 - 349 / 1488 < finding.interval[1]


def test_a_survey_that_misses_a_few_huge_amounts_still_holds_the_gap(tmp_path):
    truth = quotes(6000, overcharge=0)
    rows = with_chances(truth, surveyed=0.04, apart=0.4)
    unseen = rows.index[(truth["sex"] == "female") & rows["sex"].isna()]
    rows.loc[unseen[:45], "price"] += 3000
    gap = np.ptp(rows["price"].groupby(truth["sex"]).mean())
    finding = log_results(
        tmp_path,
        rows,
        data={"label": None, "favourable": "lower"},
        model={"output": "amount", "score": "price"},
        groups=ESTIMATED,
        criteria=[{"metric": "mean_gap", "tolerance": 30}],
    ).findings[0]
    assert finding.interval[0] == 0 and gap < finding.interval[1]
    assert finding.verdict == "inconclusive"
