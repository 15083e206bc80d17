"""Scoring in blocks, and excerpts, against the same network on the whole graph."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from auditor.explanations.contributions import Decomposition
from auditor.graph.excerpt import Outline, drawn
from auditor.graph.graph import Graph
from auditor.graph.merging import merge, merged_in_place
from auditor.models.gnn import blocks
from auditor.models.gnn.blocks import Blocks
from auditor.models.gnn.stack import Stack
from auditor.statistics import clusters
from auditor.work import Work
from tests.support import random_links, random_network

SIZE = 40
ARCHITECTURES = pytest.mark.parametrize("architecture", ["gcn", "sage", "gin", "sgc"])
SHAPES = given(st.integers(0, 999), st.integers(1, 2), st.booleans(), st.booleans())


def case(architecture, seed, layers, directed, weighted):
    random = np.random.default_rng(seed)
    links = random_links(random, SIZE, directed=directed, weighted=weighted, density=2.5)
    network, x, _ = random_network(random, links, architecture, layers)
    ids = np.array([f"n{at}" for at in range(SIZE)], dtype=object)
    return random, network, Graph(ids, links, x.numpy(), list("abcd"))


@ARCHITECTURES
@SHAPES
def test_blocks_give_the_whole_networks_logits(architecture, seed, layers, directed, weighted):
    random, network, graph = case(architecture, seed, layers, directed, weighted)
    keep = random.random(graph.links.count) < 0.6
    nodes = random.permutation(SIZE)[:5]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "MESSAGES_AT_ONCE", 50)
        scorer = Blocks.of(Stack(network.layers), graph, Work())
        np.testing.assert_allclose(scorer.logits(), network.logits(), atol=1e-4)
        np.testing.assert_allclose(
            scorer.logits(keep, nodes), network.logits(keep)[nodes], atol=1e-4
        )


@ARCHITECTURES
@SHAPES
def test_an_excerpt_is_exact_whatever_is_done_to_its_cases(
    architecture, seed, layers, directed, weighted
):
    random, network, graph = case(architecture, seed, layers, directed, weighted)
    stack = Stack(network.layers)
    cases = random.permutation(SIZE)[:4]
    excerpt = Outline(graph.links, cases, network.layers[0].kind == "gcn").excerpt(graph, Work())
    small = excerpt.graph
    keep = (random.random(small.links.count) < 0.5) | ~small.links.removable
    keep_of_whole = ~np.isin(np.arange(graph.links.count), excerpt.edges[~keep])
    graph.features[cases] = small.features[:4] = random.normal(size=(4, 4))
    expected = stack.predict(graph.keeping(keep_of_whole), cases)

    np.testing.assert_array_equal(small.links.degree[:4], graph.links.degree[cases])
    np.testing.assert_allclose(stack.predict(small.keeping(keep))[:4], expected, atol=2e-4)
    mask = torch.tensor(keep, dtype=torch.float32, requires_grad=True)
    np.testing.assert_allclose(
        stack.network(small).soft_logits(mask).detach()[:4], expected, atol=2e-4
    )
    change = expected[0] - stack.predict(graph, cases)[0]
    paths = Decomposition(stack.network(small), keep).paths(0)
    np.testing.assert_allclose(paths.total, change, atol=2e-4)


@ARCHITECTURES
@SHAPES
def test_a_training_excerpt_is_exact_as_it_stands(architecture, seed, layers, directed, weighted):
    random, network, graph = case(architecture, seed, layers, directed, weighted)
    cases = random.permutation(SIZE)[:6]
    outline = Outline(graph.links, cases, network.layers[0].kind == "gcn", changeable=False)
    logits = Stack(network.layers).predict(outline.excerpt(graph, Work()).graph)
    np.testing.assert_allclose(logits[:6], network.logits()[cases], atol=2e-4)


def test_a_sample_shrinks_to_its_limits_and_keeps_its_shares(monkeypatch):
    monkeypatch.setattr("auditor.graph.excerpt.MOST_LINKS", 8_000)
    links = random_links(np.random.default_rng(0), 20_000, density=3)
    cases = drawn([(np.arange(5_000), 0.75), (np.arange(5_000, 20_000), 0.25)], 4_000, 0)
    outline = Outline(links, cases, symmetric=True).within_limits(4)
    assert 200 < len(outline.cases) < 4_000
    assert np.isin(links.edges, outline.nodes).all(axis=0).sum() <= 8_000
    assert (outline.cases < 5_000).mean() == pytest.approx(0.75, abs=0.01)


@given(st.integers(0, 999), st.booleans())
def test_merging_in_place_gives_the_same_links_and_notes(seed, directed):
    ends = np.random.default_rng(seed).integers(6, size=(2, seed % 30))
    usual = merge(6, ends, None, directed=directed, where=str)
    lean = merged_in_place(6, ends.astype(np.int32), directed=directed)
    np.testing.assert_array_equal(lean.links.edges, usual.links.edges)
    np.testing.assert_array_equal(lean.loops().ends, usual.loops().ends)
    assert lean.notes == usual.notes


@pytest.mark.parametrize("directed", [False, True])
def test_clusters_do_not_depend_on_the_size_of_a_block(monkeypatch, directed):
    links = random_links(np.random.default_rng(0), 2_000, directed=directed, density=3)
    at_once = clusters.cluster(links.incoming, 0, directed=directed)
    monkeypatch.setattr(clusters, "LINKS_AT_ONCE", 500)
    np.testing.assert_array_equal(clusters.cluster(links.incoming, 0, directed=directed), at_once)
