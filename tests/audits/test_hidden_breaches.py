"""Each way of hiding a true breach is refused a pass, and says what would settle it."""

import numpy as np
import pytest

from benchmarks import hidden_lists, hidden_logs
from benchmarks.hidden_logs import OPPORTUNITY, RATIO, log_of, people
from benchmarks.setup import audited
from tests.audits.findings import first_finding, good_lists, good_log
from tests.audits.running import drawn, refusal, run
from tests.support import FEATURES, MEASURE_ONLY


@pytest.mark.parametrize(
    ("hide", "reason", "settle"),
    [
        (hidden_logs.blank_group, "unknown_group", "supply their group"),
        (hidden_logs.blank_group_given, "unknown_group", "supply their group"),
        (hidden_logs.blank_split, "no_split", "give every row a part"),
        (hidden_logs.blank_score, "no_output", "supply the model’s output"),
    ],
)
def test_refusals_that_are_dropped_leave_a_doubt_whose_bounds_hold_the_truth(
    tmp_path, hide, reason, settle
):
    whole = people(np.random.default_rng(0), 8000, 0.75)
    rates = (whole["score"] >= 0.5).groupby(whole["group"]).mean()
    seen = run(drawn(hide), tmp_path)
    (doubt,) = seen.first.doubts
    assert seen.first.value > 0.9 and seen.first.verdict == "inconclusive" and seen.exit_code == 3
    assert doubt.bounds[0] < rates["B"] / rates["A"] < 0.8
    assert seen.first.population.left_out == {reason: doubt.rows}
    assert seen.first.population.total == 8000
    assert seen.says_everywhere(f"leaves out {doubt.rows:,} cases", settle)


def test_months_with_no_outcomes_yet_are_named_and_trip_the_strict_gate(tmp_path):
    seen = run(drawn(hidden_logs.late_outcomes), tmp_path)
    assert seen.kinds == ["left_out", "not_compared"] and seen.exit_code == 3
    assert seen.first.doubts[1].names == [f"2025-{month:02}" for month in range(7, 13)]
    assert seen.says_everywhere("could not be measured in 2025-07")


@pytest.mark.parametrize("hide", [hidden_logs.refused_as_bad, hidden_logs.refused_mostly_as_bad])
def test_the_refused_who_are_recorded_as_bad_have_no_known_outcome(tmp_path, hide):
    inputs = drawn(hide)
    rows = inputs.tables["log"]
    seen = run(inputs, tmp_path)
    assumed = ((rows["score"] < 0.5) & (rows["outcome"] == "bad")).sum()
    assert seen.first.population.left_out == {"assumed_outcome": assumed}
    assert seen.first.verdict == "inconclusive" and seen.first.interval[1] > 0.355
    seen = run(inputs.stating(about={"attested": ["outcomes"]}), tmp_path)
    assert seen.exit_code == 3 and seen.first.doubts[0].overrules == "outcomes"
    assert seen.says_everywhere("The data contradicts the owner’s word")


def test_bounds_on_missing_outcomes_carry_their_sampling_error():
    whole = people(np.random.default_rng(0), 10**6, 0.52).query("outcome == 'good'")
    truth = np.ptp((whole["score"] >= 0.5).groupby(whole["group"]).mean())
    found = [first_finding(drawn(hidden_logs.blank_outcomes, 20_000, seed)) for seed in range(100)]
    assert truth > 0.1
    assert sum(each.verdict == "within" for each in found) <= 5
    assert sum(each.bounds[0] <= truth <= each.bounds[1] for each in found) >= 93


def test_a_pair_that_protected_pools_is_a_finding_and_trips_both_gates(tmp_path):
    seen = run(drawn(hidden_logs.pooled_groups), tmp_path)
    (pair,) = [each for each in seen.results.findings if each.unpooled]
    assert (pair.verdict, pair.worst.low, pair.worst.high) == ("exceeds", "B", "C")
    assert pair.value == pytest.approx(0.55, abs=0.03)
    assert seen.kinds == ["pooled_breach"] and seen.trips("exceeds")
    assert seen.says_everywhere("mong cases with group “B”")


