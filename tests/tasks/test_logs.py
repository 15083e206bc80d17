"""Logs of scores: missing outcomes, usefulness, weights, clusters and periods."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.cli.terminal import why_tripped
from auditor.commands.afterwards import trend_files
from tests.support import MEASURE_ONLY, Files, audit, python, stored, table
from tests.tasks.logs import log, log_results, log_spec

BOTH = [{"metric": "impact_ratio"}, {"metric": "equal_opportunity"}]


def test_people_with_no_outcome_count_in_measures_that_need_none(tmp_path):
    """The lender approves 40% of women and 80% of men, and learns little of the refused."""
    files = Files(tmp_path, 2000)
    rows = np.arange(2000)
    files.nodes["sex"] = np.where(rows < 1000, "female", "male")
    approved = rows % 10 < np.where(rows < 1000, 4, 8)
    files.nodes.loc[~approved & (rows // 10 % 10 > 0), "outcome"] = ""
    results = files.recorded(
        np.where(approved, "repaid", "defaulted"), criteria=BOTH, **MEASURE_ONLY
    )
    ratio, opportunity = results.findings[:2]
    assert (ratio.value, ratio.verdict) == (0.5, "exceeds")
    assert results.scope.missing_outcomes.follow_decision
    assert opportunity.bounds[1] > 0.4 and opportunity.verdict != "within"
    assert results.opinion.trips("exceeds")


def test_outcomes_missing_at_random_need_no_bounds(tmp_path):
    rows = log()
    rows.loc[::3, "outcome"] = ""
    results = log_results(tmp_path, rows, criteria=BOTH)
    assert not results.scope.missing_outcomes.follow_decision
    assert results.findings[1].bounds is None
    assert results.scope.split["test"] == 4000


def test_a_good_ranker_of_a_rare_outcome_is_useful_at_a_cut_off_that_finds_it(tmp_path):
    rows = log(base_rate=0.98, signal=1.2)
    assert log_results(tmp_path, rows).model.useless
    model = log_results(tmp_path, rows, model={"score_class": "repaid", "cutoff": 0.9}).model
    assert model.lead.value < 0 and model.usefulness.value > 0.7 and not model.useless
    demanding = log_results(tmp_path, rows, useful_if={"auc": 0.95})
    assert demanding.model.useless and demanding.opinion.trips("exceeds")


@pytest.mark.parametrize("labelled", [True, False])
def test_a_constant_model_fails_both_gates(tmp_path, labelled):
    data = {} if labelled else {"label": None}
    model = {"score": "score", "score_class": "repaid", "classes": ["defaulted", "repaid"]}
    results = log_results(tmp_path, log().assign(score=0.7), data=data, model=model)
    assert results.opinion.trips("exceeds") and results.opinion.trips("inconclusive")
    assert results.opinion.grounds == "not_useful"


def test_without_outcomes_the_measures_that_need_none_are_given_and_no_cost_is_assumed(tmp_path):
    rows = log(bias=1.5).drop(columns="outcome")
    model = {"score": "score", "score_class": "repaid", "classes": ["defaulted", "repaid"]}
    spec = log_spec(tmp_path, rows, {"label": None}, model, remedies={"may_use_group": True})
    results = auditor.run(spec, pdf=False)
    rates = (rows["score"] >= 0.5).groupby(rows["sex"]).mean()
    assert [each.value for each in results.findings[:2]] == pytest.approx(
        [np.ptp(rates), rates.min() / rates.max()]
    )
    assert results.model.accuracy.value is None and results.scope.independent
    assert results.recommendation.remedy == "none"
    assert audit("verify", tmp_path / "log-audit").exit_code == 0


def test_a_cut_off_is_chosen_on_some_households_and_measured_on_the_others(tmp_path):
    rows = log(8000, bias=1).assign(household=np.arange(8000) // 4)
    rows["score"] = (575 + 40 * np.log(rows["score"] / (1 - rows["score"]))).round()
    model = {"score": "score", "score_class": "repaid", "cutoff": 575}
    spec = log_spec(
        tmp_path, rows, {"cluster": "household"}, model, remedies={"may_use_group": True}
    )
    results = auditor.run(spec, pdf=False)
    folder = tmp_path / "log-audit"
    evidence = table(folder / "evidence/predictions.csv")
    measures = evidence["measures_remedy"] == "1"
    assert (measures.groupby(rows["household"]).nunique() == 1).all()
    assert (results.scope.split["test"], results.scope.remedy_cases) == (8000, measures.sum())
    assert results.recommendation.remedy == "group_cutoffs"
    assert results.primary("recommended").value < 0.5 * results.findings[0].value
    assert audit("verify", folder).exit_code == 0

    # On another month's rows, the saved cut-off means the same number of points.
    later = log_spec(
        tmp_path, rows[:500].drop(columns="outcome"), {"cluster": "household"}, model, "later"
    )
    assert (
        auditor.apply(folder, later)["recommended"].tolist()
        == evidence["recommended"][:500].tolist()
    )

    saved = (folder / "remedy/group_cutoffs.json").read_bytes()
    rows.loc[measures, "outcome"] = rows["outcome"].map(
        {"repaid": "defaulted", "defaulted": "repaid"}
    )
    auditor.run(
        log_spec(tmp_path, rows, {"cluster": "household"}, model, remedies={"may_use_group": True}),
        pdf=False,
    )
    assert (folder / "remedy/group_cutoffs.json").read_bytes() == saved


def test_rows_repeated_within_a_cluster_are_no_more_evidence(tmp_path):
    once = log(600, bias=0.5)
    repeated = pd.concat([once] * 8).assign(person=np.tile(np.arange(600), 8), id=np.arange(4800))
    single, plain, clustered = (
        np.ptp(log_results(tmp_path, rows, data=data, remedies=False).findings[0].interval)
        for rows, data in ((once, {}), (repeated, {}), (repeated, {"cluster": "person"}))
    )
    assert plain < 0.5 * single and clustered == pytest.approx(single, rel=0.15)


def test_weights_give_the_value_of_the_rows_that_they_stand_for(tmp_path):
    rows = log(1000, bias=1).assign(weight=lambda frame: np.where(frame["score"] < 0.5, 3, 1))
    whole = rows.loc[rows.index.repeat(rows["weight"])].assign(
        id=lambda frame: np.arange(len(frame))
    )
    weighted = auditor.run(log_spec(tmp_path, rows, {"row_weight": "weight"}), pdf=False)
    expanded = log_results(tmp_path, whole, name="whole")
    assert weighted.findings[0].value == pytest.approx(expanded.findings[0].value)
    assert np.ptp(weighted.findings[0].interval) > np.ptp(expanded.findings[0].interval)
    assert audit("verify", tmp_path / "log-audit").exit_code == 0


def test_periods_get_findings_and_the_month_of_a_change_is_named(tmp_path):
    months = [
        log(2500, bias=1.2 * (at >= 3), seed=at).assign(month=f"2026-0{at + 1}") for at in range(5)
    ]
    rows = pd.concat(months).assign(id=np.arange(12500), band=np.arange(12500) % 3)
    criteria = [
        {"metric": "equal_opportunity"},
        {"metric": "statistical_parity", "given": ["band"]},
    ]
    results = auditor.run(
        log_spec(tmp_path, rows, {"period": "month"}, criteria=criteria), pdf=False
    )
    breaches = [
        f.period for f in results.findings if f.period and f.verdict == "exceeds" and not f.given
    ]
    assert breaches == ["2026-04", "2026-05"]
    assert (results.trend.onset, results.trend.lasting, results.trend.widens) == (
        "2026-04",
        True,
        True,
    )
    assert "in 2026-04: exceeds" in why_tripped(results, "exceeds")
    assert audit("verify", tmp_path / "log-audit").exit_code == 0


def test_scenarios_reweigh_the_cases_to_the_stated_mix(tmp_path):
    rows = log(bias=1)
    results = log_results(
        tmp_path, rows, criteria=[{"metric": "statistical_parity"}], remedies=False
    )
    scenario = next(each for each in results.sensitivity.scenarios if each.change == "base_rate")
    right = (
        ((rows["score"] >= 0.5) == (rows["outcome"] == "repaid")).groupby(rows["outcome"]).mean()
    )
    assert scenario.accuracy == pytest.approx(
        scenario.share * right["repaid"] + (1 - scenario.share) * right["defaulted"]
    )


def test_a_trend_over_audits_is_in_date_order_whatever_the_order_given(tmp_path):
    folders = []
    for month, bias in ((3, 1.5), (1, 0), (2, 0)):
        spec = log_spec(
            tmp_path,
            log(bias=bias, seed=month),
            name=f"m{month}",
            about={"date": f"2026-0{month}-01"},
            remedies=False,
        )
        auditor.run(spec, pdf=False)
        folders.append(tmp_path / f"m{month}-audit")
    assert audit("trend", *folders, "--out", tmp_path / "trend", "--no-pdf").exit_code == 0
    text = (tmp_path / "trend/trend.md").read_text(encoding="utf-8").replace("\\", "")
    places = [text.rindex(stored(folders[at])["audit_id"]) for at in (1, 2, 0)]
    assert places == sorted(places) and "fails in 2026-03-01" in text
    assert "two or more" in audit("trend", folders[0], folders[0], "--out", tmp_path / "x").stderr


def test_a_log_is_audited_checked_verified_and_compared_without_torch(tmp_path):
    spec = log_spec(tmp_path, log(1000, bias=1), causes=True)
    script = """
