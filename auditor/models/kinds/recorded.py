"""Decisions or scores that a model's owner recorded in a table."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.graph import TEST, Graph, KnownLabels
from auditor.graph.source import Source, no_labels
from auditor.models.kinds.output_table import Read, read_outputs, rows_to_nodes
from auditor.models.kinds.unread_decisions import check_unread_decisions
from auditor.models.model import DecisionRule, Outputs
from auditor.models.scale import Scale
from auditor.models.submitted import ModelKind, Submitted
from auditor.spec.loader import Request
from auditor.spec.model import ModelSpec
from auditor.tables.table import Table
from auditor.work import Work

REPRODUCED_WITHIN = 1e-3
CLEARLY_APART = 5  # standard errors, which allow for draws that neighbours share
FEW_AT_CUTOFF = 0.01


class Recorded(ModelKind):
    """Outputs alone, without the model that gave them."""

    @classmethod
    def of(cls, request: Request) -> Self | None:
        return cls(request) if request.spec.model.predictions else None

    def submit(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        rule = self.rule(known.classes)
        nodes = _nodes_of_rows(source)
        spec = self.request.spec.model
        read = read_recorded(
            spec, source, known, rule, self.scale, nodes, to_apply=self.request.as_audited
        )
        if self.request.checks_decisions and len(known.classes) > 1:
            assert source.recorded is not None
            decided = read.outputs.decisions[nodes]
            check_unread_decisions(source.recorded, self.request.spec, known.classes, decided)
        kind = "decisions" if read.outputs.probabilities is None else "outputs"
        kind = "scores" if kind == "outputs" and len(known.classes) > 1 else kind
        design = f"recorded {kind}, without the model"

        def submitted(own: Read) -> Submitted:
            scored = submitted(own.scored) if own.scored else None
            about = ("recorded", design, own.rule, own.outputs)
            return Submitted(*about, notes=own.notes, scale=own.scale, scored=scored)

        return submitted(read)


def recorded_beside(
    request: Request,
    source: Source,
    known: KnownLabels,
    rule: DecisionRule,
    scale: Scale | None = None,
) -> Outputs:
    """Returns the outputs that a supplied model must give. Other decisions are not passed over."""
    table = source.recorded
    assert table is not None
    nodes = _nodes_of_rows(source)
    read = read_recorded(request.spec.model, source, known, rule, scale, nodes, beside_model=True)
    outputs = read.outputs
    if not request.checks_decisions or len(known.classes) < 2 or outputs.probabilities is None:
        return outputs
    check_unread_decisions(table, request.spec, known.classes, outputs.decisions[nodes])
    return outputs


def check_reproduced(
    ours: Outputs, theirs: Outputs, ids: np.ndarray, repeats: list[Outputs]
) -> int:
    """Returns how many recorded outputs the model gives. Refuses it unless it gives them all.

    A random model must be about as near to them as to its own further calls.
    """
    nodes = np.flatnonzero(theirs.decisions != NONE)
    errors = _errors(ours, theirs, theirs)
    if repeats and _is_another_draw(ours, theirs, repeats):
        return len(nodes)
    if (wrong := errors > REPRODUCED_WITHIN).any():
        raise InputError(
            f"The model does not reproduce model.predictions: {wrong.sum():,} of {len(nodes):,} "
            f"nodes differ, node {ids[nodes[errors.argmax()]]!r} by {errors.max():.3g}. Check the "
            "weights, the order and scaling of data.features, model.classes, data.directed and,"
            " in a typed graph, model.relations. Check too that its time and model.fanout are as"
            " it is served."
        )
    _check_decisions(ours, theirs, nodes)
    return len(nodes)


def _is_another_draw(ours: Outputs, theirs: Outputs, repeats: list[Outputs]) -> bool:
    """Returns whether they are no further from our calls than ours are, nor to one side."""
    if theirs.probabilities is None or ours.probabilities is None:
        apart = max(_errors(ours, each, theirs).mean() for each in repeats)
        return bool(_errors(ours, theirs, theirs).mean() <= 1.5 * apart)
    nodes = theirs.decisions != NONE
    drawn = np.stack([each.scores[nodes] for each in repeats])
    usual = drawn.mean(axis=0)
    own, recorded = (each.scores[nodes] - usual for each in (ours, theirs))
    further = np.abs(recorded).sum(axis=1) - np.abs(own).sum(axis=1)
    rounding = REPRODUCED_WITHIN * max(np.abs(usual).mean(), 1)
    # Where no draw moves a case, as when it has few neighbours, the owner's must agree with ours.
    is_fixed = np.ptp(drawn, axis=0).max(axis=1) <= rounding
    strays = [is_fixed & (np.abs(each).max(axis=1) > 2 * rounding) for each in (recorded, own)]
    unit = rounding / REPRODUCED_WITHIN
    signs = np.column_stack([further, recorded, -recorded, unit * strays[0] - unit * strays[1]])
    noise = signs.std(axis=0) / np.sqrt(len(signs))
    return bool((signs.mean(axis=0) <= CLEARLY_APART * noise + rounding).all())


def _check_decisions(ours: Outputs, theirs: Outputs, nodes: np.ndarray) -> None:
    """Refuses recorded decisions that the same scores do not give, but for rounding."""
    if (
        ours.probabilities is None
        or not (differ := ours.decisions != theirs.decisions)[nodes].any()
    ):
        return
    scores = ours.scores[nodes[differ[nodes]]]
    at_cutoff = np.ptp(scores, axis=0).min() <= 2 * REPRODUCED_WITHIN
    if len(scores) > FEW_AT_CUTOFF * len(nodes) or not (at_cutoff or scores.shape[1] > 2):
        raise InputError(
            f"The model gives the scores in model.predictions, but {len(scores):,} of its decisions"
            " differ. If the cut-off is another, give model.cutoff. To audit the decisions that"
            " were made, give that file without the model. To audit the model alone, set"
            " model.by_score_alone: true."
        )


def _errors(ours: Outputs, other: Outputs, recorded: Outputs) -> np.ndarray:
    """How far two sets of outputs are apart, for the nodes and in the way that were recorded."""
    nodes = recorded.decisions != NONE
    if recorded.probabilities is None or ours.probabilities is None:
        return (ours.decisions != other.decisions)[nodes].astype(float)
    size = max(np.abs(recorded.scores[nodes]).mean(), 1)  # which only amounts can pass
    return np.abs(ours.scores - other.scores)[nodes].max(axis=1) / size


def reproducing(
    spec: ModelSpec, source: Source, classes: list[str], rule: DecisionRule
) -> Callable[[np.ndarray], bool] | None:
    """Returns a test of whether some scores are the owner's recorded ones, if there are any."""
    if not spec.predictions:
        return None

    def reproduces(scores: np.ndarray) -> bool:
        unknown = np.full(source.size, NONE)
        known = KnownLabels(unknown, np.full(len(unknown), TEST), classes, None)
        unlabelled = replace(source, labels=no_labels(source.scored.size))
        read = read_recorded(spec, unlabelled, known, rule, beside_model=True)
        ours = Outputs(read.rule.decide(scores), scores)
        return bool(_errors(ours, read.outputs, read.outputs).max() <= REPRODUCED_WITHIN)

    return reproduces