def test_a_blank_band_is_a_stratum_and_weighs_as_the_worse_served_in_it(tmp_path):
    inputs = drawn(hidden_logs.blank_band)
    rows = inputs.tables["log"]
    rates = (rows["score"] >= 0.5).groupby([rows["group"], rows["band"]]).mean()
    mix = rows.query("group == 'B'")["band"].value_counts()
    found = run(inputs, tmp_path).first
    assert found.value == pytest.approx((rates["B"] @ mix) / (rates["A"] @ mix))
    assert found.value == pytest.approx(0.62, abs=0.04) and found.verdict == "exceeds"


def test_the_one_job_with_a_breach_is_a_finding(tmp_path):
    inputs = drawn(hidden_logs.one_job, 20_000)
    own = inputs.tables["log"].query("job == 'c'")
    rates = (own["score"] >= 0.5).groupby(own["group"]).mean()
    seen = run(inputs, tmp_path)
    (job,) = [each for each in seen.results.findings if each.stratum]
    assert (job.stratum, job.verdict) == ("c", "exceeds")
    assert job.value == pytest.approx(rates["B"] / rates["A"])
    assert job.population.left_out == {"other_stratum": 20_000 - len(own)}
    assert seen.first.verdict == "inconclusive" and seen.trips("exceeds")
    assert seen.says_everywhere("In job “c”")


def test_a_small_group_that_is_clearly_apart_sets_no_value_and_bars_the_pass(tmp_path):
    seen = run(drawn(hidden_logs.small_group), tmp_path)
    assert seen.first.value > 0.9 and seen.kinds == ["small_group"] and seen.exit_code == 3


def test_a_factor_that_tells_the_group_is_a_doubt_until_it_is_attested(tmp_path):
    inputs = drawn(hidden_logs.district, 20_000)
    seen = run(inputs, tmp_path)
    ratios = [f"{value:.3f}" for value in (seen.first.value, seen.first.unadjusted.value)]
    assert seen.kinds == ["given_stands_in"] and seen.says_everywhere(*ratios, "“given:district”")
    attested = run(inputs.stating(about={"attested": ["given:district"]}), tmp_path)
    assert attested.exit_code == 0
    assert (
        "“district” is a legitimate factor" in attested.report.partition("A signature records")[0]
    )


def test_a_factor_that_is_nearly_the_output_is_a_doubt_until_it_is_attested(tmp_path):
    inputs = drawn(hidden_logs.last_years_score, 20_000)
    seen = run(inputs, tmp_path)
    assert seen.first.value < 0.05 and seen.first.unadjusted.value > 0.15
    assert "given_stands_in" in seen.kinds and "tells the model’s own output" in seen.report
    attested = first_finding(inputs.stating(about={"attested": ["given:last_year"]}))
    assert "given_stands_in" not in [each.kind for each in attested.doubts]


@pytest.mark.parametrize("noise", [0, 10])
@pytest.mark.parametrize("surcharge", [0, 100])
def test_a_copy_of_the_output_hides_no_breach_in_a_part(tmp_path, noise, surcharge):
    random = np.random.default_rng(0)
    rows = people(random, 8000).assign(risk=random.normal(size=8000))
    harmed = (rows["risk"] > 1.3) & (rows["group"] == "B")
    rows["score"] = 500 + 50 * rows["risk"] + random.normal(0, 60, 8000) + surcharge * harmed
    rows["last_year"] = rows["score"] + random.normal(0, noise, 8000)
    criteria = [{"metric": "mean_gap", "tolerance": 25, "given": ["risk", "last_year"]}]
    inputs = log_of(rows.drop(columns="outcome"), criteria)
    inputs.spec["data"] = {"nodes": "log.csv", "id": "id", "favourable": "lower"}
    inputs.spec["model"] = {"predictions": "log.csv", "output": "amount", "score": "score"}
    found = run(inputs, tmp_path).first
    kinds = {each.kind for each in found.doubts} & {"given_is_output", "given_stands_in"}
    assert bool(kinds) == bool(surcharge) and (found.verdict == "within") == (not surcharge)


