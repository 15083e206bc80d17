"""`audit apply`: a classifier's remedy, on new data."""

import contextlib
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

from auditor.audits.apply_checks import check_data, check_model, checked_groups
from auditor.audits.kind import Shipped
from auditor.audits.nodes.old_formats import ranges_by_spread
from auditor.audits.nodes.predictions import NodeResults, columns_of_all, output_columns
from auditor.audits.nodes.trained import read_trained
from auditor.codes import NONE
from auditor.errors import InputError
from auditor.folder.tables import as_text, named
from auditor.graph import features
from auditor.graph.graph import Graph
from auditor.graph.source import Source
from auditor.models.kinds.baseline import Baseline
from auditor.models.kinds.in_blocks import read_for
from auditor.models.kinds.module import OwnModule
from auditor.models.kinds.recorded import Recorded
from auditor.models.kinds.registry import kind_of
from auditor.models.probe import GraphShape
from auditor.models.submitted import ModelKind
from auditor.population.dataset import unlabelled
from auditor.population.groups import grouping_of
from auditor.remedies.candidate import Candidate
from auditor.remedies.nodes.cutoffs import Cutoffs
from auditor.results.audit import NodeAudit, Results
from auditor.spec.loader import Request
from auditor.tasks.nodes.signature import own_scores
from auditor.tasks.nodes.system import System
from auditor.tasks.signature import InputSignature
from auditor.work import Work


def decisions(shipped: Shipped[Results, System], request: Request) -> dict[str, np.ndarray]:
    """A row for each scored node: its decisions and probabilities, its group and its cut-off."""
    candidate = shipped.candidate
    with new_batch(shipped, request) as system:
        changed = candidate.apply(system) if candidate else system
    subjects = {"submitted": system.outputs, "recommended": changed.outputs}
    columns = columns_of_all(subjects, partial(output_columns, system.classes))
    rows = {"node": as_text(system.graph.ids), **columns, **_rule_columns(system, candidate)}
    return {name: values[: system.graph.scored] for name, values in rows.items()}


@contextlib.contextmanager
def new_batch(shipped: Shipped[NodeResults, System], request: Request) -> Iterator[System]:
    """The audited model on the spec's data, both checked. It runs until the block ends."""
    if shipped.candidate and not shipped.results.scope.sample:  # it may need a whole graph
        request = request.changed(sample=False)
    with contextlib.closing(_kind(shipped, request)) as kind:
        yield _system(shipped, kind)


def load_model(shipped: Shipped[NodeResults, System], request: Request) -> None:
    """Reads the audit's own model, or checks the team's module as far as that needs no data."""
    kind = _kind(shipped, request)
    then = shipped.signature.probe
    if isinstance(kind, Baseline) and shipped.results.scope.folds:
        warnings.warn(
            "The audit trained a model for each fold. This is the first fold's.", stacklevel=1
        )
    if isinstance(kind, OwnModule) and then and then.shape:
        now = kind.answers(then.shape, shipped.results.scope.classes)
        check_model(request, shipped.results, kind.code_files(), (then, now))
        shipped.model.checked.add(then.shape)


def groups_read(system: System) -> np.ndarray:
    """Each node's group as the remedy reads it, or blanks if it reads none."""
    if not system.groupings:
        return np.full(system.graph.links.size, "", dtype=object)
    return named(system.groupings[-1].names, system.groupings[-1].codes)


def _rule_columns(system: System, candidate: Candidate | None) -> dict[str, np.ndarray]:
    """The group that the remedy reads, if any, and the cut-off in the owner's units."""
    cutoff = system.model.rule.cutoff
    if cutoff is None and len(system.classes) == 2 and system.model.predictor:
        cutoff = 0.5
    own = np.nan if cutoff is None else round(float(system.model.scale.to_score(cutoff)), 6)
    cutoffs = np.full(system.graph.links.size, own)
    cutoffs = candidate.cutoffs_of(system, cutoffs) if candidate else cutoffs
    is_undecided = system.outputs.decisions == NONE
    return {"group": groups_read(system), "cutoff": np.where(is_undecided, np.nan, cutoffs)}