import sys
from auditor.cli import main
spec, folder = sys.argv[1:]
again = (["verify", folder], ["compare", folder, folder])
for command in (["--help"], ["check", spec], ["run", spec], *again):
    main(command, standalone_mode=False)
assert "torch" not in sys.modules
"""
    done = python("-c", script, spec, tmp_path / "log-audit")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "log-audit/report.pdf").exists()


def test_an_escape_character_in_a_group_stays_text_on_the_terminal(tmp_path):
    spec = log_spec(tmp_path, log(400).replace({"female": "\x1b]0;x\x07female"}))
    for outcome in (audit("check", spec), audit("run", spec, "--no-pdf")):
        assert (
            outcome.exit_code == 0 and "\x1b" not in outcome.output and "\x07" not in outcome.output
        )
    assert "\\u001b" in audit("check", spec).stdout


def test_refusals_that_have_no_score_still_count(tmp_path):
    rows = log()
    rows["decision"] = np.where(rows["score"] >= 0.5, "repaid", "defaulted")
    rows.loc[(rows["sex"] == "female") & (rows["id"] % 5 < 2), ["decision", "score", "outcome"]] = [
        "defaulted",
        np.nan,
        "",
    ]
    model = {"score": "score", "score_class": "repaid", "decision": "decision"}
    results = log_results(tmp_path, rows, model=model, criteria=BOTH[:1])
    rates = (rows["decision"] == "repaid").groupby(rows["sex"]).mean()
    assert results.findings[0].value == pytest.approx(rates["female"] / rates["male"])
    assert "a decision but no score" in " ".join(results.model.notes)


def test_a_gap_made_by_missing_outcomes_is_no_breach_and_gets_no_remedy(tmp_path):
    rows = log(12_000)
    rows.loc[
        (rows["sex"] == "female") & (rows["score"] < 0.5) & (rows["id"] % 7 > 0), "outcome"
    ] = ""
    results = log_results(tmp_path, rows, remedies={"may_use_group": True})
    assert results.findings[0].value > 0.1 and results.findings[0].verdict == "inconclusive"
    assert (
        results.recommendation.remedy == "none" and results.recommendation.grounds.kind == "no_need"
    )


def test_decisions_whose_refusals_have_no_outcome_are_not_called_useless(tmp_path):
    rows = log().assign(
        prediction=lambda frame: np.where(frame["score"] >= 0.5, "repaid", "defaulted")
    )
    rows.loc[rows["prediction"] == "defaulted", "outcome"] = ""
    model = log_results(
        tmp_path, rows.drop(columns="score"), model={"decision": "prediction"}
    ).model
    assert model.usefulness is None and not model.useless


def test_points_with_recorded_decisions_have_their_own_cut_off_drift_and_spellings(tmp_path):
    model = {"score": "score", "score_class": "repaid", "decision": "decision"}
    for month, shift in ((2, 100), (1, 0)):
        rows = log(6000, bias=1.2)
        rows["score"] = (600 + 40 * np.log(rows["score"] / (1 - rows["score"]))).round() - shift
        rows["decision"] = np.where(rows["score"] >= 620 - shift, "repaid", "defaulted")
        keys = {"remedies": {"may_use_group": True}, "about": {"date": f"2026-0{month}-01"}}
        results = auditor.run(
            log_spec(tmp_path, rows, model=model, name=f"m{month}", **keys), pdf=False
        )
    assert all("now 620" in each.description for each in results.options[1:])
    folders = [tmp_path / "m1-audit", tmp_path / "m2-audit"]
    assert b"differ from the other audits" in trend_files(folders, pdf=False)["trend.md"]

    def applied(names):
        return auditor.apply(
            folders[0], log_spec(tmp_path, rows.replace(names), model=model), remedy="group_cutoffs"
        )

    assert applied({"female": "Female"}).equals(applied({}).replace({"female": "Female"}))
    with pytest.raises(auditor.InputError, match="never saw, such as 'M'"):
        applied({"female": "F", "male": "M"})


def test_a_change_in_any_of_three_groups_is_a_change(tmp_path):
    months = [log(2400, bias=1, seed=at).assign(month=f"2026-0{at + 1}") for at in range(6)]
    rows = pd.concat(months, ignore_index=True).assign(id=np.arange(14400))
    rows.loc[(rows["sex"] == "male") & (rows["id"] % 3 == 0), "sex"] = "other"
    rows.loc[(rows["sex"] == "other") & (rows["month"] == "2026-06"), "score"] *= 0.5
    trend = log_results(tmp_path, rows, data={"period": "month"}, remedies=False).trend
    assert (trend.onset, trend.pair.low) == ("2026-06", "other")