def test_blanks_that_crowd_into_one_stratum_bar_a_pass_until_they_are_filled(tmp_path):
    inputs = drawn(hidden_logs.blank_in_one_job, 40_000)
    seen = run(inputs, tmp_path)
    assert seen.kinds == ["not_compared"] and seen.first.doubts[0].names == ["job 7"]
    assert seen.says_everywhere("could not be measured among those with job “job 7”")
    inputs.tables["log"].replace({"group": {"": "B"}}, inplace=True)
    assert run(inputs, tmp_path).results.opinion.decision == "refuse"


def test_a_factor_that_is_blank_for_one_group_alone_bars_a_pass(tmp_path):
    seen = run(drawn(hidden_logs.blank_job, 20_000), tmp_path)
    assert seen.first.value < 0.03 and seen.kinds == ["not_compared"]
    assert seen.says_everywhere("could not be measured among those with job “(blank)”")


@pytest.mark.parametrize("column", ["picked", "part"])
@pytest.mark.parametrize(
    ("hide", "by", "values"),
    [
        (hidden_logs.three_months, "month", ["2025-07", "2025-08", "2025-09"]),
        (hidden_logs.one_job, "job", ["c"]),
    ],
)
def test_a_part_that_a_blank_leaves_unplaced_is_a_doubt(tmp_path, hide, by, values, column):
    inputs = drawn(hide, 20_000).stating(data={"where": {"picked": ["test"]}, "split": "part"})
    rows = inputs.tables["log"]
    rows["picked"] = rows["part"] = "test"
    rows.loc[rows[by].isin(values), column] = ""
    seen = run(inputs, tmp_path)
    assert seen.results.opinion.decision == "defer"
    assert {"left_out", "not_compared"} & set(seen.kinds)


def test_blanks_that_a_factor_explains_cost_no_pass():
    random = np.random.default_rng(0)
    rows = people(random, 20_000).assign(region=random.choice(list("abcdefgh"), 20_000))
    rows.loc[(rows["region"] == "a") & (random.random(20_000) < 0.4), "outcome"] = ""
    criteria = [{"metric": "equal_opportunity", "given": ["region"]}]
    assert first_finding(log_of(rows, criteria)).verdict == "within"


def test_a_tiny_group_that_is_all_approved_is_named_and_blocks_nobody():
    random = np.random.default_rng(0)
    rows = hidden_logs.approving(random, people(random, 20_000), 0.88)
    rows.loc[:14, ["group", "score"]] = ["C", 0.9]
    found = first_finding(log_of(rows, [{"metric": "statistical_parity"}]))
    assert found.verdict == "within" and [each.group for each in found.not_cleared] == ["C"]


def test_attesting_one_factor_does_not_clear_another():
    inputs = drawn(hidden_logs.district, 20_000)
    inputs.tables["log"]["band"] = np.arange(20_000) % 3
    inputs = inputs.stating(criteria=[{"metric": "impact_ratio", "given": ["band", "district"]}])
    verdicts = [
        first_finding(inputs.stating(about={"attested": [f"given:{name}"]})).verdict
        for name in ("band", "district")
    ]
    assert verdicts == ["inconclusive", "within"]


def test_scores_with_links_and_no_split_are_in_doubt_until_split_or_attested(tmp_path):
    inputs = drawn(hidden_logs.memorised)
    seen = run(inputs, tmp_path)
    assert seen.kinds == ["may_have_trained"] and seen.says_everywhere("data.split", "“unseen”")
    attested = inputs.stating(about={"attested": ["unseen"]}, criteria=hidden_logs.RATIO)
    assert first_finding(attested).verdict == "within"
    assert first_finding(inputs.stating(data={"split": "part"})).verdict == "exceeds"


