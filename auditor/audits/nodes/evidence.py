"""The files under evidence/."""

from functools import partial
from pathlib import Path

import numpy as np

from auditor.audits.nodes.look_back import write_affected
from auditor.audits.nodes.opening import NodeAudited
from auditor.audits.nodes.predictions import output_columns, rows_with
from auditor.audits.nodes.trained import write_trained
from auditor.codes import NONE
from auditor.folder.digests import PSEUDONYM_KEY
from auditor.folder.saved_remedies import write_state
from auditor.folder.tables import as_text, named, write_csv, write_key
from auditor.graph.graph import Graph
from auditor.graph.neighbourhoods import ScoredLinks
from auditor.remedies.choice import Attempt
from auditor.remedies.nodes.retraining import Retraining
from auditor.results.audit import Audit, Results
from auditor.results.explanations import Shift
from auditor.results.record import Skipped


def write_evidence(folder: Path, results: Results, audited: NodeAudited) -> None:
    """Writes a classifier's evidence/."""
    files = folder / "evidence"
    systems = audited.search.systems
    classes = results.scope.classes
    labels = named(classes, audited.task.dataset.labels)
    columns = rows_with(audited, labels, partial(output_columns, classes))
    write_shared(folder, results, audited, columns)
    if results.affected:
        write_affected(files, audited)
    write_representatives(files, results.shift)
    _write_paths(files, results)
    _write_flips(files / "flips.csv", results)
    retraining = audited.search.attempts[Retraining.name]
    if "alternative" in systems and isinstance(retraining, Attempt):
        write_state(files / "alternative.pt", retraining.best.candidate.tensors)


def write_shared(
    folder: Path, results: Audit, audited: NodeAudited, columns: dict[str, np.ndarray]
) -> None:
    """Writes the predictions, the mask, a trained baseline and any key to the pseudonyms."""
    files = folder / "evidence"
    task = audited.task
    graph = task.dataset.graph
    hidden = results.style.pseudonymised
    if hidden:  # rows in the data's own order would give the pseudonyms away
        order = np.argsort(graph.ids[: graph.scored], kind="stable")
        columns = {name: values[order] for name, values in columns.items()}
        write_key(folder / PSEUDONYM_KEY, (graph.real or graph).ids, task.source.ids)
    write_csv(files / "predictions.csv", columns)
    system = audited.development.submitted
    masked = audited.search.systems.get("mitigated", system)
    _write_removed(files / "removed_edges.csv", masked.graph, masked.keep, hidden=hidden)
    write_trained(folder, system, task.spec.model, task.dataset.encoder)
    if weights := system.model.weights:
        write_state(files / "model.pt", weights.state)


def _write_removed(file: Path, graph: Graph, keep: np.ndarray | None, *, hidden: bool) -> None:
    links = graph.links
    removed = np.flatnonzero(~keep) if keep is not None else np.arange(0)
    removed = removed[np.unique(links.originals[removed], return_index=True)[1]]
    source, target = graph.ids[links.as_listed()[:, removed]]
    if hidden and not links.directed and not links.schema.typed:
        source, target = np.sort([source, target], axis=0)
    columns = {"source": as_text(source), "target": as_text(target)}
    if links.schema.typed:
        columns["type"] = as_text([each.name for each in links.schema.link_types])[
            links.link_type[removed]
        ]
    if (links.features is not None or graph.real) and links.rows is not None and not hidden:
        columns["listed"] = links.rows[removed] + 1  # which of several links between two nodes
    if graph.real and links.schema.anchors:
        real = graph.real.links
        by_row = np.argsort(np.asarray(real.rows))
        edges = by_row[
            np.searchsorted(np.asarray(real.rows)[by_row], np.asarray(links.rows)[removed])
        ]
        cases = ScoredLinks.of(real, graph.real.scored).cases[edges]
        columns["id"] = as_text(np.where(cases == NONE, "", graph.real.ids[cases]))
    order = np.lexsort((target, source)) if hidden else slice(None)
    write_csv(file, {name: values[order] for name, values in columns.items()})


def write_representatives(files: Path, shift: Shift | Skipped) -> None:
    """Writes representatives.csv, which is empty if there are none."""
    chosen = [] if isinstance(shift, Skipped) else shift.representatives
    write_csv(
        files / "representatives.csv",
        {
            "node": as_text([each.node for each in chosen]),
            "class": as_text([each.label for each in chosen]),
            "group": as_text([each.group for each in chosen]),
            "before": [each.before for each in chosen],
            "after": [each.after for each in chosen],
        },
    )


def _write_paths(files: Path, results: Results) -> None:
    rows = [(each, rank, path) for each in results.paths for rank, path in enumerate(each.paths, 1)]
    columns = {
        "node": as_text([each.node for each, _, _ in rows]),
        "rank": [rank for _, rank, _ in rows],
        "path": as_text([" > ".join(path.nodes) for _, _, path in rows]),
        "kind": [path.kind for _, _, path in rows],
    }
    for at, name in enumerate(results.scope.classes):
        columns[f"contribution:{name}"] = [path.contribution[at] for _, _, path in rows]
    write_csv(files / "paths.csv", columns | {"exact": [each.exact for each, _, _ in rows]})


def _write_flips(file: Path, results: Results) -> None:
    cases = [] if isinstance(results.flips, Skipped) else results.flips.cases
    rows = [(case.node, edit) for case in cases for edit in case.edits]
    write_csv(
        file,
        {
            "node": as_text([node for node, _ in rows]),
            "kind": [edit.kind for _, edit in rows],
            "other": as_text([edit.other or "" for _, edit in rows]),
            "feature": as_text([edit.feature or "" for _, edit in rows]),
            "value": [edit.value for _, edit in rows],
        },
    )