def _kind(shipped: Shipped[NodeResults, System], request: Request) -> ModelKind:
    """The spec's model, or else the baseline that the audit saved."""
    trained, state = shipped.once(read_trained)
    kind = kind_of(request)
    kind.audited = shipped.model
    if not isinstance(kind, Baseline):
        if shipped.results.access == "trained":
            raise InputError(
                "This audit was of a baseline that it trained, and its remedy is for that model."
                " Leave `model` out of the spec, or audit your own model first."
            )
        return kind
    if trained.baseline is None:
        raise InputError(
            "This audit was of the team's own model, so name it under `model` in the spec or, in"
            " Python, pass the module as `model`."
        )
    from auditor.models.gnn.architectures import Design  # these import torch
    from auditor.models.gnn.training import Weights

    design = trained.baseline.model_copy(update={"output": request.spec.model.output})
    weights = Weights(Design.of(design), state, 0)
    return Baseline(request.changed(model=design), weights, audited=shipped.model)


def _system(shipped: Shipped[NodeResults, System], kind: ModelKind) -> System:
    """The submitted model on the new data, with whatever else the candidate reads."""
    results, signature, candidate = shipped.results, shipped.signature, shipped.candidate
    trained = shipped.once(read_trained)[0]
    classes = results.scope.classes
    built_in = isinstance(kind, Baseline)
    kind, source = read_for(kind, classes=classes)
    if results.scope.as_it_stood and source.decided is None:
        raise InputError("Each audited case had a time, and these have none. Give them theirs.")
    if candidate and candidate.reads_links and not source.linked:
        raise InputError("This remedy reads each case’s links. Give them, even if there are none.")
    encoder = trained.encoder if built_in else None
    source, graph, known = unlabelled(source, kind.request.spec, kind.oriented, classes, encoder)
    needs_training = built_in or (candidate is not None and candidate.reads_features)
    if needs_training or not isinstance(kind.plain, Recorded):
        columns = signature.columns or ranges_by_spread(trained.encoder)  # a log's, in format 3
        check_data(source, signature.model_copy(update={"columns": columns}), kind.request)
    groups = checked_groups(source, candidate.groups if candidate else [], signature, results)
    training = graph
    if needs_training and not built_in and trained.encoder:
        training = source.audited(features.encoded_graph(source, trained.encoder)[0])
    if needs_training and len(training.feature_names) != trained.features:
        raise InputError(
            f"The saved model takes {trained.features:,} features, and this data has"
            f" {len(training.feature_names):,}."
        )
    if source.linked and source.links.directed != results.scope.directed:
        raise InputError(
            f"The audited graph was {'' if results.scope.directed else 'un'}directed, and this"
            " one is not. Check data.directed."
        )
    submitted = kind.submit(source, graph, known, results.provenance.seed, Work())
    if not built_in and (shape := GraphShape.of(graph.real or graph)) not in shipped.model.checked:
        _check_same_model(results, signature, kind.plain, source, graph.real or graph)
        shipped.model.checked.add(shape)
    groupings = [grouping_of(source, group, as_audited=True) for group in groups]
    system = System(submitted, graph, training, classes, groupings, submitted.outputs)
    if signature.scale.kind != "probability" and isinstance(kind.plain, OwnModule):
        raise InputError(
            f"The audited scores were in {signature.scale.kind}, and a module’s are not."
        )
    check_scores(shipped, system)
    return system


def check_scores(shipped: Shipped[NodeResults, System], system: System) -> None:
    """Refuses scores that are on another scale than the audited ones."""
    signature = shipped.signature
    in_points = signature.scale.kind != "probability"
    if signature.scores and in_points and system.outputs.probabilities is not None:
        signature.scores.check_numbers(own_scores(system), "The score", strictly=True)


def _check_same_model(
    results: NodeAudit, signature: InputSignature, kind: ModelKind, source: Source, graph: Graph
) -> None:
    if kind.runs_code and results.access != "recorded":
        now = signature.probe and kind.probe(source, graph, results.scope.classes, signature.probe)
        check_model(kind.request, results, kind.code_files(), (signature.probe, now))
    elif kind.runs_code or results.access != "recorded":
        warnings.warn("Nothing could check that this is the audited model.", stacklevel=1)


def expected_decisions(
    shipped: Shipped[Results, System], request: Request, logged: System
) -> np.ndarray | None:
    """What the remedy would decide from a log's scores, or None if it needs more than a log has."""
    candidate = shipped.candidate
    if logged.outputs.probabilities is None:
        return None
    by_scores = logged.deciding(logged.model.rule.decide(logged.outputs.scores))
    if isinstance(candidate, Cutoffs):
        return candidate.apply(by_scores).outputs.decisions
    if candidate is None or shipped.results.access != "recorded" or not candidate.reads_features:
        return None
    with new_batch(shipped, request) as system:
        return candidate.apply(system).outputs.decisions