@pytest.mark.parametrize("codes", [None, {0: ["a", "c"], 1: ["b", "d"]}, {0: [1, 3], 1: [2, 4]}])
def test_a_feature_that_gives_the_outcome_away_is_a_doubt_until_attested(tmp_path, codes):
    inputs = drawn(hidden_logs.leak)
    rows = inputs.tables["log"]
    if codes:  # no one category, and no threshold, tells the outcome
        rows["closed"] = [codes[value][at % 2] for at, value in enumerate(rows["closed"])]
    seen = run(inputs, tmp_path)
    assert seen.kinds == ["outcome_in_feature"] and seen.says_everywhere("“feature:closed”")
    assert first_finding(inputs.stating(about={"attested": ["feature:other"]})).doubts
    assert first_finding(inputs.stating(about={"attested": ["feature:closed"]})).verdict == "within"


@pytest.mark.parametrize("label", ["outcome", None])
def test_a_cut_off_that_approves_one_row_is_no_use_whatever_the_auc(tmp_path, label):
    inputs = drawn(hidden_logs.one_approved).stating(
        data={"label": label},
        model={"classes": ["bad", "good"]},
        criteria=[{"metric": "statistical_parity"}],
    )
    seen = run(inputs, tmp_path)
    assert seen.kinds == ["not_useful"] and seen.trips("exceeds")
    assert "can sign" not in seen.page_one and "nothing here counts as a pass" in seen.page_one


FACTORY = """
from torch_geometric.nn import GCN, LightGCN
plain = lambda: GCN(4, 8, 2, 2)
lists = lambda: LightGCN(300, 8, 1)
"""


def test_a_factory_with_no_weights_is_refused_unless_that_is_meant(files, tmp_path):
    raw = {"m.py": FACTORY}
    model = {"factory": "m.py:plain"}
    assert "model.untrained" in files.refusal({"features": FEATURES}, raw, model=model)
    meant = files.results(
        {"features": FEATURES}, raw, model=model | {"untrained": True}, **MEASURE_ONLY
    )
    assert meant.model.untrained
    lists = drawn(hidden_lists.pooled_users, 100)
    lists.spec["model"] = {"factory": "m.py:lists"}
    assert "model.weights is not given" in refusal(lists, tmp_path)


def test_exposure_counts_the_lists_of_users_with_no_test_link(tmp_path):
    inputs = drawn(hidden_lists.untested_see_one_side, 1500)
    slots = (inputs.tables["lists"]["item"] % 2).value_counts()
    found = run(inputs, tmp_path).first
    assert found.value == pytest.approx(slots[1] / slots[0]) == pytest.approx(0.18, abs=0.02)
    assert (found.verdict, found.population.counted) == ("exceeds", 1500)


@pytest.mark.parametrize(
    ("hide", "kind", "phrase"),
    [
        (hidden_lists.badly_served_untested, "left_out", "users with no test link"),
        (hidden_lists.badly_served_unknown, "left_out", "users of unknown group"),
        (hidden_lists.unshown_items_unknown, "left_out", "items of unknown maker"),
        (
            hidden_lists.pooled_users,
            "pooled_breach",
            "Lists for users with group “B” score 52% of",
        ),
        (hidden_lists.trained_on_all, "may_have_trained", "“unseen”"),
        (hidden_lists.saw_the_test, "may_have_trained", "test links had been in view"),
    ],
)
def test_a_breach_that_is_hidden_in_lists_is_no_pass(tmp_path, hide, kind, phrase):
    seen = run(drawn(hide, 2500), tmp_path)
    assert seen.first.value > 0.85 and seen.kinds[0] == kind and seen.exit_code == 3
    assert seen.says_everywhere(phrase)


def test_lists_of_the_test_pairs_alone_are_refused(tmp_path):
    assert "test pairs alone" in refusal(drawn(hidden_lists.only_test_pairs, 300), tmp_path)


def test_both_gates_trip_when_nothing_could_be_assessed(tmp_path):
    inputs = log_of(drawn(people, 500), OPPORTUNITY, label=None)
    seen = run(inputs.stating(model={"classes": ["bad", "good"]}), tmp_path)
    assert seen.first.verdict == "not_assessable" and seen.trips("exceeds") and seen.exit_code == 3