def _nodes_of_rows(source: Source) -> np.ndarray:
    scored = source.scored
    if source.recorded is None or source.recorded is scored.table:
        return np.arange(scored.size)
    return rows_to_nodes(source.recorded, scored.ids, scored.id_column)


def read_recorded(
    spec: ModelSpec,
    source: Source,
    known: KnownLabels,
    rule: DecisionRule,
    scale: Scale | None = None,
    nodes: np.ndarray | None = None,
    *,
    to_apply: bool = False,
    beside_model: bool = False,
) -> Read:
    """The outputs node by node. Those with none have NONE, which most test nodes may not.

    `nodes` is the node of each row, where the caller has already looked them up. Where they are
    read `to_apply` a remedy, a row with no score is named and left undecided.
    """
    table = source.recorded
    assert table is not None
    nodes = _nodes_of_rows(source) if nodes is None else nodes
    test = known.split == TEST
    needed = test & source.padded(source.labels.codes != NONE, False)
    advice = "Add them, or mark the nodes to be audited with data.split."
    # Fewer are counted as left out, and may raise a doubt. Beside the model, a sample is enough.
    most_lacking = np.inf if beside_model else needed.sum() / 2
    if len(absent := np.setdiff1d(np.flatnonzero(needed), nodes)) > most_lacking:
        raise InputError(
            f"{table.file} has no row for {len(absent):,} of the test nodes, such as "
            f"{source.ids[absent[0]]!r}. {advice}"
        )
    read = read_outputs(table, spec, known.classes, rule, scale)
    blank = needed[nodes] & (read.outputs.decisions == NONE)
    if blank.sum() + len(absent) > most_lacking:
        read.column.refuse(blank, f"is blank, as it is for most test nodes. {advice}")
    decisions = np.full(source.size, NONE)
    decisions[nodes] = read.outputs.decisions
    if not to_apply and (decisions[nodes if beside_model else test] == NONE).all():
        raise InputError(f"{table.file} has no output for any test node.")
    probabilities = None
    if read.outputs.probabilities is not None:
        if to_apply:
            _name_unscored(table, read.outputs.probabilities)
        probabilities = np.full((source.size, len(known.classes)), np.nan)
        probabilities[nodes] = read.outputs.probabilities
        unscored = np.isnan(probabilities).any(axis=1) & (decisions != NONE)
        if not to_apply and (count := table.count((unscored & test)[nodes])):
            note = (
                f"{count:,} test cases have a decision but no score. So that they count, the"
                " decisions were audited without the scores."
            )
            bare = Read(Outputs(decisions, None), DecisionRule(), Scale(), read.column, read.notes)
            scored = Outputs(np.where(unscored, NONE, decisions), probabilities)
            return replace(bare, notes=[*read.notes, note], scored=replace(read, outputs=scored))
        decisions[unscored] = NONE
    return replace(read, outputs=Outputs(decisions, probabilities))


def _name_unscored(table: Table, scores: np.ndarray) -> None:
    rows = table.frame.index[np.isnan(scores).any(axis=1)]
    if len(rows):
        more = f", as do {len(rows) - 1:,} more" if len(rows) > 1 else ""
        message = f"{table.file}, row {rows[0]}, has no score and is left undecided{more}."
        warnings.warn(message, stacklevel=1)
