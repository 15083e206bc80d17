"""Synthetic undirected graphs in which a gap has a known cause.

Customers link to contacts, mostly of their own outcome. Only customers have a group, and every
node has two noisy signs of its outcome.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

CAUSES = ("own_features", "neighbours", "degree")
NOISE_FEATURES = 3


def planted(
    causes: Collection[str],
    seed: int,
    size: int = 8_000,
    *,
    shift: float = 2.5,
    misled: float = 0.3,
    degree: int = 8,
) -> Data:
    """`group` is "a" for the customers whom the causes act on. `other` is a random attribute.

    The causes lower one feature by `shift`, send a share `misled` of links to the other outcome,
    and leave one link in place of `degree`.
    """
    random = np.random.default_rng(seed)
    customer = np.arange(size) < size // 2
    affected = customer & (random.random(size) < 0.5)
    labels = (random.random(size) < 0.5).astype(int)
    x = random.normal(size=(size, 2 + NOISE_FEATURES))
    x[:, :2] += np.where(customer, 0.5, 1.0)[:, None] * (labels[:, None] - 0.5)
    if "own_features" in causes:
        x[affected, 0] -= shift
    links = np.where(affected & ("degree" in causes), 1, degree)[customer]
    source = np.repeat(np.flatnonzero(customer), links)
    kind = np.where(random.random(len(source)) < 0.9, labels[source], 1 - labels[source])
    if "neighbours" in causes:
        kind[affected[source] & (random.random(len(source)) < misled)] = 0
    target = np.empty_like(source)
    for label in (0, 1):
        contacts = np.flatnonzero(~customer & (labels == label))
        target[kind == label] = random.choice(contacts, (kind == label).sum())
    # Contacts and affected customers do not train, so the model cannot learn to undo the causes.
    part = np.where(customer, random.choice(3, size, p=[0.3, 0.3, 0.4]), -1)
    return Data(
        x=torch.tensor(x, dtype=torch.float32),
        y=torch.tensor(labels),
        edge_index=torch.tensor(np.stack([np.append(source, target), np.append(target, source)])),
        train_mask=torch.tensor((part == 0) & ~affected),
        val_mask=torch.tensor(part == 1),
        test_mask=torch.tensor(part == 2),
        group=np.where(customer, np.where(affected, "a", "b"), "").tolist(),
        other=np.where(customer, random.choice(["x", "y"], size), "").tolist(),
    )


def spec(seed: int, **keys: Any) -> dict[str, Any]:
    """For a planted graph, with a GraphSAGE trained briefly."""
    model = {"architecture": "sage", "layers": 1, "epochs": 60}
    return {
        "data": {"favourable": 1, "synthetic": True},
        "groups": [{"by": "group"}],
        "model": model,
        "seed": seed,
        **keys,
    }
