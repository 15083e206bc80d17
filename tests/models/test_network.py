"""The sparse fast path against PyG's stock classes."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric import nn

from auditor.models.gnn.sparse import Adjacency, Aggregation
from tests.support import random_links, random_network

STOCK = {"gcn": nn.GCN, "sage": nn.GraphSAGE, "gin": nn.GIN, "gat": nn.GAT}


def stock(architecture, layers, state):
    if architecture == "sgc":
        model = nn.SGConv(4, 3, K=layers)
    else:
        model = STOCK[architecture](4, 5, layers, 3)
    model.load_state_dict(state)
    return model.eval()


@pytest.mark.parametrize("architecture", [*STOCK, "sgc"])
@given(st.integers(0, 999), st.integers(1, 3), st.booleans(), st.booleans())
def test_outputs_equal_the_stock_class_with_edges_deleted_or_masked(
    architecture, seed, layers, directed, weighted
):
    random, weighted = np.random.default_rng(seed), weighted and architecture in ("gcn", "sgc")
    links = random_links(random, 12, directed=directed, weighted=weighted)
    network, x, state = random_network(random, links, architecture, layers)
    keep = random.random(links.count) < 0.6
    arcs = links.keeping(keep).arcs()
    weights = [torch.tensor(arcs.weights).float()] if weighted else []
    expected = stock(architecture, layers, state)(x, torch.tensor(arcs.ends), *weights).detach()
    np.testing.assert_allclose(network.logits(keep), expected, atol=1e-4)
    np.testing.assert_allclose(network.soft_logits(torch.tensor(keep).float()), expected, atol=1e-4)


@given(st.integers(0, 999), st.booleans())
def test_mask_gradients_equal_those_of_stock_gcnconv(seed, directed):
    random = np.random.default_rng(seed)
    links = random_links(random, 12, directed=directed)
    network, x, state = random_network(random, links)
    mask = torch.tensor(random.random(links.count), dtype=torch.float32, requires_grad=True)
    arcs = links.arcs()
    theirs = stock("gcn", 2, state)(x, torch.tensor(arcs.ends), mask[arcs.edge])
    gradients = (
        torch.autograd.grad(z.sin().sum(), mask)[0] for z in (network.soft_logits(mask), theirs)
    )
    np.testing.assert_allclose(*gradients, atol=1e-4)


@pytest.mark.parametrize("directed", [False, True])
def test_wide_messages_and_their_gradients_equal_a_plain_sum(directed):
    links = random_links(np.random.default_rng(0), 12, directed=directed)
    generator = torch.Generator().manual_seed(0)
    mask = torch.rand(links.count, generator=generator, requires_grad=True)
    messages = torch.rand(12, 24, generator=generator, requires_grad=True)
    arcs = links.arcs()
    source, target = torch.tensor(arcs.ends)
    plain = torch.zeros(12, 24).index_add(0, target, mask[arcs.edge, None] * messages[source])
    ours = Aggregation(Adjacency(links, "cpu"), mask)(messages)
    torch.testing.assert_close(ours, plain)
    gradients = (torch.autograd.grad(z.sin().sum(), (mask, messages)) for z in (ours, plain))
    torch.testing.assert_close(*gradients)
