"""What was audited: the data, and how good the submitted model is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.graph.encoder import column_of
from auditor.graph.graph import SPLITS, TEST, UNUSED
from auditor.models.model import Outputs
from auditor.results.attributes import attribute_in
from auditor.results.findings import Rate
from auditor.results.scope import ModelSummary, Restriction, Sampled, Scope, Strata
from auditor.spec.data import GroupSpec
from auditor.spec.schema import Spec
from auditor.statistics import copies as tallied
from auditor.statistics import paired
from auditor.statistics.missing import missing_outcomes
from auditor.statistics.rates import CURVE_BANDS, accuracy
from auditor.statistics.usefulness import is_useless, usefulness
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.profile import profile
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.task import NodeTask


def split_of(task: NodeTask) -> np.ndarray:
    """Each scored node's part. With folds, every one of them is a test node."""
    split = task.dataset.known.split[: task.dataset.graph.scored]
    if not task.other_folds:
        return split
    picked = task.dataset.picked
    return np.full_like(split, TEST) if picked is None else np.where(picked, TEST, UNUSED)


def data_scope(task: NodeTask, tested: np.ndarray) -> Scope:
    """All that is known of the data before a model is run. `tested` are the measured nodes."""
    dataset = task.dataset
    source = task.source
    known = dataset.known
    links = source.links.keeping(~source.links.anchors) if task.degree_at else source.links
    link_types = [each.name for each in links.schema.link_types]
    typed = links.schema.typed
    split = split_of(task)
    copies = dataset.graph.copies
    parts = tallied.counts(split, copies, least=len(SPLITS))
    measured = int(tallied.people(links.size, copies)[tested].sum())
    return Scope(
        source=source.description,
        synthetic=task.spec.data.synthetic,
        nodes=links.size if copies is None else copies.sum(),
        tallied=None if copies is None else len(copies),
        edges=links.count,
        features=len(dataset.graph.feature_names),
        directed=links.directed,
        weighted=links.weights is not None,
        label=source.label,
        classes=known.classes,
        favourable=None if known.favourable is None else known.classes[known.favourable],
        split=dict(zip(SPLITS, parts.tolist(), strict=True)) | {"test": measured},
        split_supplied=source.split is not None,
        clusters=len(np.unique(task.clusters[tested])),
        notes=dataset.notes,
        groupings=[
            profile(dataset, grouping, tested).model_copy(update={"estimated": _estimated(group)})
            for group, grouping in zip(task.spec.groups, dataset.groupings, strict=True)
        ],
        leaks=task.leaks,
        left_out=parts[TEST] - measured,
        has_labels=bool(source.label),
        independent=not source.linked
        and (not task.spec.data.cluster if source.tally else dataset.clusters is None),
        row_weight=task.spec.data.row_weight,
        periods=dataset.periods.names if dataset.periods else [],
        folds=task.spec.folds,
        node_types=_counted(links.schema.node_types, links.node_type) if typed else {},
        link_types=_counted(link_types[: -2 if task.degree_at else None], links.link_type)
        if typed
        else {},
        scored=links.schema.node_types[links.schema.scored] if typed else None,
        where=_restriction(task),
        strata=_strata(task),
        is_log=task.is_log,
        as_it_stood=source.decided is not None,
        sees_earlier_labels=task.spec.data.sees_earlier_labels,
        split_by_time=dataset.is_split_by_time,
        undeclared_times=source.undeclared_times,
        degree_at=task.degree_at,
        protected_features=[
            name
            for name in dict.fromkeys(map(column_of, dataset.graph.feature_names))
            if attribute_in(name)
        ],
    )


def _estimated(group: GroupSpec) -> str | None:
    return "estimate" if group.estimate else "probabilities" if group.probabilities else None


def _restriction(task: NodeTask) -> Restriction | None:
    if (picked := task.dataset.picked) is None:
        return None
    values = task.spec.data.where
    if hidden := task.dataset.pseudonyms:
        values = {name: hidden.groups(listed) for name, listed in values.items()}
    people = tallied.people(len(picked), task.dataset.graph.copies)
    return Restriction(values=values, rows=people[picked].sum(), total=people.sum())


