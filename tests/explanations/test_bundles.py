import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from auditor.explanations.paths import explain_paths
from auditor.explanations.representatives import ExplainedCases
from auditor.explanations.selection import fidelity, no_worse_than_none
from auditor.models.gnn.network import Layer, Network
from auditor.models.model import DecisionRule
from auditor.population.groups import Grouping
from tests.support import links_of, random_links, random_network


def explained(network, keep, count=5):
    size, classes = network.links.size, network.logits().shape[1]
    ids = np.array([f"n{node}" for node in range(size)], dtype=object)
    grouping = Grouping(["g"], np.zeros(size, int), ["a"])
    population = ExplainedCases(ids, np.zeros(size, int), list("xyz")[:classes], 1, grouping, ids)
    outputs = tuple(DecisionRule().outputs(network.logits(each)) for each in (None, keep))
    return explain_paths(network, keep, population, outputs, count, np.array([0]))[0]


def summing(links, signal, rounds):
    layers = [Layer("sum", torch.eye(2), torch.zeros(2))] * rounds
    return Network(layers, torch.tensor(np.stack([0 * signal, signal], 1)).float(), links)


def test_many_small_paths_from_one_kind_of_neighbour_make_one_bundle():
    links = links_of(61, [[0] * 60, range(1, 61)])
    network = summing(links, np.array([0] + [-0.05] * 30 + [0.05] * 30), 1)
    case = explained(network, np.arange(60) >= 20)
    (bundle,) = case.bundles
    assert (bundle.description, bundle.paths) == ("20 removed links to cases decided “x”", 20)
    assert bundle.contribution == pytest.approx([0, 1])
    assert case.fidelity > 0.5 and case.fidelity_bundled == pytest.approx(0, abs=1e-9)


def test_behind_an_only_link_the_next_ones_are_bundled():
    links = links_of(5, [[0, 1, 1, 1], [1, 2, 3, 4]])
    network = summing(links, np.array([0, 0, 1.0, 0, 0]), 2)
    case = explained(network, np.array([True, False, True, True]))
    assert [each.description for each in case.bundles] == ["the removed link from n1 to n2"]


@given(st.integers(0, 9999), st.sampled_from(["gcn", "sage", "gin"]), st.integers(1, 5))
def test_nothing_shown_is_worse_than_nothing_and_bundles_share_no_path(seed, architecture, count):
    random = np.random.default_rng(seed)
    network = random_network(random, random_links(random, 14, density=3), architecture)[0]
    case = explained(network, random.random(network.links.count) < 0.7, count)
    assert max(case.fidelity or 0, case.fidelity_bundled or 0) <= 1
    assert len(case.bundles) <= count
    assert sum(each.paths for each in case.bundles) <= case.altered


def test_a_set_that_overshoots_is_replaced():
    terms = np.array([[0, 4.0], [0, -3.5], [0, 0.5]])
    before, after = np.zeros(2), terms.sum(axis=0)
    assert fidelity(before, after, after - terms[0]) > 1
    assert no_worse_than_none(np.array([0]), terms, before, after).tolist() == [2]
    assert no_worse_than_none(np.array([0]), terms[:2] * [0, 1], before, after / 2).tolist() == []
