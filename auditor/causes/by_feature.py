"""Sharing the part of a gap that is from own features among them, by changing them in turn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.causes.draws import Estimator, room_in
from auditor.causes.pivots import batches_of, pivots
from auditor.causes.trials import Questioner
from auditor.codes import NONE
from auditor.graph.encoder import column_of
from auditor.graph.graph import Graph
from auditor.graph.matrices import dense
from auditor.models.model import Outputs
from auditor.results.causes import Part
from auditor.tasks.nodes.columns import Cells

MOST_NAMED = 8
LEAST_BATCHES = 2
ROUNDING = 1e-5  # of a probability, in single precision


@dataclass(frozen=True, eq=False)
class FeatureSplit:
    """Each draw takes its partner's columns in a random order, and each is credited with its step.

    `swapped` is the model's outputs with all of the partner's features. The model is asked about
    `calls` times, so fewer draws are used where there are more columns.
    """

    questioner: Questioner
    estimator: Estimator
    swapped: Outputs
    calls: int
    random: np.random.Generator

    def parts(self) -> list[Part]:
        """The columns that carry most, the largest first. One that is never read has none."""
        names = self._columns[0]
        named = self._candidates()
        draws = self.estimator.draws
        used = draws.batch < max(self.calls // max(len(named), 1), LEAST_BATCHES)
        credits = np.zeros((len(used), len(named)))
        for batch in np.unique(draws.batch[used]) if len(named) else ():
            credits[draws.batch == batch] = self._walked(
                np.flatnonzero(draws.batch == batch), named
            )
        estimator = Estimator(draws.subset(used), self.estimator.clusters)
        parts = [
            estimator.part(names[column], (draws.side * credit)[used] / 2)
            for column, credit in zip(named, credits.T, strict=True)
            if credit.any() and self._is_read(column, np.flatnonzero(credit))
        ]
        return sorted(parts, key=lambda part: -abs(part.value))

    def _candidates(self) -> np.ndarray:
        """The columns that may be named: of many, those at which most answers turn one way."""
        names = self._columns[0]
        allowed = np.flatnonzero([name not in self._graph.withheld for name in names])
        if len(allowed) <= MOST_NAMED:
            return allowed
        draws, questioner = self.estimator.draws, self.questioner
        effects = questioner.results(draws.nodes, questioner.now(draws.nodes))
        effects = draws.side * (effects - questioner.results(draws.nodes, self.swapped))
        totals = np.zeros(len(names))
        for rows in batches_of(draws.nodes, np.flatnonzero(effects), self._room):
            decisive = self._decisive(rows)
            np.add.at(
                totals,
                decisive[decisive != NONE],
                (draws.weights * effects)[rows][decisive != NONE],
            )
        largest = allowed[np.argsort(-np.abs(totals[allowed]), kind="stable")[:MOST_NAMED]]
        return largest[totals[largest] != 0]

    def _walked(self, rows: np.ndarray, named: np.ndarray) -> np.ndarray:
        """(rows, named) falls in the result. All other columns change as one more step."""
        questioner = self.questioner
        nodes = self.estimator.draws.nodes[rows]
        place, position, value = self._differences(rows)
        step_of = np.full(len(self._columns[0]), len(named))
        step_of[named] = np.arange(len(named))
        steps = step_of.max() + 1
        turns = self.random.permuted(np.tile(np.arange(steps), (len(rows), 1)), axis=1)
        turn = turns[place, step_of[self._columns[1][position]]]
        stages = [questioner.now(nodes)]
        for taken in range(1, steps):
            cells = turn < taken
            changed = Cells(nodes[place[cells]], position[cells], value[cells])
            stages.append(questioner.ask_with(changed, nodes))
        stages.append(Outputs(self.swapped.decisions[rows], self.swapped.scores[rows]))
        falls = -np.diff(np.transpose([questioner.results(nodes, each) for each in stages]))
        return np.take_along_axis(falls, turns, axis=1)[:, : len(named)]

    @property
    def _room(self) -> int:
        return room_in(self._graph.links.size)

    @property
    def _graph(self) -> Graph:
        return self.questioner.system.graph

    @cached_property
    def _columns(self) -> tuple[np.ndarray, np.ndarray]:
        """The table's columns, and the one that each position of the feature matrix comes from."""
        names = [column_of(name) for name in self._graph.feature_names]
        return np.unique(np.array(names, dtype=object), return_inverse=True)

    def _differences(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where the partners differ: the place in `rows`, the position and the new value."""
        draws = self.estimator.draws
        own, theirs = (
            dense(self._graph.features[each[rows]]) for each in (draws.nodes, draws.partners)
        )
        place, position = np.nonzero(own != theirs)
        return place, position, theirs[place, position]

    def _decisive(self, rows: np.ndarray) -> np.ndarray:
        nodes = self.estimator.draws.nodes[rows]
        place, position, value = self._differences(rows)
        names, column_at = self._columns
        keys, step_of = np.unique(place * len(names) + column_at[position], return_inverse=True)
        owner, column = np.divmod(keys, len(names))
        order = np.lexsort((self.random.random(len(keys)), owner))
        starts = np.searchsorted(owner, np.arange(len(rows)))
        turn = (np.argsort(order) - starts[owner])[step_of]
        steps = np.bincount(owner, minlength=len(rows))

        def ask(some: np.ndarray, taken: np.ndarray) -> Outputs:
            limit = np.zeros(len(rows), dtype=int)
            limit[some] = taken
            cells = turn < limit[place]
            changed = Cells(nodes[place[cells]], position[cells], value[cells])
            return self.questioner.ask_with(changed, nodes[some])

        found = pivots(
            np.arange(len(rows)), steps, ask, lambda some, now: self._moved(rows[some], now)
        )
        in_order = np.append(column[order], NONE)
        return np.where(steps > 0, in_order[starts + found], NONE)

    def _moved(self, rows: np.ndarray, outputs: Outputs) -> np.ndarray:
        questioner = self.questioner
        nodes = self.estimator.draws.nodes[rows]
        return questioner.results(nodes, outputs) != questioner.results(
            nodes, questioner.now(nodes)
        )

    def _is_read(self, column: int, rows: np.ndarray) -> bool:
        """Whether changing this column alone moves a score. A neighbour's change can credit it."""
        draws = self.estimator.draws
        rows = batches_of(draws.nodes, rows, self._room)[0]
        nodes = draws.nodes[rows]
        place, position, value = self._differences(rows)
        cells = self._columns[1][position] == column
        changed = Cells(nodes[place[cells]], position[cells], value[cells])
        moved = self.questioner.ask_with(changed, nodes).scores - self.questioner.now(nodes).scores
        return bool(np.abs(moved).max() > ROUNDING)
