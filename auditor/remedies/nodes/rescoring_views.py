"""What rescoring knows of a case: several views of its class, none of which reads a label."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import log_softmax, softmax

from auditor.fingerprint import fingerprint
from auditor.graph.graph import Links
from auditor.remedies.nodes.link_inputs import lent
from auditor.remedies.nodes.own_record import OwnRecord
from auditor.tasks.classes.estimated_labels import neighbour_mean
from auditor.tasks.nodes.system import System

FLOOR = 0.02  # added to a neighbours' probability, so that its logarithm is finite
_VIEWS: WeakKeyDictionary[System, tuple[str, dict[str, np.ndarray]]] = WeakKeyDictionary()


def views_of(system: System, record: OwnRecord, *, linked: bool = False) -> dict[str, np.ndarray]:
    """Returns each view by name, as (nodes, classes) of log-probabilities.

    A batch from a graph that is `linked` gets the views of its links, even if it has none.
    """
    linked |= system.graph.links.count > 0
    key = fingerprint([record, linked])
    if system not in _VIEWS or _VIEWS[system][0] != key:
        own = record.scores(system.training_graph.features)
        _VIEWS[system] = key, views_with(system, own, linked=linked)
    return _VIEWS[system][1]


def views_with(system: System, own: np.ndarray, *, linked: bool = False) -> dict[str, np.ndarray]:
    """The same, from the logits that each node's own record gives."""
    scores = np.nan_to_num(system.outputs.scores, nan=1 / len(system.classes)).astype(np.float32)
    views = {"model": np.log(np.maximum(scores, 1e-12)), "own": log_softmax(own, axis=1)}
    links = system.graph.links
    if not (links.count or linked):
        return views
    if system.model.predictor is not None:
        views["alone"] = log_softmax(system.logits_alone, axis=1)
    if system.keep is not None:
        links = links.keeping(system.keep)
    mean = neighbour_mean(links)
    by_model = lent(links, scores)
    by_record = lent(links, softmax(own, axis=1))
    around = {
        "neighbours": mean @ by_model,
        "neighbours_own": mean @ by_record,
        "best_neighbour": _largest_among_senders(links, by_model),
        "further": mean @ (mean @ ((by_model + by_record) / 2)),
    }
    return views | {name: np.log(values + FLOOR) for name, values in around.items()}


def _largest_among_senders(links: Links, values: np.ndarray) -> np.ndarray:
    linked = links.degree > 0
    largest = np.zeros_like(values)
    if linked.any():
        starts = links.incoming.indptr[:-1][linked]
        for label, column in enumerate(values.T):
            largest[linked, label] = np.maximum.reduceat(column[links.incoming.indices], starts)
    return largest


def thinness(system: System) -> np.ndarray:
    """Returns 1 for a node with no links, falling towards 0 as it has more."""
    return (1 / np.sqrt(1 + system.graph.links.degree)).astype(np.float32)
