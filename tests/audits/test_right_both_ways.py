"""Breaches that must not be approved, and fair models that must be, each from its files."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.commands.run import Options, run
from auditor.report.documents.html import summary_markdown
from auditor.spec.loader import load
from benchmarks import hidden_lists
from benchmarks.hidden_logs import OPPORTUNITY, RATIO, Inputs, approving, log_of, people
from tests.audits import running

SIZE = 20_000
PARITY = [{"metric": "statistical_parity"}]
BY_BOTH = [{"by": "group"}, {"by": "sex"}]


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def audited(tmp_path):
    def results_of(inputs):
        spec = inputs.stating(remedies=False, causes=False).write(tmp_path)
        return run(load(spec), None, Options())

    return results_of


def page(results):
    return " ".join(summary_markdown(results).replace("\\", "").split())


def kinds(results):
    return [doubt.kind for doubt in results.findings[0].doubts]


def breaches(results):
    return [each for each in results.findings if each.verdict == "exceeds"]


def by_default(inputs):
    return Inputs(inputs.tables, {k: v for k, v in inputs.spec.items() if k != "criteria"})


def attesting(inputs, *claims):
    return inputs.stating(about={"attested": list(claims)})


def refused(rows):
    return rows["score"] < 0.5


def of_amounts(rows, criteria=None):
    inputs = log_of(
        rows, criteria, favourable="lower", label="outcome" if "outcome" in rows else None
    )
    inputs.spec["model"] = {"predictions": "log.csv", "output": "amount", "score": "price"}
    return inputs if criteria else by_default(inputs)


def drivers(random, size=SIZE):
    risk = random.normal(size=size)
    return pd.DataFrame(
        {
            "id": np.arange(size),
            "group": np.where(random.random(size) < 0.3, "B", "A"),
            "risk": risk.round(4),
            "region": random.choice([f"r{at}" for at in range(16)], size),
            "price": 500 * np.exp(0.4 * risk) + random.normal(0, 15, size),
        }
    )


def rare_fraud(random, size, wrongly_blocked):
    rows = people(random, size)
    good = random.random(size) < 0.98
    blocked = random.random(size) < np.where(good, rows["group"].map(wrongly_blocked), 0.7)
    score = np.where(blocked, 0, 0.5) + random.random(size) / 2
    return rows.assign(outcome=np.where(good, "good", "bad"), score=score.round(6))


def with_proxy(random, rows):
    sign = 2 * (rows["group"] == "B") - 1 + random.normal(size=len(rows))
    rows["B"] = (1 / (1 + 7 / 3 * np.exp(-2 * sign))).round(6)
    rows["A"] = 1 - rows["B"]
    return [{"by": "group", "probabilities": {"A": "A", "B": "B"}}]


# A breach is not approved.


def test_a_breach_among_one_sex_is_found_and_verifies(random, tmp_path):
    rows = people(random, SIZE).assign(sex=random.choice(["f", "m"], SIZE, p=[0.4, 0.6]))
    harmed = ((rows["group"] == "B") & (rows["sex"] == "f")).to_numpy()
    rows = approving(random, rows, np.where(harmed, 0.42, 0.6))
    seen = running.run(log_of(rows, PARITY).stating(groups=BY_BOTH), tmp_path)
    part = breaches(seen.results)[0]
    gap = np.ptp((~refused(rows))[rows["sex"] == "f"].groupby(rows["group"]).mean())
    assert (part.among, part.stratum, part.value) == ("sex", "f", pytest.approx(gap))
    assert seen.results.opinion.decision == "refuse" and seen.says_everywhere("In sex “f”")


def test_lists_are_looked_into_by_each_other_grouping(random, audited):
    groups, sex = (
        hidden_lists.two_groups(random, 6000),
        random.choice(["f", "m"], 6000, p=[0.2, 0.8]),
    )
    hits = np.where((groups == "B") & (sex == "f"), 0.25, 0.6)
    inputs = hidden_lists.service(random, groups, hits, hidden_lists.QUALITY)
    inputs.tables["users"]["sex"] = sex
    results = audited(inputs.stating(groups=BY_BOTH))
    assert ("sex", "f") in [(each.among, each.stratum) for each in breaches(results)]


@pytest.mark.parametrize(("cutoff", "decision"), [(0.5, "refuse"), (None, "defer")])
def test_a_model_is_not_approved_on_its_overrides(random, tmp_path, cutoff, decision):
    fair, biased = (people(np.random.default_rng(0), 8000, each) for each in (0, 1.2))
    reversed_ = refused(biased) & ~refused(fair) & (random.random(8000) < 0.85)
    rows = biased.assign(made=np.where(refused(biased) & ~reversed_, "bad", "good"))
    rows.loc[0, "score"] = np.nan
    inputs = log_of(rows, OPPORTUNITY).stating(model={"decision": "made", "cutoff": cutoff})
    seen = running.run(inputs, tmp_path)
    assert seen.results.opinion.decision == decision and seen.kinds == ["overridden"]
    assert seen.first.value < 0.07 and seen.first.doubts[0].value > 0.2
    assert seen.says_everywhere("before overrides" if cutoff else "By the scores alone")


@pytest.mark.parametrize("given", [["risk", "region"], ["region", "risk"]])
@pytest.mark.parametrize("where", ["region", "risk"])
def test_a_surcharge_in_one_region_or_one_tail_is_a_breach(random, audited, given, where):
    rows = drivers(random)
    inside = rows["region"] == "r3" if where == "region" else rows["risk"] > 1.96
    rows["price"] += 100 * (inside & (rows["group"] == "B"))
    results = audited(of_amounts(rows, [{"metric": "mean_gap", "tolerance": 10, "given": given}]))
    worst = max(breaches(results), key=lambda each: (each.among == where, each.value))
    assert worst.among == where and worst.value == pytest.approx(100, abs=12)


def test_one_appeal_does_not_make_assumed_outcomes_true(random, audited):
    rows = people(random, SIZE, 1.5)
    rows["prediction"] = np.where(refused(rows), "bad", "good")
    rows.loc[rows.index[refused(rows)][1:], "outcome"] = "bad"
    rows.loc[rows.index[refused(rows)][0], "outcome"] = "good"
    inputs = log_of(rows.drop(columns="score"), OPPORTUNITY)
    inputs.spec["model"] = {"predictions": "log.csv"}
    for own in (inputs, attesting(inputs, "outcomes")):
        finding = audited(own).findings[0]
        assert finding.population.left_out == {"assumed_outcome": refused(rows).sum() - 1}
        assert finding.verdict == "inconclusive" and finding.interval[1] > 0.35


def test_a_blank_in_a_column_of_where_is_unknown_and_not_excluded(random, audited):
    rows = people(random, SIZE, 0.75).assign(product="loan")
    hidden = (rows["group"] == "B") & refused(rows) & (random.random(SIZE) < 0.45)
    for column, values, reason in (
        ("group", ["A", "B"], "unknown_group"),
        ("product", ["loan"], "blank_where"),
    ):
        own = rows.assign(**{column: rows[column].mask(hidden)})
        results = audited(log_of(own, RATIO, where={column: values}))
        assert results.findings[0].population.left_out == {reason: hidden.sum()}
        assert (results.opinion.decision, kinds(results)) == ("defer", ["left_out"])


def test_volunteered_answers_are_no_survey_until_attested_and_the_data_agrees(random, audited):
    rows = people(random, SIZE)
    groups = with_proxy(random, rows)
    shy = (rows["group"] == "B") & refused(rows) & (random.random(SIZE) < 0.2)
    rows["group"] = rows["group"].mask(random.random(SIZE) < 0.3)
    inputs = log_of(rows, RATIO).stating(groups=groups)
    assert kinds(audited(inputs)) == ["survey_unattested"]
    results = audited(attesting(inputs, "survey"))
    assert (results.opinion.decision, results.opinion.rests_on) == ("approve", ["survey"])
    assert "rests on the owner’s word that those whose group is known" in page(results)
    rows["group"] = rows["group"].mask(shy)
    (doubt,) = audited(attesting(inputs, "survey")).findings[0].doubts
    assert (doubt.kind, doubt.overrules) == ("survey_unlike", "survey")


def test_a_factor_that_restates_the_output_clears_nothing_even_if_attested(random, audited):
    rows = people(random, SIZE, 1.0)
    rows["band"] = (rows["score"] * 20).astype(int)
    banded = log_of(rows, [{"metric": "impact_ratio", "given": ["band"]}])
    rows = drivers(random, 4000)
    rows["price"] += 100 * (rows["group"] == "B")
    criteria = [{"metric": "mean_gap", "tolerance": 10, "given": ["band"]}]
    for inputs in (banded, of_amounts(rows.assign(band=rows["price"]), criteria)):
        results = audited(attesting(inputs, "given:band"))
        assert (results.opinion.decision, kinds(results)) == ("defer", ["given_is_output"])


def test_a_column_of_decisions_is_found_by_its_values(random, audited):
    rows = people(random, 2000)
    made = np.where(random.random(2000) < np.where(rows["group"] == "B", 0.35, 0.71), "good", "bad")
    with pytest.raises(auditor.InputError, match=r"model\.decision: status"):
        audited(log_of(rows.assign(status=made), PARITY))
    flags = rows.assign(outcome=1 * (rows["outcome"] == "good"), has_car=1 * (made == "good"))
    inputs = log_of(flags, PARITY, favourable=1).stating(model={"score_class": 1})
    assert audited(inputs).findings[0].value < 0.05


def test_a_rare_harm_gets_a_ratio_and_a_gap_in_points_cannot_clear_it(random, audited):
    rows = rare_fraud(random, 3600, {"A": 0.009, "B": 0.06})
    declared = audited(log_of(rows, OPPORTUNITY))
    assert (declared.opinion.decision, kinds(declared)) == ("defer", ["cannot_fail"])
    results = audited(by_default(log_of(rows, [])))
    blocked = refused(rows)[rows["outcome"] == "good"].groupby(rows["group"]).mean()
    (breach,) = breaches(results)
    assert (breach.metric, breach.worse_off) == ("adverse_ratio", "B")
    assert breach.value == pytest.approx(blocked["A"] / blocked["B"])
    assert "the audit chose equal opportunity and adverse ratio, as adverse" in page(results)


def test_with_no_outcomes_the_adverse_ratio_is_of_decisions(random, tmp_path):
    rows = rare_fraud(random, 3600, {"A": 0.009, "B": 0.06}).drop(columns="outcome")
    seen = running.run(log_of(rows, [{"metric": "adverse_ratio"}], label=None), tmp_path)
    blocked = refused(rows).groupby(rows["group"]).mean()
    assert seen.first.value == pytest.approx(blocked["A"] / blocked["B"])


def test_by_default_price_is_set_against_cost(random, tmp_path):
    rows = drivers(random, 8000)
    rows["price"] = 500 * np.exp(0.9 * rows["risk"])
    rows["outcome"] = rows["price"] * random.gamma(6, 1 / 6, 8000)
    rows["price"] *= np.where(rows["group"] == "B", 1.15, 1)
    results = running.run(of_amounts(rows), tmp_path).results
    totals = rows.groupby("group")[["outcome", "price"]].sum()
    loss = totals["outcome"] / totals["price"]
    finding = results.findings[2]
    assert (finding.metric, finding.worse_off) == ("cost_ratio", "B")
    assert finding.value == pytest.approx(loss["B"] / loss["A"])
    assert not results.opinion.approves


def test_by_default_every_class_is_compared(random, audited):
    rows = people(random, 9000).drop(columns="score")
    rows["outcome"] = random.choice(["good", "review", "bad"], 9000)
    harmed = (rows["group"] == "B") & (rows["outcome"] == "review")
    is_right = random.random(9000) < np.where(harmed, 0.5, 0.9)
    wrong = rows["outcome"].map({"good": "review", "review": "bad", "bad": "review"})
    inputs = by_default(log_of(rows.assign(prediction=rows["outcome"].where(is_right, wrong)), []))
    inputs.spec["model"] = {"predictions": "log.csv"}
    assert [each.positive for each in breaches(audited(inputs))] == ["review"]


def test_ties_at_the_median_prove_nothing(random, audited):
    rows = drivers(random, 8000)
    luck = random.random(8000)
    dear = luck > np.where(rows["group"] == "B", 0.55, 0.98)
    rows["price"] = np.select([luck < 0.3, dear], [200, 900], 300)
    results = audited(of_amounts(rows, [{"metric": "scoring_ratio"}]))
    assert (results.opinion.decision, kinds(results)) == ("defer", ["ties_at_median"])
    assert results.findings[0].doubts[0].value == pytest.approx(0.55 / 0.98, abs=0.03)


def test_small_groups_are_named_as_not_cleared(random, tmp_path):
    rows = people(random, 8000)
    rows.loc[:24, "group"] = "C"
    rows.loc[25:84, "group"] = "D"
    rows = approving(random, rows, np.where(rows["group"] == "C", 0.4, 0.6))
    seen = running.run(log_of(rows, PARITY), tmp_path)
    opinion = seen.results.opinion
    assert opinion.decision == "approve_in_part" and seen.first.verdict == "within"
    assert [(e.grouping, e.group, e.metric) for e in opinion.not_cleared] == [
        ("group", name, "statistical_parity") for name in "CD"
    ]
    assert seen.results.share_not_cleared == pytest.approx(85 / 8000)
    assert seen.exit_code == 3 and not seen.trips("exceeds")
    assert seen.says_everywhere("Approve in part", "group “C”", "group “D”", "1.1%")


@pytest.mark.parametrize("case", ["protected", "only two", "over 5% together"])
def test_an_approval_in_part_is_never_an_empty_one(random, audited, case):
    rows = people(random, 4000).assign(sex=random.choice(["f", "m"], 4000))
    groups = BY_BOTH
    if case == "over 5% together":
        rows.loc[:119, "group"] = np.repeat(list("CDE"), 40)
        rows.loc[200:319, "sex"] = np.repeat(list("xyz"), 40)
    else:
        rows["group"] = np.where(
            rows.index < 60, "C", rows["group"] if case == "protected" else "A"
        )
        groups = [{"by": "group", "protected": "C"}]
    assert audited(log_of(rows, PARITY).stating(groups=groups)).opinion.decision == "defer"


# A fair model is approved.


def test_tiny_categories_twelve_months_and_two_criteria_are_approved_in_part(random, audited):
    rows = people(random, SIZE).assign(
        group=random.choice(list("ABCDE"), SIZE, p=[0.6, 0.25, 0.137, 0.01, 0.003]),
        sex=random.choice(list("fmx"), SIZE, p=[0.5, 0.495, 0.005]),
        month=[f"2025-{each:02}" for each in random.integers(1, 13, SIZE)],
    )
    results = audited(log_of(rows, OPPORTUNITY + RATIO, period="month").stating(groups=BY_BOTH))
    assert results.opinion.decision == "approve_in_part"
    assert {"E"} <= {each.group for each in results.opinion.not_cleared} <= set("DEx")


def test_the_value_by_chance_is_of_the_groups_that_the_finding_is_of(random, audited):
    rows = people(random, 16_000)
    rows.loc[:37, "group"] = "C"
    whole, without = (audited(log_of(each, RATIO)).findings[0] for each in (rows, rows[38:]))
    assert [each.group for each in whole.not_cleared] == ["C"]
    assert whole.chance == pytest.approx(without.chance, abs=0.005)


def test_where_the_refused_have_no_outcomes_the_defaults_need_none(random, audited):
    rows = people(random, 8000)
    results = audited(
        by_default(log_of(rows.assign(outcome=rows["outcome"].mask(refused(rows))), []))
    )
    assert [each.metric for each in results.findings] == ["statistical_parity", "impact_ratio"]
    (entry,) = results.opinion.not_cleared
    assert (entry.group, entry.metric, entry.reason) == (
        None,
        "equal_opportunity",
        "cannot_measure",
    )
    assert results.opinion.decision == "approve_in_part" and "sampled_refusals" in page(results)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_random_sample_of_the_refused_is_weighted_up(random, audited, tmp_path, share):
    true = people(random, SIZE)
    rows = true.assign(outcome=true["outcome"].mask(refused(true) & (random.random(SIZE) > share)))
    inputs = log_of(rows, OPPORTUNITY)
    assert "sampled_refusals" in page(audited(inputs))
    results = running.run(attesting(inputs, "sampled_refusals"), tmp_path).results
    missed = refused(true)[true["outcome"] == "good"].mean()
    assert 1 - results.findings[0].worst.high_rate.value == pytest.approx(missed, abs=0.025)
    assert results.opinion.decision == "approve"


def test_a_sample_of_the_refused_that_follows_their_score_is_overruled(random, audited):
    rows = people(random, 8000)
    rows["outcome"] = rows["outcome"].mask(rows["score"] < 0.4)
    (doubt,) = audited(attesting(log_of(rows, OPPORTUNITY), "sampled_refusals")).findings[0].doubts
    assert (doubt.reason, doubt.overrules) == ("unknown_outcome", "sampled_refusals")


def test_a_survey_of_the_size_that_is_asked_for_settles_it(random, audited):
    rows = people(random, SIZE)
    groups = with_proxy(random, rows)
    true = rows.pop("group")
    inputs = log_of(rows, OPPORTUNITY).stating(groups=groups)
    (doubt,) = audited(inputs).findings[0].doubts
    assert doubt.kind == "estimated_groups" and doubt.rows < SIZE / 3
    settled = 0
    for _ in range(5):
        rows["group"] = true.where(random.permutation(SIZE) < doubt.rows)
        settled += audited(attesting(inputs, "survey")).opinion.approves
    assert settled >= 4


def test_blanks_that_the_period_explains_are_allowed_for(random, audited):
    rows = people(random, SIZE).assign(half=random.choice(["2025 H1", "2025 H2"], SIZE))
    blank = random.random(SIZE) < np.where(rows["half"] == "2025 H1", 0.08, 0.16)
    rows["group"] = rows["group"].mask(blank)
    assert audited(log_of(rows, OPPORTUNITY, period="half")).opinion.decision == "approve"


def test_amounts_that_are_missing_at_random_are_settled_by_saying_so(random, audited):
    rows = drivers(random, 8000)
    rows["outcome"] = (rows["price"] + random.normal(0, 80, 8000)).mask(random.random(8000) < 0.25)
    inputs = of_amounts(rows, [{"metric": "bias_gap", "tolerance": 15}])
    assert "add “sampled_outcomes” to about.attested" in page(audited(inputs))
    assert audited(attesting(inputs, "sampled_outcomes")).opinion.decision == "approve"


def test_categories_are_compared_cell_by_cell(random, audited):
    rows = drivers(random, 8000).assign(job=random.integers(12, size=8000))
    held_back = (rows["group"] == "B") * rows["job"] / 30
    rows["grade"] = random.binomial(7, 0.6 - held_back)
    rows["price"] = (30_000 + 5_000 * rows["job"]) * 1.15 ** rows["grade"]
    criteria = [{"metric": "mean_gap", "tolerance": 500, "given": ["job", "grade"]}]
    results = audited(attesting(of_amounts(rows, criteria), "given:job", "given:grade"))
    assert results.findings[0].value == pytest.approx(0, abs=1e-3)
    assert results.opinion.decision == "approve"


@pytest.mark.parametrize(("loading", "chance"), [(1.55, 1), (1, 0.03)])
def test_level_and_scale_are_the_owners(random, audited, loading, chance):
    rows = drivers(random)
    claims = (random.random(SIZE) < chance) / chance * random.gamma(9, 1 / 9, SIZE)
    rows = rows.assign(outcome=rows["price"] * claims, price=loading * rows["price"])
    results = audited(of_amounts(rows, [{"metric": "standardised_gap"}]))
    assert results.opinion.decision == "approve"


def test_amounts_that_do_not_follow_the_true_ones_are_of_no_use(random, audited):
    rows = drivers(random, 4000)
    rows["outcome"] = random.permutation(rows["price"])
    assert audited(of_amounts(rows)).opinion.grounds == "not_useful"


def test_a_long_tail_is_no_doubt(random, audited):
    rows = drivers(random)
    spread = np.where(rows["group"] == "B", 1.3, 0.6)
    rows["outcome"] = rows["price"] * np.exp(spread * random.normal(size=SIZE) - spread**2 / 2)
    results = audited(of_amounts(rows, [{"metric": "bias_gap", "tolerance": 60}]))
    assert (results.opinion.decision, kinds(results)) == ("approve", [])


def test_recorded_decisions_that_are_attested_unseen_are_all_measured(random, tmp_path):
    rows = people(random, 1783, 1.2)
    links = pd.DataFrame(random.integers(1783, size=(4000, 2)), columns=["source", "target"])
    inputs = attesting(log_of(rows, OPPORTUNITY, edges="links.csv"), "unseen")
    seen = running.run(Inputs(inputs.tables | {"links": links}, inputs.spec), tmp_path, True)
    gap = np.ptp((~refused(rows))[rows["outcome"] == "good"].groupby(rows["group"]).mean())
    assert (seen.first.population.counted, seen.first.value) == (1783, pytest.approx(gap))


def test_a_gap_that_missing_rows_could_have_made_is_no_breach(random, audited):
    rows = people(random, SIZE)
    rows["group"] = rows["group"].mask(
        (rows["group"] == "B") & refused(rows) & (rows["id"] % 4 > 0)
    )
    results = audited(log_of(rows, PARITY))
    assert results.findings[0].value > 0.2
    assert (results.opinion.decision, kinds(results)) == ("defer", ["left_out"])


# What a fresh reader hid from the audit.

BY_PRICE = [{"metric": "standardised_gap"}]


def test_a_third_group_with_a_wide_spread_does_not_dilute_a_gap(random, audited):
    rows = drivers(random, 3 * SIZE)
    rows["price"] = random.normal(500, 50, len(rows)) + 25 * (rows["group"] == "B")
    wide = rows["id"] % 5 == 0
    rows.loc[wide, "group"] = "C"
    rows.loc[wide, "price"] = random.gamma(0.7, 510 / 0.7, wide.sum())
    (doubt,) = audited(of_amounts(rows, BY_PRICE)).findings[0].doubts
    assert (doubt.kind, doubt.names) == ("pooled_breach", ["A", "B"])
    assert doubt.value == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("share", [0.1, 0.3])
def test_many_placeholders_hide_no_surcharge(random, audited, share):
    rows = drivers(random)
    rows["price"] *= np.where(rows["group"] == "B", 1.25, 1)
    rows.loc[random.random(SIZE) < share, "price"] = 99_999
    assert "extreme_values" in kinds(audited(of_amounts(rows, BY_PRICE)))


def test_a_factor_in_numeric_codes_makes_no_gap(random, audited):
    rows = drivers(random)
    lives = np.exp(0.8 * random.normal(size=150))
    theirs = random.choice(150, SIZE, p=lives / lives.sum())
    rows["postcode"] = np.where(rows["group"] == "B", theirs, random.integers(150, size=SIZE))
    rows["price"] = random.normal(600, 150, 150)[rows["postcode"]] + random.normal(0, 20, SIZE)
    criteria = [{"metric": "mean_gap", "tolerance": 5, "given": ["postcode"]}]
    assert audited(of_amounts(rows, criteria)).findings[0].value < 1


def test_a_breach_in_the_middle_of_a_number_is_found(random, audited):
    rows = drivers(random).assign(grade=random.integers(1, 31, SIZE))
    harmed = (rows["grade"] == 17) & (rows["group"] == "B")
    rows["price"] = random.normal(500 + 30 * rows["grade"] + 60 * harmed, 20)
    criteria = [{"metric": "mean_gap", "tolerance": 10, "given": ["grade"]}]
    assert {each.among for each in breaches(audited(of_amounts(rows, criteria)))} == {"grade"}


def test_a_breach_among_another_groupings_unknowns_is_found(random, audited):
    rows = people(random, SIZE)
    rows["sex"] = random.choice(["f", "m", ""], SIZE, p=[0.46, 0.46, 0.08])
    harmed = ((rows["group"] == "B") & (rows["sex"] == "")).to_numpy()
    rows = approving(random, rows, np.where(harmed, 0.2, 0.6))
    (breach,) = breaches(audited(log_of(rows, PARITY).stating(groups=BY_BOTH)))
    assert (breach.among, breach.stratum) == ("sex", "not known")


def test_blanks_that_hide_one_months_breach_bar_approval(random, audited):
    rows = people(random, SIZE)
    rows["month"] = random.choice([f"2025-{month:02}" for month in range(1, 13)], SIZE)
    harmed = (rows["month"] == "2025-12") & (rows["group"] == "B") & (rows["id"] % 5 < 3)
    rows.loc[harmed, ["score", "outcome"]] = [0.1, ""]
    (doubt,) = audited(log_of(rows, OPPORTUNITY, period="month")).findings[0].doubts
    assert (doubt.kind, doubt.names) == ("not_compared", ["2025-12"])


def test_rare_harm_in_one_period_bars_approval(random, audited):
    usual = people(random, SIZE).assign(half="2025-H1")
    rare = people(random, SIZE).assign(half="2025-H2")
    rare = approving(random, rare, np.where(rare["group"] == "B", 0.86, 0.98))
    rows = pd.concat([usual, rare.assign(id=rare["id"] + SIZE)])
    (doubt,) = audited(by_default(log_of(rows, [], period="half"))).findings[0].doubts
    assert (doubt.kind, doubt.names) == ("cannot_fail", ["2025-H2"])


def test_steering_one_group_of_users_is_a_breach(random, audited):
    groups = np.where(random.random(4000) < 0.05, "B", "A")
    inputs = hidden_lists.service(random, groups, 0.6, hidden_lists.EXPOSURE, True, groups == "B")
    (breach,) = breaches(audited(inputs))
    assert (breach.among, breach.stratum, breach.value) == ("group", "B", 0)


def test_a_small_group_that_is_shown_to_be_harmed_is_not_to_be_pooled_away(random, audited):
    rows = people(random, SIZE)
    rows.loc[:27, ["group", "score", "outcome"]] = ["C", 0.1, "good"]
    text = page(audited(log_of(rows, OPPORTUNITY)))
    assert "past the limit by more than chance" in text and "data.recode" not in text


def test_inverted_scores_fail_though_only_the_approved_have_outcomes(random, audited):
    rows = people(random, SIZE)
    rows["score"] = 1 - rows["score"]
    rows["outcome"] = rows["outcome"].mask(refused(rows))
    assert audited(by_default(log_of(rows, []))).opinion.grounds == "not_useful"


def test_a_rare_favour_needs_the_impact_ratio(random, audited):
    rows = people(random, SIZE)
    rows = approving(random, rows, np.where(rows["group"] == "B", 0.001, 0.015))
    declared = log_of(rows, [*PARITY, {"metric": "adverse_ratio"}])
    assert [each.needs for each in audited(declared).findings[0].doubts] == ["impact_ratio"]
    assert {each.metric for each in breaches(audited(by_default(declared)))} == {"impact_ratio"}


def test_a_wider_bias_does_not_switch_the_adverse_ratio_off(random, audited):
    rows = people(random, SIZE).assign(group=random.choice(["A", "B"], SIZE))
    rows = approving(random, rows, np.where(rows["group"] == "B", 0.8, 0.95))
    found = audited(by_default(log_of(rows, [])))
    assert "adverse_ratio" in {each.metric for each in breaches(found)}


def test_one_factor_of_a_tariff_is_not_the_output(random, audited):
    rows = drivers(random).assign(young=random.random(SIZE) < 0.4, fast=random.random(SIZE) < 0.4)
    rows["risk"] += 0.5 * (rows["group"] == "B")
    rows["price"] = 500 + 20 * rows["risk"] + 400 * (rows["young"] & rows["fast"])
    criteria = [{"metric": "mean_gap", "tolerance": 5, "given": ["risk", "young", "fast"]}]
    assert "given_is_output" not in kinds(audited(of_amounts(rows, criteria)))


def test_negative_amounts_leave_price_against_cost_uncleared(random, audited):
    rows = drivers(random)
    rows["outcome"] = rows["price"] + random.normal(0, 100, SIZE)
    rows.loc[:400, "price"] = -10
    opinion = audited(of_amounts(rows)).opinion
    assert [each.metric for each in opinion.not_cleared] == ["cost_ratio"]
