"""Whether a model's amounts follow the true ones, and the features that give them away."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.graph.graph import Graph
from auditor.graph.matrices import dense
from auditor.graph.source import AMOUNT
from auditor.models.model import Outputs
from auditor.models.submitted import Submitted
from auditor.results.amounts import AmountModel
from auditor.results.findings import Estimate
from auditor.results.scope import RevealingFeature
from auditor.statistics.group_means import Error
from auditor.statistics.intervals import ALPHA
from auditor.tasks.amounts.target import Amounts, correlation, errors_of
from auditor.tasks.nodes.cohort import Cohort

LEAK_CORRELATION = 0.99
MOST_COLUMNS = 500
MOST_ROWS = 20_000


def measured_fields(cases: Cohort, outputs: Outputs) -> dict[str, Any]:
    """Returns the fields of `AmountModel` that are measured."""
    given = outputs.scores[cases.nodes, 0]
    known, errors, shares = errors_of(cases, outputs)
    found: dict[str, Any] = dict.fromkeys(("error_of_mean", "explained", "correlation"))
    # Where only those who were given one amount have a true one, nothing shows how good it is.
    is_seen = np.ptp(given) == 0 or len(np.unique(outputs.scores[known.nodes, 0])) > 1
    if is_seen and len(known) > 1 and np.ptp(known.labels) > 0:
        by_mean = known.labels - shares @ known.labels
        total = shares @ by_mean**2
        left = shares @ errors**2 / total
        error = Error.of(shares * (left * by_mean**2 - errors**2) / total, known.clusters)
        low, high = error.about(1 - left, ALPHA)
        found["explained"] = Estimate(value=1 - left, interval=(low, min(high, 1)))
        found["error_of_mean"] = float(shares @ np.abs(by_mean))
        found["correlation"] = correlation(known, outputs)
    measured = {
        "mean": float(np.average(given, weights=cases.weights)),
        "error": cases.quality(outputs),
    }
    return found | measured | {"one_answer": bool(np.ptp(given) == 0)}


def amount_model(submitted: Submitted, cases: Cohort) -> AmountModel:
    """Returns what the results say of the submitted model."""
    assert isinstance(cases.target, Amounts)
    stated = {
        name: getattr(submitted, name) for name in ("access", "design", "notes", "reproduced")
    }
    return AmountModel.model_validate(
        stated | {"favourable": cases.target.wanted} | measured_fields(cases, submitted.outputs)
    )


def leaks(graph: Graph, amounts: np.ndarray | None) -> list[RevealingFeature]:
    """Returns the features that rank the true amounts almost exactly. `auc` is that correlation."""
    if amounts is None or not 0 < len(graph.feature_names) <= MOST_COLUMNS:
        return []
    rows = np.flatnonzero(~np.isnan(amounts))[:MOST_ROWS]
    ranks = (
        pd.DataFrame(np.column_stack([dense(graph.features[rows]), amounts[rows]]))
        .rank()
        .to_numpy()
    )
    ranks = (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9)
    found = zip(
        graph.feature_names, np.abs(ranks[:, -1] @ ranks[:, :-1]) / max(len(rows), 1), strict=True
    )
    return [
        RevealingFeature(feature=name, reveals=AMOUNT, auc=size)
        for name, size in found
        if size >= LEAK_CORRELATION
    ]
