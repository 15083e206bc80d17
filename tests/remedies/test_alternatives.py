import re

import cvxpy as cp
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from auditor.graph.graph import TRAIN, Graph, KnownLabels
from auditor.remedies.nodes.certificates import _constraints, _fit, certify, propagated
from auditor.remedies.nodes.front import common_descent, shortest_combination, undominated
from tests.report.builders import section
from tests.support import random_links, stored, table

BRIEF = {
    "mitigation": False,
    "explanations": False,
    "causes": False,
    "alternatives": {"budget": 40},
}


@given(st.integers(0, 9999), st.integers(1, 5))
def test_the_descent_weights_equal_cvxpys(seed, count):
    gradients, weights = np.random.default_rng(seed).normal(size=(count, 8)), cp.Variable(count)
    shortest = cp.Minimize(cp.sum_squares(weights @ gradients))
    cp.Problem(shortest, [weights >= 0, cp.sum(weights) == 1]).solve()
    np.testing.assert_allclose(
        shortest_combination(gradients @ gradients.T), weights.value, atol=1e-4
    )


@given(st.integers(0, 9999))
def test_a_small_step_lowers_every_objective(seed):
    centres = torch.tensor(np.random.default_rng(seed).normal(size=(4, 9)))
    point = torch.zeros(9, dtype=torch.float64, requires_grad=True)

    def losses(at):
        return ((at - centres) ** 2).sum(dim=1) * torch.tensor([1e-3, 1, 10, 1e3])

    (gradient,) = common_descent(list(losses(point)), [point])
    assert (losses(point - 1e-3 * gradient) < losses(point)).all()


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1))
def test_the_front_is_the_points_that_nothing_beats(points):
    best = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in points)}
    assert [points[at] for at in undominated(points)] == sorted(best, reverse=True)


def linear_problem(base_rates):
    random, groups = np.random.default_rng(0), np.arange(400) % 2
    labels = (np.arange(400) // 2 < 200 * np.array(base_rates)[groups]).astype(int)
    features = random.normal(size=(400, 6)) + np.outer(labels, [3] * 6) + np.outer(groups, range(6))
    graph = Graph(np.arange(400), random_links(random, 400, density=0.2), features, list("abcdef"))
    return graph, KnownLabels(labels, np.full(400, TRAIN), ["0", "1"], 1), groups


def test_a_constrained_model_has_equal_mean_logits_on_the_dense_propagation():
    graph, known, groups = linear_problem((0.3, 0.6))
    adjacency = np.eye(400)
    adjacency[tuple(graph.links.arcs().ends)] = 1
    step = adjacency / np.sqrt(np.outer(adjacency.sum(0), adjacency.sum(0)))
    features, train, positive = propagated(graph, 2), known.split == TRAIN, known.labels == 1
    row = _constraints(features, train, positive, groups)["tpr"]
    weights, _ = _fit(features, train, positive, row.T / np.linalg.norm(row))
    logits = step @ step @ graph.features @ weights
    means = [logits[positive & (groups == group)].mean() for group in (0, 1)]
    assert means[0] == pytest.approx(means[1], abs=1e-6)
    assert means[0] > logits[~positive].mean() + 1


@pytest.mark.parametrize(
    ("base_rates", "forced"), [((0.3, 0.6), [["parity", "tpr", "tnr"]]), ((0.5, 0.5), [])]
)
def test_three_criteria_force_a_useless_model_only_where_base_rates_differ(base_rates, forced):
    models = certify(*linear_problem(base_rates), 1, 2)
    assert [model.criteria for model in models if model.forced_useless] == forced
    assert max(m.residuals[name] for m in models for name in m.criteria) < 1e-6
    assert min(models[0].residuals.values()) > 1e-3


def test_the_recommended_model_is_saved_and_gets_findings(finished):
    results, rows = stored(finished), table(finished / "evidence/predictions.csv")
    found, test = results["alternatives"], rows[rows["split"] == "test"]
    assert found["recommended"]["accuracy"] == (test["alternative"] == test["label"]).mean()
    assert found["recommended"]["validation_gap"] < found["submitted"]["validation_gap"]
    assert sum(f["subject"] == "alternative" for f in results["findings"]) == 4
    assert "convs.0.lin.weight" in torch.load(finished / "evidence/alternative.pt")


def test_more_than_two_classes_get_a_front_but_no_certificates(files):
    found = files.results({"label": "region", "favourable": None}, **BRIEF).alternatives
    assert found.front and found.tried == 11 and not found.certificates


def test_equalized_odds_adds_the_ranking_objective(files):
    found = files.results(criteria=[{"metric": "equalized_odds"}], **BRIEF).alternatives
    assert found.objectives == ["false-negative rate", "false-positive rate", "ranking"]


def test_a_group_without_positives_drops_that_objective_and_says_so(files):
    files.nodes["team"] = np.where(
        (files.nodes["outcome"] == "defaulted") & (files.nodes.index < 200), "x", "y"
    )
    criteria = [{"metric": "statistical_parity"}, {"metric": "equal_opportunity"}]
    found = files.results(groups=[{"by": "team"}], criteria=criteria, **BRIEF).alternatives
    assert found.objectives == ["disparate impact"]
    assert "“x”" in found.notes[0] and "was dropped" in found.notes[0]


def test_a_fairer_model_that_breaks_a_budget_is_an_option_with_that_budget(files):
    keys = {"mitigation": False, "explanations": False, "causes": False}
    criteria = [{"metric": "statistical_parity", "tolerance": 0.01}]
    files.nodes["kind"] = files.nodes["outcome"].mask(files.nodes.index % 3 == 0, "repaid")
    results = files.results(
        groups=[{"by": "kind"}], criteria=criteria, alternatives={"budget": 200}, **keys
    )
    found = results.alternatives
    assert found.recommended is None and found.option.gap < 0.7 * results.findings[0].value
    assert re.search(
        r"loses [\d.]+ points of .* in validation, and the limit is 1", found.objection
    )
    assert "It is an option" in section(results, "remedies").reason
