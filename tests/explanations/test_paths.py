import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.explanations import contributions
from auditor.explanations.contributions import Decomposition
from auditor.explanations.selection import divergence, fidelity, relax, select, top
from benchmarks.ordinary import convex
from tests.support import links_of, random_links, random_network, stored

EXACT = ["gcn", "sgc", "sage", "gin"]


def case(seed, architecture, layers, size=10, **kinds):
    random = np.random.default_rng(seed)
    links = random_links(random, size, **kinds)
    return random_network(random, links, architecture, layers)[0], random.random(links.count) < 0.6


@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("architecture", EXACT)
@given(st.integers(0, 9999), st.booleans(), st.booleans())
def test_contributions_sum_to_the_logit_change(architecture, layers, seed, directed, weighted):
    network, keep = case(seed, architecture, layers, directed=directed, weighted=weighted)
    paths = Decomposition(network, keep)
    summed = np.array([paths.paths(node).contributions.sum(axis=0) for node in range(10)])
    np.testing.assert_allclose(summed, paths.after.logits - paths.before.logits, rtol=0, atol=1e-9)
    np.testing.assert_allclose(summed, network.logits(keep) - network.logits(), atol=1e-4)


def dense_steps(links, kind):
    """(receiver, sender) weights."""
    adjacency, own = np.zeros((links.size, links.size)), np.eye(links.size)
    adjacency[tuple(links.arcs().ends[::-1])] = 1
    degree = adjacency.sum(axis=1, keepdims=True)
    if kind == "gcn":
        return (adjacency + own) / np.sqrt((degree + 1) * (degree.T + 1))
    return {"mean": adjacency / np.maximum(degree, 1) + own, "sum": adjacency + own}.get(kind, own)


def brute_force(network, keep, node):
    """Pushes each signal forward along every walk, as its old value and its change."""
    layers, size = network.layers, network.links.size
    steps = [
        [dense_steps(k, layer.kind) for k in (network.links, network.links.keeping(keep))]
        for layer in layers
    ]

    def sent(at, signal, own):
        message = signal @ layers[at].weight.double().numpy() if at else signal
        return np.split(message, 2, axis=-1)[int(own)] if layers[at].kind == "mean" else message

    hidden, gates = [network.projected.double().numpy()] * 2, []
    for at, layer in enumerate(layers):
        old, new = (
            (a - np.diag(a.diagonal())) @ sent(at, h, False)
            + a.diagonal()[:, None] * sent(at, h, True)
            + layer.bias.double().numpy()
            for a, h in zip(steps[at], hidden, strict=True)
        )
        hidden = [np.maximum(z, 0) if layer.relu else z for z in (old, new)]
        gate = (old > 0) * 1.0 if layer.relu else np.ones_like(old)
        moved = np.abs(new - old) > 1e-12
        gates.append((gate, np.divide(hidden[1] - hidden[0], new - old, gate.copy(), where=moved)))

    found = {}
    for start in range(-1, len(layers)):  # -1 is the features; otherwise that layer's bias
        later = range(start + 1, len(layers))
        for origin in itertools.product(
            range(size), repeat=sum(layers[at].kind != "dense" for at in later)
        ):
            walk = [*origin, node]
            here = walk.pop(0)
            value = (
                network.projected[here].double().numpy()
                if start < 0
                else layers[start].bias.double().numpy() * gates[start][0][here]
            )
            change = 0 * value
            for at in later:
                there = here if layers[at].kind == "dense" else walk.pop(0)
                a0, a1 = (a[there, here] for a in steps[at])
                value, change = (sent(at, each, here == there) for each in (value, change))
                value, change = (
                    a0 * value * gates[at][0][there],
                    ((a1 - a0) * value + a1 * change) * gates[at][1][there],
                )
                here = there
            found[origin] = found.get(origin, 0) + change
    return found


