"""Rescoring amounts: a blend of the model's with what a case's record and its neighbours say."""

import re
from dataclasses import dataclass

import numpy as np
from pydantic import PrivateAttr

from auditor.errors import InputError
from auditor.graph.encoder import column_of
from auditor.graph.graph import TRAIN
from auditor.remedies.amounts.remedy import AmountRemedy
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes.link_inputs import lent
from auditor.remedies.nodes.own_record import MOST_ROWS, OwnRecord, fit_own_amounts, usable_columns
from auditor.remedies.nodes.rescoring import (
    FOLDS,
    IGNORED,
    NEW_MODEL,
    REPLACE,
    barred_columns,
    why_not_rescored,
)
from auditor.remedies.nodes.rescoring_views import thinness
from auditor.results.record import Skipped
from auditor.tasks.amounts.system import amounts_of, giving, standardised
from auditor.tasks.amounts.usefulness import leaks
from auditor.tasks.classes.estimated_labels import neighbour_mean
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System

PRIOR_STRENGTH = 2.0
SHARES = (0.5, 1.0)


def _views(system: System, own: np.ndarray, *, linked: bool = False) -> dict[str, np.ndarray]:
    """Each a standardised amount for every node, and then the same by how thinly it is linked."""
    views = {"model": standardised(system), "own": own, "constant": np.ones(len(own))}
    links = system.graph.links
    if not (links.count or linked):
        return views
    if system.model.predictor is not None:
        views["alone"] = standardised(system, system.logits_alone)
    around = neighbour_mean(links) @ lent(links, np.stack([views["model"], own], axis=1))
    views |= {"neighbours": around[:, 0], "neighbours_own": around[:, 1]}
    return views | {f"{name}, thin": view * thinness(system) for name, view in views.items()}


class Blended(Candidate[System]):
    """The new standardised amount is the sum of the views, each times its weight."""

    record: OwnRecord
    weights: dict[str, float]
    share: float  # of the way from the model's amount to that
    least: float | None = None  # below which no amount is put

    times: float = 1  # this and `plus` keep the mean amount, with any loading, where it was
    plus: float = 0
    _unseen: tuple[np.ndarray, np.ndarray] | None = PrivateAttr(None)

    @property
    def reads_features(self) -> bool:
        return True

    @property
    def reads_links(self) -> bool:
        return "neighbours" in self.weights

    def _towards(self, system: System, aim: np.ndarray) -> System:
        scale = system.model.scale
        levelled = self.times * (scale.centre + scale.width * aim) + self.plus
        amounts = amounts_of(system) + self.share * (levelled - amounts_of(system))
        return giving(system, amounts if self.least is None else np.maximum(amounts, self.least))

    def standardised(self, system: System) -> np.ndarray:
        own = self.record.scores(system.training_graph.features)[:, 0]
        views = _views(system, own, linked=self.reads_links)
        if set(self.weights) - set(views):
            raise InputError("This rescoring runs the model without links, so it needs the model.")
        return np.sum([weight * views[name] for name, weight in self.weights.items()], axis=0)

    def apply(self, system: System) -> System:
        return self._towards(system, self.standardised(system))

    def as_judged(self, system: System, applied: System) -> System:
        if self._unseen is None:
            return applied
        aim = standardised(system)
        aim[self._unseen[0]] = self._unseen[1]
        return self._towards(system, aim)

    def new_title(self, changed: System) -> str | None:
        of_model = [w for name, w in self.weights.items() if not re.search("own|constant", name)]
        weight = 1 - self.share + self.share * np.abs(of_model).sum()
        return NEW_MODEL if weight < IGNORED else None

    def describe(self, changed: System) -> str:
        if self.new_title(changed):
            return f"For every {changed.nouns.case}, {REPLACE}"
        also = (
            " and less to who they are linked to"
            if self.weights.get("neighbours_own", 0) < 0
            else ""
        )
        return (
            f"Keep the model, and for every {changed.nouns.case} give more weight to their own"
            f" record{also}."
        )


@dataclass(frozen=True, eq=False)
class _Known:
    """The validation cases whose true amount is known, with that standardised."""

    nodes: np.ndarray
    amounts: np.ndarray
    folds: np.ndarray


def _weights(views: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """Least squares, drawn towards the first view alone."""
    pull = PRIOR_STRENGTH * np.eye(views.shape[1])
    return np.linalg.solve(views.T @ views + pull, views.T @ amounts + pull[0])


def blended(system: System, development: Development) -> Blended | Skipped:
    """Returns the best estimate of each case's true amount that reads no label and no attribute."""
    cases = development.validation.labelled()
    if reason := why_not_rescored(system, development, len(cases)):
        return Skipped(reason=reason or "no true amounts are known")
    scale = system.model.scale
    folds = np.unique(cases.clusters, return_inverse=True)[1] % FOLDS
    known = _Known(cases.nodes, (cases.labels - scale.centre) / scale.width, folds)
    record, own = _own_record(system, development, known)
    views = _views(system, own)
    rows = np.stack([view[known.nodes] for view in views.values()], axis=1).astype(float)
    unseen = np.empty(len(rows))
    for fold in np.unique(folds):
        others = folds != fold
        unseen[~others] = rows[~others] @ _weights(rows[others], known.amounts[others])
    weights = dict(zip(views, _weights(rows, known.amounts).round(5).tolist(), strict=True))
    least = (
        max(float(amounts_of(system)[cases.nodes].min()), 0) if cases.labels.min() >= 0 else None
    )
    candidate = Blended(name="Blend", record=record, weights=weights, share=1, least=least)
    now = np.average(amounts_of(system)[cases.nodes], weights=cases.weight)
    aims = scale.centre + scale.width * rows @ list(weights.values())
    new = np.average(aims, weights=cases.weight)
    level = {"times": now / new} if least is not None and min(now, new) > 0 else {"plus": now - new}
    candidate = candidate.model_copy(update={name: float(each) for name, each in level.items()})
    candidate._unseen = known.nodes, unseen
    return candidate


def _own_record(
    system: System, development: Development, known: _Known
) -> tuple[OwnRecord, np.ndarray]:
    """Returns the regression, and its answers, none of which a validation case has taught."""
    graph = system.training_graph
    scale = system.model.scale
    seen = np.full(graph.links.size, np.nan)
    rows = development.known.nodes(TRAIN)[:MOST_ROWS]
    has_training = len(rows) > 0
    if development.known.amounts is not None and has_training:
        seen[rows] = (development.known.amounts[rows] - scale.centre) / scale.width
    else:
        rows = known.nodes
        seen[rows] = known.amounts
    leaking = [column_of(each.feature) for each in leaks(graph, seen)]
    columns = usable_columns(graph, barred_columns(development, leaking))
    record = development.work.run(fit_own_amounts, graph.features[rows], columns, seen[rows])
    own = record.scores(graph.features)[:, 0]
    for fold in () if has_training else np.unique(known.folds):
        others, inside = rows[known.folds != fold], rows[known.folds == fold]
        without = fit_own_amounts(graph.features[others], columns, seen[others])
        own[inside] = without.scores(graph.features[inside])[:, 0]
    return record, own


class AmountRescoring(AmountRemedy):
    name = "rescoring"
    title = "Trust each {case}’s own record more"
    candidate = Blended
    reads_features = True
    activity = "Rescoring"

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        whole = blended(system, development)
        if isinstance(whole, Skipped):
            return whole
        if not len(whole.record.columns):
            return Skipped(reason="there are no features, apart from the groups")
        return Proposal([whole.model_copy(update={"share": each, "size": each}) for each in SHARES])
