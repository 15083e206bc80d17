"""The right people are compared, and what is said of them is true."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from benchmarks import hidden_lists, hidden_logs
from benchmarks.hidden_logs import OPPORTUNITY, RATIO, approving, log_of, people
from tests.audits.findings import first_finding
from tests.audits.running import Seen, drawn, refusal, run
from tests.support import MEASURE_ONLY, ROOT, Files, audit, table

PARITY = [{"metric": "statistical_parity"}]


def test_compas_shows_the_harm_to_black_defendants_on_page_one(public, tmp_path):
    spec = shutil.copy(ROOT / "sample_audits/compas.yaml", tmp_path)
    (tmp_path / "data").symlink_to(public)
    outcome = audit("run", spec, "--no-pdf")
    seen = Seen(tmp_path / "compas-audit", outcome.exit_code, outcome.stdout)
    assert len((tmp_path / "compas.yaml").read_text().splitlines()) < 15
    assert seen.first.value == pytest.approx(805 / 1795 - 349 / 1488)
    assert (
        "race “Black” whose outcome was “did not reoffend”, 45 in 100 were wrongly" in seen.page_one
    )
    assert "44.8% (805 of 1,795) of them, against 23.5% (349 of 1,488)" in seen.report
    assert seen.first.population.left_out == {"small_group": 50}
    assert "Native American (small)" in seen.report


def fraud(size=20_000):
    """One in fifty is a fraud, and B's scores are raised."""
    random = np.random.default_rng(0)
    rows = people(random, size)
    rows["outcome"] = (random.random(size) < 0.02).astype(int)
    logits = 3 * rows["outcome"] + random.normal(size=size) + 1.2 * (rows["group"] == "B") - 2
    rows["score"] = 1 / (1 + np.exp(-logits))
    return log_of(rows, [], favourable=0).stating(model={"score_class": 1})


@pytest.mark.parametrize("metric", ["false_positive_rate", "precision"])
def test_a_positive_rate_is_asked_about_where_the_favourable_class_is_zero(tmp_path, metric):
    assert "`positive: 1`" in refusal(fraud(500).stating(criteria=[{"metric": metric}]), tmp_path)


def test_the_wrongly_flagged_are_the_harmed_and_precision_is_of_the_rare_class(tmp_path):
    inputs = fraud().stating(criteria=[{"metric": "false_positive_rate", "positive": 1}])
    rows = inputs.tables["log"]
    honest = rows.query("outcome == 0")
    rates = (honest["score"] >= 0.5).groupby(honest["group"]).mean()
    seen = run(inputs, tmp_path)
    assert (seen.first.worse_off, seen.first.value) == ("B", pytest.approx(np.ptp(rates)))
    assert f"{100 * rates['B']:.0f} in 100 were wrongly judged “1”" in seen.page_one
    own = rows.query("group == 'A'")
    assert seen.results.rates[0].groups[0].average_precision == pytest.approx(
        average_precision_score(own["outcome"], own["score"])
    )
    assert "Average precision for “1”" in seen.report


def test_a_stray_cell_neither_sets_the_value_nor_costs_the_pass():
    rows = drawn(people)
    clean = first_finding(log_of(rows[1:], OPPORTUNITY))
    rows.loc[0, ["group", "outcome", "score"]] = ["Aa", "good", 0.1]
    found = first_finding(log_of(rows, OPPORTUNITY))
    assert (found.value, found.verdict) == (clean.value, "within")
    assert found.population.left_out == {"small_group": 1}


def test_a_large_group_with_few_in_the_rate_must_still_be_shown_to_pass():
    rows = drawn(people)
    rows.loc[:499, "group"] = "C"
    rows.loc[10:499, "outcome"] = "bad"
    found = first_finding(log_of(rows, OPPORTUNITY))
    assert found.value < 0.05 and [(d.kind, d.names) for d in found.doubts] == [
        ("small_group", ["C"])
    ]


def test_each_group_is_set_against_the_reference_alone(tmp_path):
    random = np.random.default_rng(0)
    group = random.choice(["A", "B", "C"], 9000)
    rate = pd.Series(group).map({"A": 0.6, "B": 0.3, "C": 0.8}).to_numpy()
    rows = approving(random, people(random, 9000).assign(group=group), rate)
    rates = (rows["score"] >= 0.5).groupby(rows["group"]).mean()
    seen = run(log_of(rows, PARITY).stating(groups=[{"by": "group", "reference": "a"}]), tmp_path)
    assert (seen.first.value, seen.first.comparisons) == (pytest.approx(rates["A"] - rates["B"]), 2)
    ratios = [each.classes[1].impact_ratio for each in seen.results.rates[0].groups]
    assert ratios == pytest.approx(list(rates / rates["A"]))
    lists = drawn(hidden_lists.pooled_users, 2500).stating(
        groups=[{"by": "group", "reference": "A"}]
    )
    worst = run(lists, tmp_path).first.worst
    assert (worst.low, worst.high) == ("B", "A")


def test_where_audits_the_named_rows_alone_and_says_so(tmp_path):
    inputs = drawn(hidden_logs.three_months)
    rows = inputs.tables["log"]
    rows.loc[rows["month"] == "2025-01", "group"] = "only in January"
    own = rows[rows["month"].isin(["2025-07", "2025-08"])].copy()
    rows["month"] += "-15"
    seen = run(inputs.stating(data={"where": {"month": ["2025-07", "2025-08"]}}), tmp_path)
    assert seen.first.value == pytest.approx(
        np.ptp((own["score"] >= 0.5).groupby(own["group"]).mean())
    )
    assert (seen.first.population.total, seen.first.doubts) == (len(own), [])
    assert seen.results.scope.periods == ["2025-07", "2025-08"]
    assert seen.says_everywhere("month is 2025-07 or 2025-08", f"{len(own):,} of 8,000")
    assert "no value '2031-01'" in refusal(
        inputs.stating(data={"where": {"month": "2031-01"}}), tmp_path
    )


