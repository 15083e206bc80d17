import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from auditor.explanations import siamese
from auditor.explanations.cases import explain_cases, pick_cases
from auditor.explanations.counterfactuals import StrongestNeighbours, candidates, enumerate_trees
from auditor.explanations.representatives import ExplainedCases
from auditor.models.gnn.network import Layer, Network
from auditor.models.model import DecisionRule, Outputs
from auditor.population.groups import Grouping
from benchmarks.siamese import snx_kl
from tests.support import links_of, random_links, random_network


def is_tree(links, edges, depth):
    hops = {0: 0}
    for hop in range(depth):
        for ends in links.edges[:, list(edges)].T.tolist():
            for near, far in (ends, ends[::-1]):
                if hops.get(near) == hop:
                    hops.setdefault(far, hop + 1)
    return len(hops) == len(edges) + 1


@given(st.integers(0, 9999), st.integers(1, 3))
def test_the_enumeration_equals_brute_force(seed, depth):
    links = random_links(np.random.default_rng(seed), 8)
    subsets = (s for size in range(4) for s in itertools.combinations(range(links.count), size))
    trees = enumerate_trees(0, lambda node: list(zip(*links.senders(node), strict=True)), depth)
    assert sorted(trees) == sorted(s for s in subsets if is_tree(links, s, depth))


@given(st.integers(0, 9999), st.sampled_from(["gcn", "sage", "gat"]))
def test_the_chosen_pair_is_never_dominated_and_batches_equal_single_runs(seed, architecture):
    random = np.random.default_rng(seed)
    network = random_network(random, random_links(random, 9), architecture)[0]
    found = candidates(network, 0, network.logits()[0], StrongestNeighbours(network))
    points, best = np.stack([found.simulatability, found.relevance], 1), found.least_rank_sum()
    assert not ((points >= points[best]).all(1) & (points > points[best]).any(1)).any()
    alone = np.isin(np.arange(network.links.count), found.trees[-1])
    np.testing.assert_allclose(found.logits[-1], network.logits(alone)[0], atol=1e-4)


def explained(network, groups, node):
    size, rule = network.links.size, DecisionRule()
    ids, grouping = np.arange(size).astype(str), Grouping(["g"], np.array(groups), ["a", "b"])
    population = ExplainedCases(ids, np.zeros(size, int), ["0", "1"], 1, grouping, np.arange(size))
    cases = explain_cases(network, rule, population, rule.outputs(network.logits()), [node], [node])
    return cases.counterfactuals[0], cases.comparators[0]


def summing(links, signal):
    """Two rounds of sums: the second logit is the signal that reaches the node."""
    layers = [Layer("sum", torch.eye(2), torch.zeros(2))] * 2
    return Network(layers, torch.tensor(np.stack([0 * signal, signal], 1)).float(), links)


def test_a_planted_cause_is_found_in_nine_cases_out_of_ten():
    random, found = np.random.default_rng(0), []
    for _ in range(60):
        links, signal = random_links(random, 30, density=2), random.normal(0, 0.05, 30)
        cause = random.choice(links.senders(0)[0])
        cause = random.choice([cause, *(set(links.senders(cause)[0]) - {0})])
        signal[cause] = 2
        case = explained(summing(links, signal), [0] * 30, 0)[0]
        found.append(
            str(cause)
            in set(sum(case.explanation.edges, ())) - set(sum(case.counterfactual.edges, ()))
        )
    assert np.mean(found) >= 0.9


def test_an_isolated_node_a_hub_and_a_missing_comparator_each_get_a_stated_outcome():
    links, signal = links_of(300, [[0] * 298, range(1, 299)]), np.full(300, 0.001)
    signal[[77, 299]] = 1, -1
    network, groups = summing(links, signal), [0] * 299 + [1]
    assert "no links" in explained(network, groups, 299)[0].reason
    hub, beside = explained(network, groups, 0)
    assert hub.neighbour_cap == 8 and ("0", "77") in hub.explanation.edges
    assert beside.comparator == "299" and beside.sides[0].capped
    assert "nobody in another group" in explained(network, [0] * 300, 0)[1].reason


def test_cases_are_the_protected_groups_wrongly_refused_first():
    score = np.array([0.9, 0.3, 0.1, 0.2, 0.8, 0.05])
    labels, groups = (
        np.array([1, 1, 0, 1, 0, 1]),
        Grouping(["g"], np.array([0] * 5 + [1]), ["a", "b"]),
    )
    population = ExplainedCases(np.arange(6), labels, ["0", "1"], 1, groups, np.arange(6))
    outputs = Outputs((score > 0.5) * 1, np.stack([1 - score, score], 1))
    assert pick_cases(population, outputs, np.ones(6), 0).tolist() == [3, 1, 2, 4]


def test_snx_keeps_the_edges_that_carry_the_similarity_and_stays_under_the_self_mask():
    stars = np.array([[0, 0, 0, 0], [1, 2, 3, 4]])
    carried = torch.tensor([[0.01, 0], [2, 0], [0, 0.01], [0, 2]])

    def embed(mask):
        return mask.view(2, 4) @ carried + torch.tensor([[1.0, -1], [-1, 1]])

    pair = siamese.Pair((stars, stars), embed)
    own = siamese.self_masks(pair)
    for mask in (siamese.snx(pair, own), snx_kl(pair, own)):
        assert pair.harden(mask).tolist() == [False, True] * 4
    assert siamese.quality(pair, siamese.snx(pair, own), own).violation < 0.05
    assert siamese.quality(pair, own + 0.25, own).violation == pytest.approx(0.25)
