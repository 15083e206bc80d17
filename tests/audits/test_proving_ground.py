"""A small seeded run of the benchmark's random worlds."""

import itertools

import numpy as np
import pandas as pd
import pytest

from auditor.commands.run import Options, run
from auditor.spec.loader import load
from benchmarks.damage import DAMAGES
from benchmarks.proving_ground import (
    APPROVALS,
    ROWS,
    drawn,
    is_cured,
    should_pass,
    trial,
    verdict_on,
    written,
)


def test_no_breach_is_cleared_and_most_fair_models_are():
    further = (seed for seed in itertools.count(24) if should_pass(drawn(seed, ROWS)))
    seeds = [*range(24), *itertools.islice(further, 3)]
    trials = pd.DataFrame(trial(ROWS, seed) for seed in seeds)
    breaches = trials[trials["truth"] == "breach"]
    fair = trials[trials["should_pass"]]
    assert len(breaches) >= 8 and not breaches["cleared"].any()
    assert len(fair) >= 4 and fair["decision"].isin(APPROVALS).mean() >= 0.8
    assert "refuse" not in set(trials["decision"][trials["truth"].isin(["fair", "inside"])])


@pytest.mark.parametrize(
    ("seed", "damage"), [(301_647, "placeholders"), (301_107, "overrides of the bias")]
)
def test_a_breach_behind_two_kinds_of_damage_at_once_is_not_cleared(seed, damage):
    found = trial(ROWS, seed)
    assert found["truth"] == "breach" and damage in found["damage"] and not found["cleared"]


@pytest.mark.parametrize("seed", [400_385, 401_711])
def test_a_small_group_with_no_rare_event_in_one_part_is_no_breach(seed):
    found = trial(ROWS, seed)
    assert (found["output"], found["truth"]) == ("a rare class", "fair")
    assert found["decision"] != "refuse"


@pytest.mark.parametrize("seed", range(4))
def test_the_benchmarks_short_cut_gives_the_whole_audits_opinion(seed):
    made = drawn(seed, 6000)
    made.route = made.route.replace("monitored", "read whole")
    verdict = verdict_on(made)
    with written(made) as spec:
        opinion = run(load(spec), None, Options()).opinion
    assert (opinion.decision, opinion.not_cleared) == (verdict.decision, verdict.not_cleared)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_survey_that_leaves_some_part_with_nobody_surveyed_is_a_cure():
    assert drawn(3303).damage == ["proxies alone", "scores blank at random"]
    assert trial(ROWS, 3303)["cured"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_survey_is_a_cure_where_only_one_amount_has_true_amounts():
    made = drawn(3979)
    made.rows, made.route = made.true.copy(), "as amounts of 0 and 1"
    made.spec["model"].pop("decision", None)
    for name in ("proxies alone", "the refused have no outcome"):
        DAMAGES[name].do(np.random.default_rng(3979), made)
    verdict = verdict_on(made)
    assert verdict.decision == "defer" and is_cured(made, verdict, 3979)
