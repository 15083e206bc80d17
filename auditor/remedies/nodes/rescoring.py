"""Rescoring: the model stays as it is, and its score is blended with what it under-uses."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import PrivateAttr
from scipy.special import expit, logit, softmax

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.fingerprint import fingerprint
from auditor.graph.encoder import column_of
from auditor.graph.graph import TRAIN, Graph
from auditor.models.model import DecisionRule, Outputs
from auditor.models.scale import Scale
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes import own_record
from auditor.remedies.nodes.own_record import OwnRecord
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.remedies.nodes.rescoring_views import thinness, views_of, views_with
from auditor.results.attributes import attribute_in
from auditor.results.record import Skipped
from auditor.statistics.rows import Trust
from auditor.tasks.classes.estimated_labels import blend
from auditor.tasks.classes.revealing import leaks
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System

IGNORED = 0.1  # a blend with less weight than this on the model is another model
NEW_MODEL = "Replace the model"
REPLACE = "replace the model with a regression on their own record, which needs its own validation."
FOLDS = 5
LEAST_CASES = 50
MOST_CASES = 20_000
CUTOFF_STEPS = (0, 0.12, -0.12, 0.24, -0.24, 0.36, -0.4, 0.5, 0.7, -0.7)  # in log-odds
# A rescoring that follows another remedy needs the same regressions again.
_RECORDS: WeakKeyDictionary[Graph, dict[str, OwnRecord]] = WeakKeyDictionary()


class Rescored(Candidate[System]):
    """A case's new logits are `bias` plus each view times `level + slope / sqrt(1 + links)`.

    Only cases with at most `most_links` links are rescored, if that is given. Of two classes,
    `score_class` is decided from the probability `cutoff` up.
    """

    record: OwnRecord
    levels: dict[str, float]
    slopes: dict[str, float]
    bias: list[float]
    most_links: float | None = None
    score_class: int | None = None
    cutoff: float | None = None

    # The validation cases, and their logits under blends that were fitted without them.
    _unseen: tuple[np.ndarray, np.ndarray] | None = PrivateAttr(None)

    @property
    def reads_features(self) -> bool:
        return True

    @property
    def reads_links(self) -> bool:
        return "neighbours" in self.levels

    def _members(self, system: System) -> np.ndarray:
        graph = system.graph
        members = (np.arange(graph.links.size) < graph.scored) & (system.outputs.decisions != NONE)
        return (
            members
            if self.most_links is None
            else members & (graph.links.degree <= self.most_links)
        )

    def _with(self, outputs: Outputs, nodes: np.ndarray, logits: np.ndarray) -> Outputs:
        decisions = outputs.decisions.copy()
        scores = outputs.scores.copy()
        scores[nodes] = softmax(logits.astype(float), axis=1)
        decisions[nodes] = DecisionRule(self.score_class, self.cutoff).decide(scores[nodes])
        return Outputs(decisions, scores)

    def apply(self, system: System) -> System:
        whole = system.whole
        if whole.outputs.probabilities is None:
            raise InputError("Rescoring needs scores, and only decisions were recorded.")
        views = views_of(whole, self.record, linked=self.reads_links)
        if set(self.levels) - set(views):
            raise InputError("This rescoring runs the model without links, so it needs the model.")
        nodes = np.flatnonzero(self._members(whole))
        thin = thinness(whole)[nodes, None]
        logits = np.tile(np.array(self.bias, dtype=np.float32), (len(nodes), 1))
        for name, level in self.levels.items():
            logits += views[name][nodes] * (level + self.slopes[name] * thin)
        changed = system.answering(self._with(whole.outputs, nodes, logits))
        if system.model.scale.is_probability:
            return changed
        rule = DecisionRule(self.score_class, self.cutoff)  # points have become probabilities
        submitted = replace(system.model, scale=Scale(), rule=rule, outputs=changed.outputs)
        return replace(changed, model=submitted)

    def as_judged(self, system: System, applied: System) -> System:
        if self._unseen is None:
            return applied
        return replace(applied, outputs=self._with(applied.outputs, *self._unseen))

    def cutoffs_of(self, system: System, usual: np.ndarray) -> np.ndarray:
        scale = system.model.scale
        own = self.cutoff or np.nan
        return np.where(
            self._members(system), scale.to_score(own) if scale.is_probability else own, usual
        )

    def new_title(self, changed: System) -> str | None:
        thin = thinness(changed)[: changed.graph.scored].mean()
        of_model = [name for name in self.levels if "own" not in name]
        weight = sum(abs(self.levels[name] + thin * self.slopes[name]) for name in of_model)
        return NEW_MODEL if weight < IGNORED else None

    def describe_scores(self, changed: System) -> str:
        """Returns how the scores change, with nothing on the decisions."""
        who = f"every {changed.nouns.case}"
        if self.most_links is not None:
            who = changed.nouns.members(["degree"], self.most_links, "low")
        evidence = "their own record"
        if self.reads_links:
            evidence += ", and adjust for the scores of those they are linked to"
        if self.new_title(changed):
            return f"For {who}, {REPLACE}"
        return f"Keep the model, and for {who} give more weight to {evidence}."

    def describe(self, changed: System) -> str:
        text = self.describe_scores(changed)
        if self.cutoff is None or self.score_class is None:
            return text
        outcome = changed.classes[self.score_class]
        decided = changed.nouns.decision(outcome) or f"judged “{outcome}”"
        score = f"the new score for “{outcome}”"
        return f"{text} They are {decided} if {score} is {self.cutoff:g} or more."


class Rescoring(NodeRemedy):
    name = "rescoring"
    title = "Trust each {case}’s own record more"
    candidate = Rescored
    reads_features = True
    activity = "Rescoring"

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        evidence = Evidence.of(system, development)
        if isinstance(evidence, Skipped):
            return evidence
        limits: list[float | None] = [None]
        grouping = development.targets[0].grouping
        is_by_links = grouping.by == ["degree"] and system.model.scale.is_probability
        if is_by_links and np.array_equal(
            np.asarray(grouping.degree)[evidence.nodes], evidence.degree
        ):
            thin = evidence.degree <= (grouping.threshold if grouping.threshold is not None else -1)
            limits = [grouping.threshold, None] if thin.sum() >= LEAST_CASES else limits
        return Proposal([each for limit in limits for each in _candidates(evidence, limit)])


@dataclass(frozen=True, eq=False)
class Evidence:
    """The validation cases that have an outcome. `views` is (cases, classes, views)."""

    system: System
    record: OwnRecord
    names: list[str]
    nodes: np.ndarray
    views: np.ndarray
    labels: np.ndarray
    folds: np.ndarray
    degree: np.ndarray
    score_class: int | None

    @classmethod
    def of(cls, system: System, development: Development) -> "Evidence | Skipped":
        whole = system.whole
        cases = development.validation
        cases = cases.subset(cases.labels != NONE)
        if reason := why_not_rescored(whole, development, len(cases)):
            return Skipped(reason=reason)
        nodes = system.nodes_in_whole(cases.nodes)
        folds = np.unique(cases.clusters, return_inverse=True)[1] % FOLDS
        fitted = _own_record(whole, development, nodes, cases.labels, folds)
        if isinstance(fitted, Skipped):
            return fitted
        record, views = fitted
        own = np.stack([view[nodes] for view in views.values()], axis=-1).astype(float)
        own = np.concatenate([own, own * thinness(whole)[nodes, None, None]], axis=-1)
        two = len(system.classes) == 2
        return cls(
            system=system,
            record=record,
            names=list(views),
            nodes=cases.nodes,
            views=own,
            labels=cases.labels,
            folds=folds,
            degree=whole.graph.links.degree[nodes],
            score_class=system.scored_class(development.known.favourable) if two else None,
        )


def why_not_rescored(whole: System, development: Development, cases: int) -> str | None:
    spec = development.spec
    if whole.outputs.probabilities is None:
        return "rescoring needs a score for every decision"
    if whole.training_graph.stored:
        return "the features stay on disk, and rescoring needs them in memory"
    if spec.model.outputs_only and not whole.graph.links.count and not spec.data.features:
        return "a log may hold columns from after the decision: list the others under data.features"
    return "too few validation cases have an outcome" if cases < LEAST_CASES else None


def _own_record(
    whole: System,
    development: Development,
    nodes: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
) -> tuple[OwnRecord, dict[str, np.ndarray]] | Skipped:
    """Returns the regression, and views in which no validation case has taught its own score.

    It is fitted on the training cases, unless the validation cases are more.
    """
    graph = whole.training_graph
    linked = development.linked
    train = linked.known.nodes(TRAIN)
    train = train[train < linked.submitted.graph.scored][: own_record.MOST_ROWS]
    rows, outcomes = linked.submitted.nodes_in_whole(train), linked.known.labels[train]
    has_training = len(np.unique(outcomes)) > 1 and len(rows) >= min(len(nodes), MOST_CASES)
    if not has_training:
        rows, outcomes = nodes, labels
    columns = own_record.usable_columns(
        graph, barred_columns(development, _leaking(whole, rows, outcomes))
    )
    if not len(columns):
        return Skipped(reason="the cases have no features of their own, apart from their groups")
    if any(len(np.unique(labels[folds != fold])) < 2 for fold in range(FOLDS)):
        return Skipped(reason="too few validation cases have each outcome")

    def fit(among: np.ndarray | slice) -> OwnRecord:
        fitted = _RECORDS.setdefault(graph, {})
        key = fingerprint([rows[among], columns, outcomes[among]])
        if key not in fitted:
            inputs = (graph.features[rows[among]], columns, outcomes[among], len(whole.classes))
            fitted[key] = development.work.run(own_record.fit_own_record, *inputs)
        return fitted[key]

    record = fit(slice(None))
    if has_training:
        return record, views_of(whole, record)
    own = record.scores(graph.features)
    for fold in np.unique(folds):
        own[nodes[folds == fold]] = fit(folds != fold).scores(graph.features[nodes[folds == fold]])
    return record, views_with(whole, own)


def _leaking(whole: System, rows: np.ndarray, outcomes: np.ndarray) -> list[str]:
    known = np.full(whole.graph.links.size, NONE)
    known[rows] = outcomes
    return [column_of(each.feature) for each in leaks(whole.training_graph, known, whole.classes)]


def barred_columns(development: Development, leaking: list[str]) -> set[str]:
    """Returns the attributes, by the spec or by name, and those unattested `leaking` columns."""
    spec = development.spec
    attributes = {name for each in spec.groups for name in (*each.by, *each.probabilities.values())}
    attributes |= set(
        filter(attribute_in, map(column_of, development.submitted.graph.feature_names))
    )
    return attributes | set(
        Trust(attested=tuple(spec.about.attested)).unattested("feature", leaking)
    )


def _candidates(evidence: Evidence, most_links: float | None) -> list[Candidate[System]]:
    """One blend for the cases with at most so many links, or for all, under several cut-offs."""
    own = np.flatnonzero(evidence.degree <= (np.inf if most_links is None else most_links))
    views, labels, folds = evidence.views[own], evidence.labels[own], evidence.folds[own]
    few = np.arange(len(own)) % (1 + len(own) // MOST_CASES) == 0
    weights, bias = blend(views[few], labels[few])
    unseen = np.empty(views.shape[:2])
    for fold in np.unique(folds):
        others = few & (folds != fold)
        without, offsets = blend(views[others], labels[others])
        unseen[folds == fold] = views[folds == fold] @ without + offsets
    levels, slopes = weights.round(4).reshape(2, -1).tolist()
    candidates: list[Candidate[System]] = []
    for rank, cutoff in enumerate(_cutoffs(evidence, own, unseen)):
        candidate = Rescored(
            name="Thinly linked cases" if most_links is not None else "Everybody",
            size=rank + (len(CUTOFF_STEPS) if most_links is None else 0),
            record=evidence.record,
            levels=dict(zip(evidence.names, levels, strict=True)),
            slopes=dict(zip(evidence.names, slopes, strict=True)),
            bias=bias.round(4).tolist(),
            most_links=most_links,
            score_class=evidence.score_class,
            cutoff=cutoff,
        )
        candidate._unseen = evidence.nodes[own], unseen
        candidates.append(candidate)
    return candidates


def _cutoffs(evidence: Evidence, own: np.ndarray, logits: np.ndarray) -> list[float | None]:
    """Returns cut-offs about the owner's own, and those that favour or catch as many as now."""
    system = evidence.system
    if (scored := evidence.score_class) is None:
        return [None]
    is_given = system.outputs.decisions[evidence.nodes[own]] == scored
    scores = softmax(logits, axis=1)[:, scored]
    rare = evidence.labels[own] == np.bincount(evidence.labels[own], minlength=2).argmin()
    as_many, as_many_rare = (
        np.quantile(scores[rows], 1 - is_given[rows].mean())
        for rows in (slice(None), rare if rare.any() else slice(None))
    )
    centre = system.cutoff(scored) if system.model.scale.is_probability else as_many
    exact = [*expit(logit(np.clip(centre, 1e-4, 1 - 1e-4)) + np.array(CUTOFF_STEPS)), as_many]
    exact.append(as_many_rare)
    rounded = (float(np.clip(float(f"{each:.2g}"), 1e-4, 0.99)) for each in exact)
    return list(dict.fromkeys(rounded))
