"""A small seeded run of the benchmark's random worlds."""

import itertools

import pandas as pd
import pytest

from auditor.commands.run import Options, run
from auditor.spec.loader import load
from benchmarks.proving_ground import (
    APPROVALS,
    ROWS,
    drawn,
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


@pytest.mark.parametrize("seed", range(4))
def test_the_benchmarks_short_cut_gives_the_whole_audits_opinion(seed):
    made = drawn(seed, 6000)
    made.route = made.route.replace("monitored", "read whole")
    verdict = verdict_on(made)
    with written(made) as spec:
        opinion = run(load(spec), None, Options()).opinion
    assert (opinion.decision, opinion.not_cleared) == (verdict.decision, verdict.not_cleared)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(3303, id="a survey that leaves some part with nobody surveyed"),
        pytest.param(3979, id="true amounts for one given amount only"),
    ],
)
def test_a_fair_world_is_approved_once_its_cure_is_followed(seed):
    assert trial(ROWS, seed)["cured"]
