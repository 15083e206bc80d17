"""The model without a feature that carries the gap: everybody is given its usual value."""

from typing import Self

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.matrices import dense
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.results.nouns import readable
from auditor.results.record import Skipped
from auditor.tasks.nodes.columns import Cells, Feature, logits_with, own_features
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System

MOST_TRIED = 3
MOST_ROWS = 5000
LEAST_APART = 0.2  # standard deviations between two groups, for a feature to carry their gap


class Held(Candidate[System]):
    """`values` has each of the features that `column` is encoded as, in the table's own units."""

    column: str
    values: dict[str, float]

    def apply(self, system: System) -> System:
        graph = system.graph
        features = [each for each in own_features(graph) if each.column == self.column]
        if system.model.predictor is None or not features:
            raise InputError(f"This remedy runs the model without {self.column}, so it needs both.")
        nodes = np.arange(graph.scored)
        cells = Cells(
            nodes.repeat(len(features)),
            np.tile([each.position for each in features], len(nodes)),
            np.tile([each.stored(self.values.get(each.name, 0)) for each in features], len(nodes)),
        )
        return system.scoring(logits_with(system, cells, np.arange(graph.links.size)))

    def new_title(self, changed: System) -> str:
        return f"Leave out “{readable(self.column)}”"

    def describe(self, changed: System) -> str:
        flagged = [name.partition(" = ")[2] for name, value in self.values.items() if value]
        number = self.values.get(self.column)
        value = f"“{next(iter(flagged), 'blank')}”" if number is None else f"{number:g}"
        return (
            f"Stop giving the model “{readable(self.column)}”: give it {value} for every"
            f" {changed.nouns.case}."
        )

    def levelled(self, system: System, development: Development) -> Self:
        """The candidate, with whatever else must stay as it was."""
        return self


class WithoutFeature(NodeRemedy):
    name = "without_feature"
    title = "Leave out a feature"
    candidate: type[Held] = Held
    runs_model = True

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        if system.whole is not system:
            return Skipped(reason="features are not changed on a large graph")
        if not development.past_tolerance:
            return Skipped(reason="no gap calls for it")
        nodes = development.validation.nodes[:MOST_ROWS]
        features = own_features(system.graph)
        candidates = []
        for column in _telling(system, features, nodes, development.aim.grouping.codes[nodes]):
            own = [each for each in features if each.column == column]
            for rank, values in enumerate(_usual(own, system, nodes)):
                held = self.candidate(name=column, size=rank, column=column, values=values)
                candidates.append(held.levelled(system, development))
        return (
            Proposal(candidates)
            if candidates
            else Skipped(reason="no feature differs much between the groups")
        )


def _telling(
    system: System, features: list[Feature], nodes: np.ndarray, groups: np.ndarray
) -> list[str]:
    """Returns the columns in which the groups differ most."""
    values = dense(system.graph.features[nodes])[:, [each.position for each in features]]
    sizes = np.bincount(groups[groups != NONE])
    means = [values[groups == group].mean(axis=0) for group in np.flatnonzero(sizes > 1)]
    if len(means) < 2:
        return []
    apart = np.ptp(means, axis=0) / np.maximum(values.std(axis=0), 1e-9)
    columns = [features[at].column for at in np.argsort(-apart) if apart[at] > LEAST_APART]
    return list(dict.fromkeys(columns))[:MOST_TRIED]


def _usual(features: list[Feature], system: System, nodes: np.ndarray) -> list[dict[str, float]]:
    """Returns a column's commonest category or its middle number, or both of its two values."""
    rows = np.transpose([each.values(system.graph, nodes) for each in features])
    kinds, counts = np.unique(rows, axis=0, return_counts=True)
    usual = kinds[np.argsort(-counts, kind="stable")[: 2 if len(kinds) == 2 else 1]]
    if len(kinds) > 2 and not all(each.is_flag for each in features):
        usual = np.quantile(rows, [0.5], 0, method="lower")
    return [dict(zip((each.name for each in features), row, strict=True)) for row in usual.tolist()]
