"""Checking an audit folder from its own files alone."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import CheckFailed, InputError
from auditor.folder.manifest import MANIFEST, RESULTS, altered_files, audit_id
from auditor.folder.tables import group_column, read_csv
from auditor.results.audit import Manifest, NewerFormat, Results, read
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.spec.schema import Criterion
from auditor.statistics.findings import assess
from auditor.statistics.rates import group_rates
from auditor.statistics.sample import Sample

RECOMPUTED = {
    "value",
    "interval",
    "verdict",
    "worst",
    "beyond_chance",
    "decisive",
    "comparisons",
    "cases_needed",
    "below_four_fifths",
}
REQUIRED = (RESULTS, "report.html", "evidence/predictions.csv", "evidence/removed_edges.csv")


def open_unaltered(folder: Path) -> tuple[Results, Manifest]:
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    problems = []
    try:
        manifest = read(Manifest, folder / MANIFEST)
        problems += altered_files(folder, manifest)
        problems += [
            f"{name} is not in the manifest" for name in REQUIRED if name not in manifest.outputs
        ]
        results = read(Results, folder / RESULTS)
        if (
            not manifest.audit_id
            == results.audit_id
            == audit_id(json.loads((folder / RESULTS).read_bytes()))
        ):
            problems.append(f"{RESULTS} does not match the audit id")
    except NewerFormat:
        raise
    except InputError as error:
        problems.append(str(error))
    fail_on(problems, f"{folder} does not verify")
    return results, manifest


def verify(folder: Path) -> tuple[Results, Manifest]:
    results, manifest = open_unaltered(folder)
    try:
        problems = list(_recomputed(folder, results))
    except (KeyError, ValueError, IndexError) as error:
        problems = [f"evidence/predictions.csv does not fit {RESULTS} ({error})"]
    fail_on(problems, f"{folder} does not verify")
    return results, manifest


def fail_on(problems: list[str], heading: str) -> None:
    if problems:
        raise CheckFailed("\n  ".join([f"{heading}:", *problems[:20]]))


def differences(stored: Any, fresh: Any, where: str, within: float = 1e-9) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in stored:
            yield from differences(stored[key], fresh.get(key), f"{where}.{key}", within)
    elif (
        isinstance(stored, list | tuple)
        and isinstance(fresh, list | tuple)
        and len(stored) == len(fresh)
    ):
        for at, (old, new) in enumerate(zip(stored, fresh, strict=True)):
            yield from differences(old, new, f"{where}[{at}]", within)
    elif stored != fresh and not (
        isinstance(stored, float)
        and isinstance(fresh, float)
        and math.isclose(stored, fresh, abs_tol=within)
    ):
        yield f"{where} is {str(stored)[:60]} in {RESULTS}, but comes out as {str(fresh)[:60]}"


def _recomputed(folder: Path, results: Results) -> Iterator[str]:
    rows = read_csv(folder / "evidence/predictions.csv")
    rows, mitigation = rows[rows["split"] == "test"], results.mitigation
    right = int((rows["label"] == rows["submitted"]).sum())
    accuracy = results.model.accuracy
    yield from differences([accuracy.count, accuracy.total], [right, len(rows)], "model.accuracy")
    useless = bool(right <= rows["label"].value_counts().max())
    yield from differences(
        results.model.no_better_than_commonest, useless, "model.no_better_than_commonest"
    )
    for at, finding in enumerate(results.findings):
        if (
            finding.subject == "mitigated"
            and isinstance(mitigation, Mitigation)
            and mitigation.protocol == "paper"
        ):
            continue
        criterion = Criterion.model_validate(
            {"metric": finding.metric, "tolerance": finding.tolerance}
        )
        fresh = assess(
            _sample(rows, results, finding.grouping, finding.subject),
            finding.grouping,
            criterion,
            finding.subject,
        )
        yield from differences(
            finding.model_dump(include=RECOMPUTED), fresh.model_dump(), f"findings[{at}]"
        )
    for at, rates in enumerate(results.rates):
        groups = group_rates(_sample(rows, results, rates.grouping, rates.subject))
        yield from differences(
            [g.model_dump() for g in rates.groups], [g.model_dump() for g in groups], f"rates[{at}]"
        )
    yield from _accuracies(rows, results)
    if isinstance(mitigation, Mitigation):
        removed = len(read_csv(folder / "evidence/removed_edges.csv"))
        yield from differences(mitigation.removed, removed, "mitigation.removed")


def _accuracies(rows: pd.DataFrame, results: Results) -> Iterator[str]:
    """Those that page 1 gives for the candidates."""
    mitigation, alternatives, stated = results.mitigation, results.alternatives, {}
    if isinstance(mitigation, Mitigation) and mitigation.protocol == "held_out":
        stated["mitigated"] = next(r.test.accuracy for r in mitigation.trade_offs if r.chosen)
    if isinstance(alternatives, Alternatives) and alternatives.recommended:
        stated["alternative"] = alternatives.recommended.accuracy
    for subject, accuracy in stated.items():
        fresh = float((rows["label"] == rows[subject]).mean())
        yield from differences(accuracy, fresh, f"the {subject} model’s accuracy")


def _sample(
    rows: pd.DataFrame, results: Results, grouping: str | list[str], subject: str
) -> Sample:
    classes, favourable = results.scope.classes, results.scope.favourable
    profile = next(each for each in results.scope.groupings if each.grouping == grouping)
    names, scores = (
        [group.group for group in profile.groups],
        [f"{subject}:{name}" for name in classes],
    )
    return Sample(
        labels=pd.Index(classes).get_indexer(rows["label"]),
        decisions=pd.Index(classes).get_indexer(rows[subject]),
        probabilities=rows[scores].to_numpy(dtype=float) if scores[0] in rows else None,
        groups=pd.Index(names).get_indexer(rows[group_column(grouping)]),
        clusters=rows["cluster"].to_numpy(dtype=np.int64),
        names=names,
        classes=classes,
        favourable=None if favourable is None else classes.index(favourable),
    )