@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("architecture", EXACT)
def test_each_path_equals_brute_force_enumeration(architecture, layers):
    largest = 0
    for seed in range(3):
        network, keep = case(seed, architecture, layers, size=6)
        keep[0] = False
        altered, expected = Decomposition(network, keep).paths(0), brute_force(network, keep, 0)
        ours = {walk: np.zeros(3) for walk in expected}
        for nodes, term in zip(altered.nodes, altered.contributions, strict=True):
            ours[tuple(nodes[nodes >= 0][::-1])] += term
        np.testing.assert_allclose(list(ours.values()), list(expected.values()), atol=1e-9)
        largest = max(largest, np.abs(list(expected.values())).max())
    assert largest > 1e-3


@given(st.integers(0, 9999), st.sampled_from(EXACT), st.integers(1, 3))
def test_restoring_edges_locally_equals_running_the_whole_graph(seed, architecture, layers):
    network, keep = case(seed, architecture, layers, weighted=True)
    back = np.flatnonzero(~keep)[::2]
    restored = keep | np.isin(np.arange(len(keep)), back)
    local = Decomposition(network, keep).after.restoring(0, back)
    np.testing.assert_allclose(local, network.logits(restored)[0], atol=1e-4)


def shift(seed, paths, classes=4):
    random = np.random.default_rng(seed)
    terms, before = (
        random.normal(size=(paths, classes)) * 2 / paths**0.5,
        random.normal(size=classes),
    )
    return terms, before, before + terms.sum(axis=0)


@given(st.integers(0, 9999), st.integers(8, 200), st.integers(1, 6))
def test_the_relaxation_reaches_cvxpys_objective_and_swaps_only_improve_on_it(seed, paths, count):
    terms, before, after = shift(seed, paths)
    ours, theirs = relax(terms, before, after, count), convex(terms, before, after, count)
    assert ours.select.sum() == pytest.approx(count)
    assert 0 <= ours.select.min() <= ours.select.max() <= 1 + 1e-9
    if theirs is not None:  # cvxpy's own solver fails on some of these
        reached = [divergence(after, before + x @ terms) for x in (ours.select, theirs)]
        assert reached[0] == pytest.approx(reached[1], abs=1e-5)
    swapped, rounded = select(terms, before, after, count)[0], top(ours.select, count)
    costs = [divergence(after, before + terms[each].sum(axis=0)) for each in (swapped, rounded)]
    assert len(set(swapped)) == count
    assert costs[0] <= costs[1] + 1e-12


def test_a_hub_past_the_cap_is_explained_and_still_sums(monkeypatch):
    monkeypatch.setattr(contributions, "MAX_KEPT", 30_000)
    random = np.random.default_rng(0)
    ends = np.hstack([[[0] * 400, range(1, 401)], random.integers(1, 401, size=(2, 90_000))])
    network = random_network(random, links_of(401, ends))[0]
    paths = Decomposition(network, random.random(network.links.count) < 0.7)
    altered, before, after = paths.paths(0), paths.before.logits[0], paths.after.logits[0]
    assert altered.count > 100_000 and len(altered.contributions) == 30_000
    np.testing.assert_allclose(altered.total, after - before, atol=1e-9)
    assert len(select(altered.contributions, before, after, 5)[0]) == 5


def test_fidelity_is_undefined_where_nothing_moved():
    before, after = np.array([0.0, 1.0]), np.array([2.0, 0.0])
    assert (fidelity(before, after, before), fidelity(before, after, after)) == (0, 1)
    assert fidelity(before, before + 3, before) is None


def test_an_audit_tells_removed_paths_from_reweighted_ones(finished):
    lines = (finished / "evidence/removed_edges.csv").read_text().split()[1:]
    removed = {frozenset(line.split(",")) for line in lines}
    explained = stored(finished)["paths"]
    paths = [path for each in explained for path in each["paths"] if path["kind"] != "bias"]
    assert {path["kind"] for path in paths} == {"removed", "reweighted"}
    for path in paths:
        cut = any(frozenset(step) in removed for step in itertools.pairwise(path["nodes"]))
        assert cut == (path["kind"] == "removed")
    assert max(each["residual"] for each in explained) < 1e-6
