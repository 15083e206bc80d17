"""evidence/affected.csv: the people whose decisions the owner should look at again."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet

from auditor.audits.nodes.opening import NodeAudited
from auditor.codes import NONE
from auditor.folder.tables import as_text, group_column, named, write_csv
from auditor.models.model import Outputs
from auditor.population.groups import Grouping
from auditor.statistics import copies as tallied
from auditor.tables.column import Categories
from auditor.tables.tally import Tally


def _as_decided(audited: NodeAudited) -> Outputs:
    """Of a random model, it is the owner's call that people were given, and not the audit's."""
    if audited.held_out.as_recorded:
        return audited.development.submitted.whole.model.as_served
    return audited.held_out.outputs


def _reasons(audited: NodeAudited) -> dict[str, np.ndarray]:
    """Flags under each reason, over every scored node that the audit covers, held out or not."""
    dataset = audited.task.dataset
    if (favourable := dataset.known.favourable) is None:
        return {}
    decisions = _as_decided(audited).decisions[: dataset.graph.scored]
    refused = (decisions != favourable) & (decisions != NONE)
    refused &= True if dataset.picked is None else dataset.picked
    advised = audited.search.systems.get("recommended")
    after = advised.outputs.decisions[: len(refused)] if advised else decisions
    return {
        "wrongly_refused": refused & (dataset.labels[: len(refused)] == favourable),
        "remedy_would_favour": refused & (after == favourable),
    }


def affected(audited: NodeAudited) -> dict[str, int]:
    """Returns how many people there are under each reason."""
    copies = audited.task.dataset.graph.copies
    found = _reasons(audited)
    return {reason: tallied.count(rows, copies) for reason, rows in found.items()}


def write_affected(files: Path, audited: NodeAudited) -> None:
    """Writes affected.csv or, for a long log, which is read again, affected.parquet."""
    if (tally := audited.task.source.tally) is None:
        write_csv(files / "affected.csv", _affected_columns(audited))
        return
    tables = _affected_rows(audited, tally)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(files / "affected.parquet", first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _affected_rows(audited: NodeAudited, tally: Tally) -> Iterator[pyarrow.Table]:
    dataset = audited.task.dataset
    described: dict[str, Grouping | Categories] = {
        group_column(each.key): each for each in dataset.groupings
    }
    described |= {"period": dataset.periods} if dataset.periods else {}
    found = _reasons(audited)
    for lines, ids, scores in tally.rows():
        for reason, flags in found.items():
            rows = np.flatnonzero(flags[lines])
            columns = {"node": ids.take(rows), "reason": pyarrow.repeat(reason, len(rows))}
            for name, each in described.items():
                columns[name] = pyarrow.array([*each.names, ""]).take(
                    each.codes[lines[rows]] % (len(each.names) + 1)
                )
            yield pyarrow.table(columns | {"score": scores.take(rows)})


def _affected_columns(audited: NodeAudited) -> dict[str, np.ndarray]:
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
    scores = _as_decided(audited).probabilities
    columns["score"] = np.full(len(nodes), np.nan)
    if scores is not None:
        own = scores[nodes, system.scored_class(dataset.known.favourable)]
        columns["score"] = np.round(system.model.scale.to_score(own), 9)
    return columns
