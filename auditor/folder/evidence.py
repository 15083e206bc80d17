"""The files under evidence/."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from auditor.folder.manifest import PSEUDONYM_KEY
from auditor.folder.tables import as_text, group_column, write_csv
from auditor.graph.dataset import Dataset
from auditor.graph.graph import SPLITS
from auditor.models.model import Outputs
from auditor.models.training import Weights
from auditor.results.audit import Results
from auditor.results.record import Skipped, Subject


@dataclass(frozen=True, eq=False)
class Evidence:
    dataset: Dataset
    real_ids: np.ndarray
    clusters: np.ndarray
    subjects: dict[Subject, Outputs]
    keep: np.ndarray | None
    weights: dict[str, Weights | None]


def write_evidence(folder: Path, results: Results, evidence: Evidence) -> None:
    files, graph = folder / "evidence", evidence.dataset.graph
    files.mkdir()
    ids, hidden = as_text(graph.ids), results.style.pseudonymised
    # Rows in the data's own order would give the pseudonyms away.
    order = np.argsort(graph.ids) if hidden else np.arange(len(ids))
    write_csv(
        files / "predictions.csv", {k: v[order] for k, v in _predictions(ids, evidence).items()}
    )
    removed = (
        graph.links.edges[:, :0] if evidence.keep is None else graph.links.edges[:, ~evidence.keep]
    )
    if hidden:
        ranks = np.argsort(order)[removed]
        ranks = ranks if graph.links.directed else np.sort(ranks, axis=0)
        removed = order[ranks[:, np.lexsort(ranks[::-1])]]
        write_csv(
            folder / PSEUDONYM_KEY,
            {"pseudonym": ids[order], "node": as_text(evidence.real_ids)[order]},
        )
    write_csv(files / "removed_edges.csv", {"source": ids[removed[0]], "target": ids[removed[1]]})
    _write_explanations(files, results)
    for name, weights in evidence.weights.items():
        if weights:
            with (files / f"{name}.pt").open("wb") as file:
                torch.save(weights.tensors(), file)


def _predictions(ids: np.ndarray, evidence: Evidence) -> dict[str, np.ndarray]:
    def named(names: list[str] | tuple[str, ...], codes: np.ndarray) -> np.ndarray:
        return as_text([*names, ""])[codes]

    dataset, classes = evidence.dataset, evidence.dataset.known.classes
    columns = {
        "node": ids,
        "split": named(SPLITS, dataset.known.split),
        "label": named(classes, dataset.labels),
    }
    columns |= {group_column(g.key): named(g.names, g.codes) for g in dataset.groupings}
    for subject, outputs in evidence.subjects.items():
        columns[subject] = named(classes, outputs.decisions)
    for subject, outputs in evidence.subjects.items():
        if outputs.probabilities is not None:
            columns |= {
                f"{subject}:{name}": outputs.scores[:, at] for at, name in enumerate(classes)
            }
    return columns | {"cluster": evidence.clusters, "degree": dataset.graph.links.degree}


def _write_explanations(files: Path, results: Results) -> None:
    chosen = [] if isinstance(results.shift, Skipped) else results.shift.representatives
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
