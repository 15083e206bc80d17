"""Finding the fewest changes that get a case another decision, for many cases at once."""

import itertools
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from auditor.tasks.nodes.columns import Cells, Feature, logits_with
from auditor.tasks.nodes.system import System

MOST_EDITS = 5
MOST_LINKS = 12  # tried singly for one case; the rest are not considered
TRIES = {2: 4, 3: 6, 4: 1, 5: 1}  # sets of each size, the likeliest first
SMALLER_MOVES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class CaseChange:
    """The link `edge` to the node `other` is removed, or `feature` is set to `value`."""

    edge: int | None = None
    other: int | None = None
    feature: Feature | None = None
    value: float = 0


Changes = tuple[CaseChange, ...]


@dataclass(eq=False)
class Case:
    """`margins` holds how far each set that was tried puts the wanted class ahead, in logits."""

    node: int
    wanted: int
    options: list[CaseChange]
    margins: dict[Changes, float] = field(default_factory=dict)

    @property
    def ways(self) -> list[Changes]:
        """The sets that flipped it, the shortest and then the clearest first."""
        found = [changes for changes, margin in self.margins.items() if margin > 0]
        return sorted(found, key=lambda changes: (len(changes), -self.margins[changes]))

    def likeliest(self, size: int) -> list[Changes]:
        """Sets in the order of their changes' summed effects, with no feature changed twice."""
        sets = [
            changes
            for changes in itertools.combinations(
                sorted(self.options, key=lambda each: -self.margins[(each,)])[:8], size
            )
            if len({each.feature or each.edge for each in changes}) == size
        ]
        return sorted(sets, key=lambda changes: -sum(self.margins[(each,)] for each in changes))


@dataclass(frozen=True, eq=False)
class FlipSearch:
    """`seen` holds each actionable feature's distinct values in the data, in order."""

    system: System
    seen: dict[Feature, np.ndarray]

    def case(self, node: int, wanted: int) -> Case:
        """Its links that speak least for the wanted class, and each feature at either extreme."""
        links = self.system.graph.links
        others, edges = links.senders(node)
        scores = self.system.outputs.scores[others]
        pull = (scores[:, wanted] - scores[:, self.system.outputs.decisions[node]]) / np.sqrt(
            1 + links.whole_degree[others]
        )
        order = [at for at in np.argsort(pull, kind="stable") if self._removable[edges[at]]][
            :MOST_LINKS
        ]
        options = [CaseChange(edge=int(edges[at]), other=int(others[at])) for at in order]
        for feature, values in self.seen.items():
            now = self.value(feature, node)
            options += [
                CaseChange(feature=feature, value=float(end))
                for end in values[[0, -1]]
                if end != now
            ]
        return Case(node, wanted, options)

    @cached_property
    def _removable(self) -> np.ndarray:
        return self.system.graph.links.removable

    def value(self, feature: Feature, node: int) -> float:
        return float(feature.values(self.system.graph, np.array([node]))[0])

    def logits(self, trials: dict[Case, Changes]) -> np.ndarray:
        """(cases, classes), from one run of the real model with all of these changes made."""
        system = self.system
        nodes = np.array([case.node for case in trials])
        made = [(case.node, change) for case, changes in trials.items() for change in changes]
        keep = np.ones(system.graph.links.count, dtype=bool)
        keep[[change.edge for _, change in made if change.edge is not None]] = False
        keep = system.graph.links.tied(keep)
        cells = [
            (node, c.feature.position, c.feature.stored(c.value)) for node, c in made if c.feature
        ]
        if not cells:
            return system.logits(keep)[nodes]
        return logits_with(system, Cells(*map(np.array, zip(*cells, strict=True))), nodes, keep)

    def attempt(self, queues: dict[Case, list[Changes]]) -> None:
        """Tries each case's sets in turn. The cases share runs, so nearby ones can interfere."""
        offsets = self.system.model.rule.offsets(len(self.system.classes))
        for turn in range(max(map(len, queues.values()), default=0)):
            trials = {case: queue[turn] for case, queue in queues.items() if turn < len(queue)}
            for (case, changes), logits in zip(
                trials.items(), self.logits(trials) + offsets, strict=True
            ):
                case.margins[changes] = float(
                    logits[case.wanted] - np.delete(logits, case.wanted).max()
                )

    def search(self, cases: list[Case]) -> None:
        """Each single change, then larger sets for the cases that still have no way."""
        self.attempt({case: [(option,) for option in case.options] for case in cases})
        for size, count in TRIES.items():
            self.attempt(
                {case: case.likeliest(size)[:count] for case in cases if len(case.ways) < 2}
            )

    def smaller(self, cases: list[Case]) -> dict[Case, list[Changes]]:
        """Each case's ways, with first those that move its best way's features less far."""
        ways = {case: case.ways for case in cases}
        queues = {
            case: [self._part_way(case.node, found[0], share) for share in SMALLER_MOVES]
            for case, found in ways.items()
            if found and any(change.feature for change in found[0])
        }
        self.attempt(queues)
        return {
            case: [*[each for each in queues.get(case, []) if case.margins[each] > 0][:1], *found]
            for case, found in ways.items()
        }

    def _part_way(self, node: int, changes: Changes, share: float) -> Changes:
        """Each feature moves this share of the way through the values seen in the data."""
        moved = []
        for change in changes:
            if change.feature:
                values = self.seen[change.feature]
                start, end = np.searchsorted(
                    values, [self.value(change.feature, node), change.value]
                )
                steps = np.sign(end - start) * np.ceil(share * abs(end - start))
                change = CaseChange(feature=change.feature, value=float(values[int(start + steps)]))
            moved.append(change)
        return tuple(moved)
