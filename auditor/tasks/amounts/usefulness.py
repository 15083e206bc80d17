"""Whether a model's amounts beat always giving the mean, and whether its test proves anything."""

from typing import Any

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.graph.encoder import column_of
from auditor.graph.graph import Graph
from auditor.graph.matrices import dense
from auditor.graph.source import AMOUNT
from auditor.models.model import Outputs
from auditor.models.submitted import Submitted
from auditor.results.amounts import AmountModel
from auditor.results.findings import Change, Estimate
from auditor.results.scope import RevealingFeature
from auditor.statistics.group_means import Error
from auditor.statistics.intervals import ALPHA
from auditor.statistics.trust import Trust
from auditor.tasks.nodes.cohort import Cohort

LEAK_CORRELATION = 0.99
MOST_COLUMNS = 500
MOST_ROWS = 20_000


def errors_of(cases: Cohort, outputs: Outputs) -> tuple[Cohort, np.ndarray, np.ndarray]:
    """Returns the cases with a true amount, their errors, and their shares of the weight."""
    known = cases.subset(cases.labels != NONE)
    truth = np.empty(0) if known.amounts is None else known.amounts
    weights = np.ones(len(known)) if known.weights is None else known.weights
    return known, outputs.scores[known.nodes, 0] - truth, weights / (weights.sum() or 1)


def mean_error(cases: Cohort, outputs: Outputs) -> float | None:
    known, errors, shares = errors_of(cases, outputs)
    return float(shares @ np.abs(errors)) if len(known) else None


def error_change(cases: Cohort, before: Outputs, after: Outputs) -> Change | None:
    """Returns the change in the mean size of the errors."""
    known, errors, shares = errors_of(cases, before)
    if len(known) < 2:
        return None
    moves = np.abs(errors_of(cases, after)[1]) - np.abs(errors)
    change = float(shares @ moves)
    return Change(
        value=change,
        interval=Error.of(shares * (moves - change), known.clusters).about(change, ALPHA),
    )


def quality(cases: Cohort, outputs: Outputs) -> dict[str, Any]:
    """Returns the fields of `AmountModel` that are measured."""
    given = outputs.scores[cases.nodes, 0]
    known, errors, shares = errors_of(cases, outputs)
    found: dict[str, Any] = dict.fromkeys(("error_of_mean", "explained"))
    if known.amounts is not None and len(known) > 1 and np.ptp(known.amounts) > 0:
        by_mean = known.amounts - shares @ known.amounts
        total = shares @ by_mean**2
        left = shares @ errors**2 / total
        error = Error.of(shares * (left * by_mean**2 - errors**2) / total, known.clusters)
        low, high = error.about(1 - left, ALPHA)
        found["explained"] = Estimate(value=1 - left, interval=(low, min(high, 1)))
        found["error_of_mean"] = float(shares @ np.abs(by_mean))
    measured = {
        "mean": float(np.average(given, weights=cases.weights)),
        "error": mean_error(cases, outputs),
    }
    return found | measured | {"one_answer": bool(np.ptp(given) == 0)}


def amount_model(submitted: Submitted, cases: Cohort, favourable: str | None) -> AmountModel:
    stated = {
        name: getattr(submitted, name) for name in ("access", "design", "notes", "reproduced")
    }
    return AmountModel.model_validate(
        stated | {"favourable": favourable} | quality(cases, submitted.outputs)
    )


def trust_in_amounts(
    attested: list[str], leaks: list[RevealingFeature], model: AmountModel, unseen: bool
) -> Trust:
    """`unseen` says that the data is a log, or has the owner's split."""
    return Trust(
        attested=tuple(attested),
        may_have_trained=not (unseen or model.access == "trained"),
        leaks=tuple(column_of(each.feature) for each in leaks),
        useful=model.shown_useful,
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
