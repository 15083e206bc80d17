"""`audit apply`: an audit's remedy, on new data."""

import contextlib
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from auditor.commands.tasks import part_of
from auditor.errors import InputError, suggestion
from auditor.folder import shipping
from auditor.folder.copies import check_not_audited, starts_with
from auditor.folder.opening import open_unaltered
from auditor.folder.predictions import output_columns
from auditor.folder.provenance import input_digest
from auditor.folder.tables import as_text, without_escapes, write_csv
from auditor.graph import features
from auditor.graph.dataset import unlabelled
from auditor.graph.groups import grouping_of
from auditor.models.baseline import Baseline
from auditor.models.in_blocks import read_for
from auditor.models.kinds import kind_of
from auditor.models.submitted import ModelKind
from auditor.remedies.remedy import Candidate
from auditor.results.audit import Results
from auditor.results.remedies import NO_REMEDY
from auditor.spec.loader import Request
from auditor.tasks.classification.system import System
from auditor.work import Work


def apply(
    folder: Path,
    request: Request,
    remedy: str | None,
    out: Path | None,
    data: Any = None,
    module: Any = None,
) -> pd.DataFrame:
    """What the model gives for the spec's data, as submitted and under the remedy."""
    results, _ = open_unaltered(folder)
    if results.format_version == 1:
        raise InputError(f"{folder} is from a release that saved no remedy. Run the audit again.")
    if out:
        _check_target(out)
    if request.spec.task != results.task:
        raise InputError(f"{folder} is an audit of {results.task}, and the spec is not.")
    name = remedy or results.recommendation.remedy
    rows = part_of(results.task, "apply")(folder, results, request, name, data, module)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        partial = out.with_name(f".{out.name}.partial")
        write_csv(partial, rows)
        partial.replace(out)
    return without_escapes(pd.DataFrame(rows))


def apply_to_classifier(
    folder: Path, results: Results, request: Request, remedy: str, data: Any, module: Any
) -> dict[str, Any]:
    """A row for each scored node: its submitted and recommended decisions and probabilities."""
    candidate = _candidate(folder, remedy)
    if candidate and not results.scope.sample:  # it may need what only a whole graph gives
        request = replace(request, spec=request.spec.model_copy(update={"sample": False}))
    with contextlib.closing(_kind(folder, results, request, module)) as kind:
        system = _system(folder, results, kind, candidate, data)
        changed = candidate.apply(system) if candidate else system
    columns = output_columns(
        {"submitted": system.outputs, "recommended": changed.outputs}, system.classes
    )
    rows = {"node": as_text(system.graph.ids), **columns}
    return {name: values[: system.graph.scored] for name, values in rows.items()}


def _check_target(out: Path) -> None:
    """It may replace an earlier file of this command's, and no other."""
    check_not_audited(out, "--out")
    if out.exists() and not (out.is_file() and starts_with(out, b"node,submitted,recommended")):
        raise InputError(f"{out} exists, and `audit apply` did not write it. Give another --out.")


def _candidate(folder: Path, name: str) -> Candidate | None:
    if name == NO_REMEDY:
        return None
    if name not in (saved := shipping.saved_remedies(folder)):
        raise InputError(
            f"This audit did not try the remedy {name!r}. {suggestion(name, [*saved, NO_REMEDY])}"
        )
    return shipping.read_candidate(folder, name)


def _kind(folder: Path, results: Results, request: Request, module: Any) -> ModelKind:
    """The spec's model, or else the baseline that the audit saved."""
    kind = kind_of(request, module)
    if not isinstance(kind, Baseline):
        audited = {each.key: each.sha256 for each in results.provenance.inputs}
        weights = request.spec.model.weights
        if weights and audited.get("model.weights") != input_digest(request.path(weights)):
            warnings.warn(
                "model.weights is not the file that was audited, so the remedy may not suit it.",
                stacklevel=1,
            )
        return kind
    trained, state = shipping.read_trained(folder)
    if trained.baseline is None:
        raise InputError(
            "This audit was of the team's own model, so the spec must name it under `model`."
        )
    if results.scope.folds:
        warnings.warn(
            "The audit trained a model for each fold. This is the first fold's.", stacklevel=1
        )
    from auditor.models.architectures import Design  # these import torch
    from auditor.models.training import Weights

    spec = request.spec.model_copy(update={"model": trained.baseline})
    return Baseline(replace(request, spec=spec), Weights(Design.of(trained.baseline), state, 0))


def _system(
    folder: Path, results: Results, kind: ModelKind, candidate: Candidate | None, data: Any
) -> System:
    """The submitted model on the new data, with whatever else the candidate reads."""
    trained = shipping.read_trained(folder)[0]
    classes = results.scope.classes
    built_in = isinstance(kind, Baseline)
    kind, source = read_for(kind, data, classes=classes)
    encoder = trained.encoder if built_in else None
    source, graph, known = unlabelled(source, kind.request.spec, kind.oriented, classes, encoder)
    training = graph
    needs_training = built_in or (candidate is not None and candidate.reads_training_graph)
    if needs_training and not built_in and trained.encoder:
        training = features.encoded_graph(source, trained.encoder)[0]
    if needs_training and len(training.feature_names) != trained.features:
        raise InputError(
            f"The saved model takes {trained.features:,} features, and this data has"
            f" {len(training.feature_names):,}."
        )
    if graph.links.directed != results.scope.directed:
        raise InputError(
            f"The audited graph was {'' if results.scope.directed else 'un'}directed, and this"
            " one is not. Check data.directed."
        )
    submitted = kind.submit(source, graph, known, results.provenance.seed, Work())
    groupings = [grouping_of(source, group) for group in candidate.groups] if candidate else []
    return System(submitted, graph, training, classes, groupings, submitted.outputs)