def _strata(task: NodeTask) -> list[Strata]:
    found = {tuple(r.criterion.given): r.strata.values for r in task.requirements if r.strata}
    return [Strata(given=given, values=values) for given, values in found.items()]


def _counted(names: Sequence[str], codes: np.ndarray) -> dict[str, int]:
    return dict(zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True))


def scope(task: NodeTask, held_out: HeldOut, sample: Sampled | None = None) -> Scope:
    """The data, and which of its test cases lack an outcome."""
    fewer = len(held_out.remedy_cases) < len(held_out.cases)
    measured = {
        "missing_outcomes": missing_outcomes(
            held_out.cases.class_rows(held_out.outputs, held_out.primary)
        ),
        "remedy_cases": held_out.remedy_cases.size if fewer else None,
        "sample": sample,
        "unreproduced": held_out.cases.trust.unreproduced,
    }
    return data_scope(task, held_out.cases.nodes).model_copy(update=measured)


def sample_summary(development: Development, held_out: HeldOut) -> Sampled | None:
    """The sizes of a large graph's samples."""
    graph = development.linked.submitted.graph
    if graph.sampled is None:
        return None
    return Sampled(
        cases=graph.sampled,
        test=len(held_out.linked.cases),
        links=graph.links.distinct(graph.links.removable),
        judges=len(development.validation),
    )


def model_summary(
    spec: Spec, system: System, held_out: HeldOut, without_links: Rate | None = None
) -> ModelSummary:
    """The submitted model's accuracy and usefulness, beside two simpler ways to decide."""
    submitted = system.model
    cases = held_out.cases
    sample = cases.class_rows(held_out.outputs, held_out.primary)
    known = sample.labelled()
    commonest = int(np.bincount(known.labels, known.weights, len(cases.classes)).argmax())
    constant = replace(sample, decisions=np.full(len(sample), commonest))
    right = accuracy(sample)
    by_commonest = accuracy(constant)
    useful = usefulness(sample, spec.useful_if)
    cutoff = submitted.rule.cutoff
    rescaled = cutoff is not None and submitted.scale.kind != "probability"
    return ModelSummary(
        access=submitted.access,
        design=submitted.design,
        has_scores=sample.probabilities is not None,
        score_class=cases.classes[system.scored_class(cases.favourable)]
        if len(cases.classes) == 2
        else None,
        cutoff=cutoff,
        accuracy=right,
        commonest_class=cases.classes[commonest],
        commonest=by_commonest,
        lead=paired.accuracy_change(constant, sample, held_out.seed),
        no_better_than_commonest=bool(len(known))
        and (right.value or 0) <= (by_commonest.value or 0),
        no_edges=without_links,
        notes=submitted.notes,
        reproduced=submitted.reproduced,
        usefulness=useful,
        useless=is_useless(sample, useful),
        untrained=bool(spec.model.factory)
        and not spec.model.filled("weights", "predictions")
        and spec.model.untrained,
        one_answer=len(np.unique(sample.decisions)) == 1,
        cutoff_chosen=cutoff is not None
        and spec.model.score_class is None
        and submitted.weights is not None,
        scores_are_probabilities=sample.calibrated,
        band_scores=_band_scores(system),
        scale_cutoff=round(float(submitted.scale.to_score(cutoff)), 6) if rescaled else None,
    )


def _band_scores(system: System) -> list[float]:
    scale = system.model.scale
    if scale.kind == "probability":
        return []
    starts = np.maximum(np.arange(CURVE_BANDS), 0.5) / CURVE_BANDS  # points have no lowest value
    return system.as_recorded(scale.to_score(starts)).round(4).tolist()


def accuracy_without_links(development: Development, held_out: HeldOut) -> Rate | None:
    """That of the model that was trained with no links, on the cases that it never saw."""
    logits = development.without_links
    cases = held_out.remedy_cases
    if logits is None or (cases.labels == NONE).all():
        return None
    decisions = development.submitted.model.rule.outputs(logits).decisions
    return accuracy(cases.class_rows(Outputs(decisions, None), held_out.primary))
