"""evidence/affected.csv: the people whose decisions the owner should look at again."""

from typing import Any

import numpy as np

from auditor.audits.kind import Audited
from auditor.audits.nodes.predictions import named
from auditor.codes import NONE
from auditor.folder.tables import as_text, group_column


def _reasons(audited: Audited) -> dict[str, np.ndarray]:
    """Flags under each reason, over every scored node that the audit covers, held out or not."""
    dataset = audited.task.dataset
    if (favourable := dataset.known.favourable) is None:
        return {}
    decisions = audited.held_out.outputs.decisions[: dataset.graph.scored]
    refused = (decisions != favourable) & (decisions != NONE)
    refused &= True if dataset.picked is None else dataset.picked
    advised = audited.search.systems.get("recommended")
    after = advised.outputs.decisions[: len(refused)] if advised else decisions
    return {
        "wrongly_refused": refused & (dataset.labels[: len(refused)] == favourable),
        "remedy_would_favour": refused & (after == favourable),
    }


def look_back(audited: Audited) -> dict[str, Any]:
    return {"affected": {reason: int(rows.sum()) for reason, rows in _reasons(audited).items()}}


def affected_columns(audited: Audited) -> dict[str, np.ndarray]:
    """A row for each person and reason. A group is blank unless it is really known."""
    dataset = audited.task.dataset
    system = audited.development.submitted.whole
    found = _reasons(audited)
    ids = dataset.graph.ids
    by_id = [sorted(np.flatnonzero(rows), key=ids.__getitem__) for rows in found.values()]
    nodes = np.array([node for own in by_id for node in own], dtype=int)
    columns = {
        "node": as_text(ids[nodes]),
        "reason": np.repeat(list(found), list(map(len, by_id))).astype(object),
    }
    columns |= {group_column(g.key): named(g.names, g.codes[nodes]) for g in dataset.groupings}
    if periods := dataset.periods:
        columns["period"] = named(periods.names, periods.codes[nodes])
    scores = audited.held_out.outputs.probabilities
    columns["score"] = np.full(len(nodes), np.nan)
    if scores is not None:
        own = scores[nodes, system.scored_class(dataset.known.favourable)]
        columns["score"] = np.round(system.submitted.scale.to_score(own), 9)
    return columns
