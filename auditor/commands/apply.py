"""`audit apply`: an audit's remedy, on new data."""

import contextlib
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditor.commands.apply_checks import check_data, check_groups, check_model
from auditor.commands.audited_spec import as_audited
from auditor.commands.tasks import part_of
from auditor.errors import InputError, suggestion
from auditor.folder import shipping
from auditor.folder.access import private_files
from auditor.folder.copies import check_replaceable, write_copies
from auditor.folder.input_signature import InputSignature, own_scores, read_signature
from auditor.folder.opening import open_unaltered
from auditor.folder.predictions import output_columns
from auditor.folder.tables import as_text, csv_bytes, without_escapes
from auditor.graph import features
from auditor.graph.dataset import unlabelled
from auditor.graph.graph import Graph
from auditor.graph.groups import grouping_of
from auditor.graph.source import Source
from auditor.models.baseline import Baseline
from auditor.models.in_blocks import read_for
from auditor.models.kinds import kind_of
from auditor.models.module import OwnModule
from auditor.models.recorded import Recorded
from auditor.models.submitted import Audited, ModelKind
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
    if request.spec.task != results.task:
        raise InputError(f"{folder} is an audit of {results.task}, and the spec is not.")
    inputs = [request.path(written) for written in request.inputs().values()]
    if out:
        _check_target(out, inputs)
    signature = read_signature(folder, results)
    request = as_audited(request, results, signature)
    name = remedy or results.recommendation.remedy
    rows = part_of(results.task, "apply")(folder, results, signature, request, name, data, module)
    if out:
        write_copies(out.parent, {out.name: csv_bytes(rows)}, private_files(request))
    return without_escapes(pd.DataFrame(rows))


def apply_to_classifier(
    folder: Path,
    results: Results,
    signature: InputSignature,
    request: Request,
    remedy: str,
    data: Any,
    module: Any,
) -> dict[str, Any]:
    """A row for each scored node: its decisions and probabilities, its group and its cut-off."""
    candidate = _candidate(folder, remedy)
    if candidate and not results.scope.sample:  # it may need what only a whole graph gives
        request = replace(request, spec=request.spec.model_copy(update={"sample": False}))
    with contextlib.closing(_kind(folder, results, request, module)) as kind:
        kind.audited = Audited(signature.scale, signature.flow)
        system = _system(folder, results, signature, kind, candidate, data)
        changed = candidate.apply(system) if candidate else system
    columns = output_columns(
        {"submitted": system.outputs, "recommended": changed.outputs}, system.classes
    )
    rows = {"node": as_text(system.graph.ids), **columns, **_rule_columns(system, candidate)}
    return {name: values[: system.graph.scored] for name, values in rows.items()}


def _rule_columns(system: System, candidate: Candidate | None) -> dict[str, np.ndarray]:
    """The group that the remedy reads, if any, and the cut-off in the owner's units."""
    size = system.graph.links.size
    groups = np.full(size, "", dtype=object)
    for grouping in system.groupings:
        groups = as_text([*grouping.names, ""])[grouping.codes]
    cutoff = system.submitted.rule.cutoff
    if cutoff is None and len(system.classes) == 2 and system.submitted.model:
        cutoff = 0.5
    own = np.nan if cutoff is None else round(float(system.submitted.scale.to_score(cutoff)), 6)
    cutoffs = np.full(size, own)
    return {
        "group": groups,
        "cutoff": candidate.cutoffs_of(system, cutoffs) if candidate else cutoffs,
    }


def _check_target(out: Path, inputs: list[Path]) -> None:
    """It may replace an untouched file of this command's, and no other."""
    if out.resolve() in (file.resolve() for file in inputs):
        raise InputError(f"--out {out} is one of the spec's inputs. Give another --out.")
    check_replaceable(out)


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
        if results.model.access == "trained":
            raise InputError(
                "This audit was of a baseline that it trained, and its remedy is for that model."
                " Leave `model` out of the spec, or audit your own model first."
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
    folder: Path,
    results: Results,
    signature: InputSignature,
    kind: ModelKind,
    candidate: Candidate | None,
    data: Any,
) -> System:
    """The submitted model on the new data, with whatever else the candidate reads."""
    trained = shipping.read_trained(folder)[0]
    classes = results.scope.classes
    built_in = isinstance(kind, Baseline)
    kind, source = read_for(kind, data, classes=classes)
    encoder = trained.encoder if built_in else None
    source, graph, known = unlabelled(source, kind.request.spec, kind.oriented, classes, encoder)
    groups = candidate.groups if candidate else []
    if not isinstance(kind, Recorded):
        check_data(source, signature, kind.request)
    check_groups(source, groups, results)
    training = graph
    needs_training = built_in or (candidate is not None and candidate.reads_training_graph)
    if needs_training and not built_in and trained.encoder:
        training = features.encoded_graph(source, trained.encoder)[0]
    if needs_training and len(training.feature_names) != trained.features:
        raise InputError(
            f"The saved model takes {trained.features:,} features, and this data has"
            f" {len(training.feature_names):,}."
        )
    if source.linked and graph.links.directed != results.scope.directed:
        raise InputError(
            f"The audited graph was {'' if results.scope.directed else 'un'}directed, and this"
            " one is not. Check data.directed."
        )
    submitted = kind.submit(source, graph, known, results.provenance.seed, Work())
    if not built_in:
        _check_same_model(results, signature, kind.plain, source, graph)
    groupings = [grouping_of(source, group, as_audited=True) for group in groups]
    system = System(submitted, graph, training, classes, groupings, submitted.outputs)
    if signature.scores and signature.scale.kind != "probability":
        if isinstance(kind.plain, OwnModule):
            raise InputError(
                f"The audited scores were in {signature.scale.kind}, and a module’s are not."
            )
        signature.scores.check_numbers(own_scores(system), "The score", strictly=True)
    return system


def _check_same_model(
    results: Results, signature: InputSignature, kind: ModelKind, source: Source, graph: Graph
) -> None:
    if kind.runs_code and results.model.access != "recorded":
        now = signature.probe and kind.probe(source, graph, results.scope.classes, signature.probe)
        check_model(kind.request, results, kind.code_files(), (signature.probe, now))
    elif kind.runs_code or results.model.access != "recorded":
        warnings.warn("Nothing could check that this is the audited model.", stacklevel=1)