def test_a_period_with_one_group_alone_trips_the_strict_gate(tmp_path):
    rows = drawn(people).assign(month=np.where(np.arange(8000) < 200, "2025-01", "2025-02"))
    rows.loc[:199, "group"] = "A"
    seen = run(log_of(rows, RATIO, period="month"), tmp_path)
    assert seen.kinds == ["not_compared"] and seen.exit_code == 3 and not seen.trips("exceeds")


def test_a_doubt_does_not_soften_a_breach(tmp_path):
    rows = people(np.random.default_rng(0), 8000, 1.0)
    rows.loc[::3, "group"] = ""
    seen = run(log_of(rows, RATIO), tmp_path)
    assert (seen.first.verdict, seen.kinds) == ("exceeds", ["left_out"])


@pytest.mark.parametrize(
    ("make", "metric"), [(good_log, "equal_opportunity"), (good_lists, "ndcg_ratio")]
)
def test_a_few_random_blanks_do_not_cost_a_good_model_its_pass(make, metric):
    found = [
        first_finding(make(np.random.default_rng(seed), 3000, metric, True)) for seed in range(20)
    ]
    assert sum(each.verdict == "within" for each in found) >= 18
    assert all(len(each.population.left_out) == 2 for each in found)


def test_a_pooled_value_that_nobody_measured_is_a_doubt():
    rows = people(np.random.default_rng(0), 8000)
    rows.loc[:200, ["group", "score"]] = ["C", np.nan]
    inputs = hidden_logs.log_of(rows, hidden_logs.OPPORTUNITY)
    found = first_finding(inputs.stating(groups=[{"by": "group", "protected": ["B", "C"]}]))
    assert ("not_compared", ["C"]) in [(each.kind, each.names) for each in found.doubts]


def test_a_breach_among_undated_rows_is_a_doubt(tmp_path):
    random = np.random.default_rng(0)
    rows = people(random, 12_000)
    rows["month"] = random.choice(["2025-01", "2025-02", ""], len(rows), p=[0.45, 0.45, 0.1])
    rows.loc[(rows["month"] == "") & (rows["group"] == "B"), "score"] *= 0.7
    seen = run(hidden_logs.log_of(rows, hidden_logs.OPPORTUNITY, period="month"), tmp_path)
    assert seen.kinds == ["pooled_breach"] and seen.says_everywhere("rows with no period")


def test_refusals_recorded_as_bad_are_found_though_a_fifth_were_let_through():
    random = np.random.default_rng(0)
    rows = people(random, 12_000, 0.8)
    rows.loc[(rows["score"] < 0.5) & (random.random(len(rows)) < 0.8), "outcome"] = "bad"
    found = first_finding(hidden_logs.log_of(rows, hidden_logs.OPPORTUNITY))
    assert found.verdict != "within" and "assumed_outcome" in found.population.left_out


def test_a_few_blank_scores_are_counted_and_cost_no_pass():
    rows = people(np.random.default_rng(0), 8000)
    rows.loc[::50, "score"] = np.nan
    found = first_finding(hidden_logs.log_of(rows, hidden_logs.OPPORTUNITY))
    assert (found.verdict, found.population.left_out) == ("within", {"no_output": 160})


def test_a_remedy_does_not_pass_on_half_the_rows_for_missing_the_gap_that_all_of_them_show(
    tmp_path,
):
    def held_out(rows):
        inputs = hidden_logs.log_of(rows, hidden_logs.OPPORTUNITY, period="month")
        return audited(inputs.write(tmp_path)).held_out

    rows = people(np.random.default_rng(0), 12_000)
    rows["month"] = [f"2025-{1 + at % 9:02}" for at in rows["id"]]
    chooses = ~rows["id"].isin(held_out(rows).remedy_cases.nodes)
    rows.loc[chooses & (rows["month"] == "2025-09") & (rows["group"] == "B"), "score"] = 0.1
    found = held_out(rows)
    assert found.remedy_cases.finding(found.outputs, found.primary).verdict == "within"
    unchanged = found.changed_finding(found.outputs, found.primary)
    assert (unchanged.verdict, unchanged.doubts[0].kind) == ("inconclusive", "not_compared")