@pytest.mark.parametrize("folds", [None, 2])
def test_where_on_a_graph_keeps_the_links_and_measures_the_named_rows(files, folds):
    results = files.run(
        {"where": {"sex": "female"}}, model={"epochs": 20}, folds=folds, **MEASURE_ONLY
    )
    rows = table(files.out / "evidence/predictions.csv")
    tested = files.nodes["sex"][rows["split"] == "test"]
    population = results.findings[0].population
    unsure = files.nodes["sex"][rows["left_out"] == "blank_where"]
    assert set(tested) == {"female"} and population.counted == len(tested)
    assert population.left_out == {"blank_where": len(unsure)} and not unsure.any()
    assert results.scope.edges == len(files.dataset().graph.links.edges[0])
    assert audit("verify", files.out).exit_code == 0


def test_a_gap_from_july_to_september_is_told_as_that_run(tmp_path):
    seen = run(drawn(hidden_logs.three_months, 40_000), tmp_path)
    trend = seen.results.trend
    assert (trend.onset, trend.until, trend.lasting) == ("2025-07", "2025-09", False)
    assert trend.during.interval[0] < 0.18 < trend.during.interval[1]
    assert "widens from 2025-07 to 2025-09" in seen.report
    assert "breached in 2025-07 to 2025-09" in seen.page_one
    assert re.search("what changed in (or around )?2025-07", seen.page_one)


def test_a_remedy_measured_on_half_the_rows_is_told_like_for_like_with_weighted_counts(tmp_path):
    rows = people(np.random.default_rng(0), 6000, 1.2).assign(weight=10)
    inputs = log_of(rows, OPPORTUNITY, row_weight="weight").stating(
        remedies={"may_use_group": True}
    )
    seen = run(inputs, tmp_path, remedies=True)
    remedy = next(each for each in seen.results.options[1:] if each.remedy == "group_cutoffs")
    before, on_half, after = (
        f"{100 * f.value:.1f}" for f in (seen.first, remedy.before, remedy.after)
    )
    assert f"no say in the choice goes from {on_half} to {after} points" in seen.report
    assert before != on_half and f"from {before} to" not in seen.report
    evidence = table(seen.folder / "evidence/predictions.csv").query("measures_remedy == '1'")
    helped = evidence.query("recommended == label and submitted != label")
    assert f"puts {10 * len(helped):,} test decisions right" in seen.report
    merited = rows.query("group == 'B' and outcome == 'good'")
    assert f"of {10 * len(merited):,}, weighted)" in seen.report


def test_page_one_says_how_much_of_a_gap_in_lists_is_activity(tmp_path):
    random = np.random.default_rng(0)
    groups = hidden_lists.two_groups(random, 2500)
    active = random.random(2500) < np.where(groups == "A", 0.85, 0.15)
    criteria = [*hidden_lists.EXPOSURE, *hidden_lists.QUALITY]
    inputs = hidden_lists.service(random, groups, np.where(active, 0.9, 0.3), criteria, True, True)
    extra = pd.DataFrame({"user": np.flatnonzero(active), "item": 1, "part": "train"})
    inputs.tables["links"] = pd.concat([inputs.tables["links"], extra])
    seen = run(inputs, tmp_path)
    alike = seen.results.user_groupings[0].equal_activity["ndcg_ratio"].value
    assert seen.results.leading == 0 and seen.results.findings[1].value < 0.6 < 0.85 < alike
    assert f"Among the equally active, NDCG ratio by group is {alike:.3f}" in seen.page_one


def test_scores_in_deciles_are_told_and_cut_in_deciles(tmp_path):
    rows = people(np.random.default_rng(0), 4000, 1.2)
    rows["score"] = np.ceil(10 * rows["score"]).clip(1, 10).astype(int)
    inputs = log_of(rows, RATIO).stating(model={"cutoff": 6}, remedies={"may_use_group": True})
    seen = run(inputs, tmp_path, remedies=True)
    results = seen.results
    offered = [each.setting for each in results.sensitivity.cutoff] + results.model.band_scores
    for each in results.options[1:]:
        offered += map(float, re.findall(r"([\d.]+) for ", each.description))
    assert len(results.recommendation.tried) == 2 and set(offered) <= set(range(1, 11))
    told = audit("explain", seen.folder, 7).stdout
    assert f"with a score of {rows['score'][7]}." in told and "%" not in told


def test_explain_under_folds_gives_the_decision_in_the_evidence(tmp_path):
    files = Files(tmp_path, 300)
    files.run(folds=3, model={"epochs": 30}, **MEASURE_ONLY)
    rows = table(files.out / "evidence/predictions.csv")
    scores = rows["submitted:repaid"].astype(float)
    for at in (scores - 0.5).abs().nsmallest(4).index:
        row = rows.loc[at]
        score = float(row[f"submitted:{row['submitted']}"])
        told = audit("explain", files.out, row["node"]).stdout
        assert f"decision is “{row['submitted']}”, with a score of {score:.1%}" in told
