"""The rule that chooses, what rules a candidate out, and when nothing is recommended."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import check_grad

from auditor.measures import MEASURES
from auditor.population.groups import Grouping
from auditor.remedies import search
from auditor.remedies.choice import choose, finalists
from auditor.remedies.judge import Trial, breaks
from auditor.remedies.nodes import offsets
from auditor.remedies.nodes.cutoffs import EVERYBODY, Cutoffs
from auditor.remedies.nodes.judge import ClassJudge
from auditor.remedies.nodes.registry import REMEDIES
from auditor.results.findings import Change
from auditor.spec.schema import Criterion, Spec
from auditor.statistics.correcting import corrected_change
from auditor.tasks.requirement import Requirement
from benchmarks.setup import advice_on, audited
from tests.tasks.logs import log, log_results, log_spec

WOBBLE = np.random.default_rng(0).normal(size=(2, 300))
GROUPS = {"may_use_group": True}


def noisy(value, error=0.0, which=0):
    return np.append(value, value + error * WOBBLE[which])


def trial(merit, size, objection=None, **flags):
    drawn = noisy(merit, 0.01, size % 2)
    return Trial(None, None, drawn, objection, drawn, size, [], **flags)


@pytest.mark.parametrize(
    ("trials", "chosen"),
    [
        ([trial(0.2, 1, "too costly"), trial(0.1, 2)], 1),
        ([trial(0.10, 2), trial(0.09, 1)], 0),
        ([trial(0.20, 3, settles=True), trial(0.12, 2, settles=True), trial(0.05, 1)], 1),
        ([trial(0.20, 2, settles=True), trial(0.05, 1, is_safe=True)], 1),
        ([trial(1.0, 90, tie=0.02), trial(0.99, 10, tie=0.02)], 1),
        ([trial(1.0, 90, tie=0.02), trial(0.5, 10, tie=0.02)], 0),
        ([trial(-0.5, 5), trial(0, 5), trial(0, 0)], 2),
        ([trial(0.2, 1, "too costly")], None),
    ],
)
def test_the_smallest_safe_change_that_settles_all_is_chosen_or_else_the_best(trials, chosen):
    assert choose(trials) == chosen


def test_a_slight_or_outclassed_remedy_is_no_finalist():
    best, near, outclassed, slight = (
        SimpleNamespace(best=trial(merit, 1, is_safe=True, cut=cut))
        for merit, cut in ((0.10, 0.5), (0.06, 0.3), (0.04, 0.3), (0.09, 0.1))
    )
    assert finalists([slight, outclassed, near, best]) == [best, near]
    assert finalists([slight]) == []


def test_a_trifling_safe_gain_does_not_come_before_a_large_one_near_the_budget():
    trifling, large = (
        SimpleNamespace(best=e) for e in (trial(0.01, 1, is_safe=True), trial(0.4, 2))
    )
    assert [each.best for each in finalists([trifling, large])] == [large.best]


@pytest.mark.parametrize(
    ("was", "now", "objection"),
    [
        (0.05, 0.11, "pushes"),
        (0.15, 0.25, "worsens"),
        (0.15, 0.155, None),
        (0.02, 0.095, None),
        (0.02, 0.06, None),
        (0.15, np.nan, "undefined"),
    ],
)
def test_what_a_candidate_may_do_to_another_criterion(was, now, objection):
    requirement = Requirement(
        Grouping(["sex"], np.zeros(1), ["a"]),
        Criterion(metric="equal_opportunity"),
        MEASURES["equal_opportunity"],
    )
    found = breaks(requirement, noisy(was, 0.01), noisy(now, 0.01, 1))
    assert (found and found.kind) == objection


@pytest.mark.parametrize("metric", [name for name in MEASURES if MEASURES[name].reads == "classes"])
def test_the_offsets_gradient_equals_finite_differences(metric, monkeypatch):
    random = np.random.default_rng(0)
    groups = np.eye(2)[random.integers(2, size=80)]
    gaps = [offsets.Gap(kind, [0, 2], groups) for kind in MEASURES[metric].kinds]
    rows = offsets.Rows(
        random.normal(size=(80, 3)), random.dirichlet([1] * 3, 80), random.random(80), groups, gaps
    )
    errors = []
    minimise = offsets.optimize.minimize

    def checked(loss, start, **options):
        errors.append(
            check_grad(lambda x: loss(x)[0], lambda x: loss(x)[1], random.normal(size=6) / 5)
        )
        return minimise(loss, start, **options)

    monkeypatch.setattr(offsets.optimize, "minimize", checked)
    offsets.fit_offsets(rows, 1, lifting=True)
    assert errors[0] < 1e-3


def test_a_model_within_tolerance_gets_no_remedy(tmp_path):
    results = log_results(tmp_path, log(bias=0.1), remedies=GROUPS)
    assert (
        results.recommendation.remedy == "none" and results.recommendation.grounds.kind == "no_need"
    )
    assert results.primary("recommended") is None


def test_chance_gaps_past_a_tight_tolerance_rarely_get_a_remedy(tmp_path):
    keys = {"criteria": [{"metric": "equal_opportunity", "tolerance": 0.005}], "remedies": GROUPS}
    audits = (audited(log_spec(tmp_path, log(600, seed=seed), **keys)) for seed in range(12))
    assert sum(advice_on(each)[0].advice is not None for each in audits) <= 1


def test_an_attribute_is_read_only_where_the_spec_allows_it(tmp_path):
    rows = log(8000, bias=1.2)
    refused = log_results(tmp_path, rows, remedies={"try": ["group_cutoffs"]}).recommendation
    assert (
        refused.remedy == "none"
        and "may_use_group" in refused.skipped["Set a cut-off for each group"]
    )
    assert not any(each.reads_attribute for each in log_results(tmp_path, rows).options)


def test_the_worse_served_group_is_lifted_and_the_other_left_alone(tmp_path):
    results = log_results(tmp_path, log(20_000, bias=1.2), remedies=GROUPS)
    (advice,) = (
        each for each in results.options[1:] if each.remedy == results.recommendation.remedy
    )
    assert advice.reads_attribute and advice.after.value < 0.1 < 0.2 < advice.before.value
    assert advice.after.worst.high_rate.value >= advice.before.worst.high_rate.value - 0.02


def test_a_remedy_that_would_break_another_criterion_is_ruled_out(tmp_path):
    """Scores are calibrated and base rates differ, so equal selection costs equal opportunity."""
    rows = log(20_000, signal=4)
    rows["sex"] = np.where(
        np.random.default_rng(1).random(20_000) < np.where(rows["outcome"] == "repaid", 0.35, 0.65),
        "female",
        "male",
    )
    parity = {"metric": "statistical_parity", "tolerance": 0.05}
    keys = {
        "remedies": GROUPS
        | {"max_usefulness_loss": 0.2, "accept": ["false_positive_rate", "accuracy"]},
        "mitigation": {"max_accuracy_loss": 0.2},
    }
    alone = log_results(tmp_path, rows, criteria=[parity], **keys)
    both = log_results(
        tmp_path, rows, criteria=[parity, {"metric": "equalized_odds", "tolerance": 0.1}], **keys
    )
    effects = {each.name: each for each in alone.advised.side_effects}
    assert (
        alone.primary("recommended").value < 0.05
        and effects["false_positive_rate"].severity == "caution"
    )
    assert "more cases whose sex is “female”" in effects["false_positive_rate"].text
    held_back = next(each for each in both.options if each.remedy == "group_cutoffs")
    assert held_back.after.value > 0.05 and effects["false_positive_rate"].after > 0.12
    assert both.recommendation.failed["group_cutoffs"].about.metric == "equalized_odds"
    assert both.advised is None


def test_a_gap_that_only_the_test_cases_show_is_told_and_not_acted_on(tmp_path):
    rows = log(6000).assign(part="validation")
    rows.loc[3000:] = log(6000, bias=1.5).assign(part="test").loc[3000:]
    advice = log_results(tmp_path, rows, data={"split": "part"}, remedies=GROUPS).recommendation
    assert (advice.remedy, advice.grounds.kind) in {
        ("none", "no_finalist"),
        ("none", "none_passed"),
    }


def test_a_finalist_that_fails_on_the_test_cases_is_not_advised(tmp_path):
    rows = log(6000, bias=1.5).assign(part="validation")
    rows.loc[3000:] = log(6000, bias=-1).assign(part="test").loc[3000:]
    advice = log_results(tmp_path, rows, data={"split": "part"}, remedies=GROUPS).recommendation
    assert (advice.remedy, advice.failed["group_cutoffs"].kind) == ("none", "no_narrower")
    assert advice.reason.startswith("None was shown to work")


def test_the_order_of_the_finalists_ignores_the_test_labels(tmp_path):
    rows = log(6000, bias=1.5).assign(part=np.where(np.arange(6000) < 3000, "validation", "test"))
    shuffled = rows.copy()
    shuffled.loc[3000:, "outcome"] = rows["outcome"][3000:].to_numpy()[::-1]
    first, second = (
        log_results(tmp_path, each, data={"split": "part"}, remedies=GROUPS).recommendation
        for each in (rows, shuffled)
    )
    assert first.finalists == second.finalists == ["group_cutoffs"]


def test_intervals_widen_with_the_number_of_finalists():
    change = Change(value=-0.05, interval=(-0.095, -0.005))
    assert corrected_change(change, 1) == change
    assert corrected_change(change, 3).interval == pytest.approx((-0.105, 0.005), abs=1e-4)


def test_no_cut_off_is_invented_for_two_products(tmp_path):
    rows = log(6000, bias=1.2)
    rows["made"] = np.where(
        rows["score"] >= np.where(rows["id"] % 2, 0.55, 0.8), "repaid", "defaulted"
    )
    model = {"score": "score", "score_class": "repaid", "decision": "made"}
    advice = log_results(tmp_path, rows, model=model, remedies=GROUPS).recommendation
    assert advice.remedy == "none"
    assert "no one cut-off" in advice.skipped["Set one cut-off for everybody"]


def test_a_rescoring_that_ignores_the_model_is_called_a_new_model(tmp_path):
    rows = log(12_000, signal=3).rename(columns={"score": "record"})
    rows["record"] = np.log(rows["record"] / (1 - rows["record"]))
    noise = np.random.default_rng(1).normal(size=len(rows))
    rows["score"] = 1 / (1 + np.exp(noise + (rows["sex"] == "female")))
    options = log_results(tmp_path, rows, data={"features": ["record"]}).options
    (rescoring,) = (each for each in options if each.remedy == "rescoring")
    assert rescoring.title == "Replace the model" and "Keep the model" not in rescoring.description


def test_a_years_cost_is_over_all_decisions_and_not_only_those_with_outcomes(tmp_path):
    rows = log(8000)
    rows["outcome"] = rows["outcome"].mask(rows["score"] < 0.5)
    stakes = {"wrongly_favoured": 100, "wrongly_refused": 10, "per_year": 80_000}
    audit = audited(log_spec(tmp_path, rows, stakes=stakes))
    stricter = Cutoffs(name="", cutoffs={EVERYBODY: 0.7}).apply(audit.system)
    held_out = audit.held_out
    price = held_out.cases.price(held_out.outputs, stricter.outputs, held_out.primary)
    assert price.yearly_change == pytest.approx(10 * price.cost_change) and price.cost_change


def test_a_cut_off_that_would_lose_a_rare_class_is_ruled_out_though_accuracy_rises(tmp_path):
    model = {"score": "score", "score_class": "repaid", "cutoff": 0.95}
    development = audited(
        log_spec(tmp_path, log(8000, bias=1, base_rate=0.95), model=model)
    ).development
    found = ClassJudge(development, 0.01).trial(Cutoffs(name="", cutoffs={EVERYBODY: 0.01}))
    assert found.gain[0] > 0.1 and found.over_budget is None
    assert found.objection.about == "balanced accuracy"


def test_trials_share_the_submitted_tallies_and_stop_at_an_objection(tmp_path, monkeypatch):
    development = audited(log_spec(tmp_path, log(8000, bias=1))).development
    measured, lifted = [], []
    gaps, lift = ClassJudge.gaps, ClassJudge.lift
    monkeypatch.setattr(ClassJudge, "gaps", lambda *given: measured.append(given) or gaps(*given))
    monkeypatch.setattr(ClassJudge, "lift", lambda *given: lifted.append(given) or lift(*given))
    judge = ClassJudge(development, 0.05)
    trials = [
        judge.trial(Cutoffs(name="", cutoffs={EVERYBODY: each})) for each in (0.4, 0.3, 0.2, 0.01)
    ]
    assert [each.objection is None for each in trials] == [True, True, True, False]
    assert len(lifted) == 3
    shared = [each.measure.name for _, system, each in measured if system is development.submitted]
    assert "impact_ratio" in shared and len(shared) == len(set(shared))


CHAINS = ["rescoring_and_cutoffs", "link_rule_and_rescoring"]
UNMASKED = ["cutoff", "without_feature", "group_cutoffs", "rescoring", "link_rule", *CHAINS]
OF_ALTERNATIVES = ["linear_model", "retraining"]


@pytest.mark.parametrize(
    ("keys", "eligible"),
    [
        ({}, [*UNMASKED, "refitted_mask", "without_links"]),
        (
            {"groups": [{"by": "sex"}], "alternatives": True},
            [
                *(each for each in UNMASKED if "cutoffs" not in each),
                "without_links",
                *OF_ALTERNATIVES,
            ],
        ),
        ({"mitigation": False}, []),
        ({"mitigation": False, "alternatives": True}, OF_ALTERNATIVES),
        ({"mitigation": False, "remedies": True}, [*UNMASKED, "without_links"]),
        ({"remedies": False, "alternatives": True}, []),
        ({"remedies": {"try": ["edge_mask"]}}, ["edge_mask"]),
    ],
)
def test_which_remedies_a_spec_calls_for(keys, eligible):
    spec = Spec.model_validate({"data": {"dataset": "cora"}, **keys})
    assert [each.name for each in search.eligible(REMEDIES, spec)] == eligible


def test_an_unknown_remedy_is_refused_by_check(files):
    assert "Did you mean 'link_rule'" in files.refusal(remedies={"try": ["linkrule"]})
