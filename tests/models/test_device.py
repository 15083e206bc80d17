"""Device placement, on torch's meta device, where an operand left on the CPU is an error.

That device has no sparse kernels, so those three are replaced by ones that only check placement.
"""

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from auditor.graph.graph import TRAIN, VALIDATION, Graph, KnownLabels
from auditor.models.gnn import sparse
from auditor.models.gnn.adam import Adam
from auditor.models.gnn.architectures import Design
from auditor.models.gnn.stack import Stack
from auditor.models.gnn.training import Trainer
from auditor.remedies.nodes.mask_fitting import Masked
from tests.support import random_links, random_network

SIZE = 12


class OneDevice(TorchFunctionMode):
    """Fails a call whose tensors are on two devices, which the meta device alone lets through."""

    def __torch_function__(self, function, _, arguments=(), keywords=None):
        tensors = [each for each in tree_leaves((arguments, keywords)) if torch.is_tensor(each)]
        devices = {each.device for each in tensors if each.dim()}
        assert len(devices) <= 1, function
        return function(*arguments, **(keywords or {}))


@pytest.fixture
def graph(monkeypatch):
    def stand_in(indptr, indices, values, shape):
        assert indptr.is_meta and indices.is_meta and values.is_meta
        return values.new_empty(shape)

    def aggregated(aggregation, messages):
        return aggregation.matrix @ messages * aggregation.values.sum()

    monkeypatch.setattr(sparse, "_csr", stand_in)
    monkeypatch.setattr(sparse.Aggregation, "__call__", aggregated)
    random = np.random.default_rng(0)
    features = random.normal(size=(SIZE, 4)).astype(np.float32)
    return Graph(np.arange(SIZE), random_links(random, SIZE, weighted=True), features, list("abcd"))


@pytest.mark.parametrize("architecture", ["gcn", "sage", "gin", "sgc", "rgcn"])
def test_a_training_step_stays_on_the_device(graph, architecture):
    known = KnownLabels(
        np.arange(SIZE) % 3, np.resize([TRAIN, VALIDATION], SIZE), list("xyz"), None
    )
    with OneDevice():
        trainer = Trainer(graph, known, Design(architecture, 2, 5, 1), 0, "meta")
        parameters = trainer.initial()
        loss = trainer.loss(trainer.logits(parameters, dropout=True), TRAIN)
        Adam(parameters.values(), 0.1).minimise(loss)
    assert loss.is_meta and all(each.is_meta for each in parameters.values())


@pytest.mark.parametrize("architecture", ["gcn", "sage", "gin", "sgc"])
def test_a_masks_gradient_stays_on_the_device(graph, architecture):
    layers = random_network(np.random.default_rng(0), graph.links, architecture)[0].layers
    network = Stack([layer.to("meta") for layer in layers]).network(graph)
    mask = torch.ones(graph.links.count, device="meta", requires_grad=True)
    with OneDevice():
        (gradient,) = torch.autograd.grad(Masked(network).logits(mask).sum(), mask)
    assert gradient.is_meta


def test_a_weight_left_on_the_cpu_is_noticed(graph):
    first, last = random_network(np.random.default_rng(0), graph.links)[0].layers
    network = Stack([first.to("meta"), last]).network(graph)
    with OneDevice(), pytest.raises(AssertionError):
        network.soft_logits(torch.ones(graph.links.count, device="meta"))
