"""Improving one class's representatives by swaps that keep every bucket within its bounds."""

import itertools

import numpy as np

from auditor.explanations.strata import Cell

# First spread the nodes over the distribution, then match the gap at little cost to that.
GAP_WEIGHTS = (0.0, 0.4, 0.7, 1.2)
SWEEPS = 5


def mean_distance(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each point's mean absolute distance to `others`, by prefix sums."""
    others = np.sort(others)
    totals = np.concatenate([[0], np.cumsum(others)])
    below = np.searchsorted(others, points)
    return (points * (2 * below - len(others)) + totals[-1] - 2 * totals[below]) / len(others)


def _gap(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Eq. 8 before and after."""
    return np.array([mean_distance(a, b).mean() for a, b in zip(left, right, strict=True)])


def gap_error(cells: list[Cell], chosen: list[np.ndarray]) -> float | None:
    """Eq. 18, averaged over the pairs of groups."""
    errors = [
        np.abs(_gap(a.scores, b.scores) - _gap(a.scores[:, in_a], b.scores[:, in_b])).sum()
        for (a, in_a), (b, in_b) in itertools.combinations(zip(cells, chosen, strict=True), 2)
    ]
    return float(np.mean(errors)) if errors else None


class Distances:
    """Earth mover's distances between a cell and subsets of it, on the cell's sorted scores."""

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._ranks = np.argsort(np.argsort(cell.scores, axis=1, kind="stable"), axis=1)
        self._widths = np.diff(np.sort(cell.scores, axis=1), axis=1)

    def _excess(self, side: int, chosen: np.ndarray) -> np.ndarray:
        size = self._cell.size
        steps = np.bincount(self._ranks[side, chosen], minlength=size) / self._cell.quota
        return np.cumsum(steps - 1 / size)[:-1]

    def of(self, chosen: np.ndarray) -> float:
        """Before plus after."""
        return float(
            sum(np.abs(self._excess(side, chosen)) @ self._widths[side] for side in (0, 1))
        )

    def on_adding(self, others: np.ndarray) -> np.ndarray:
        """The distance that each node would give, if it completed `others`."""
        total = np.zeros(self._cell.size)
        for side in (0, 1):
            excess = self._excess(side, others)
            widths = self._widths[side]
            without = np.abs(excess) * widths
            added = np.abs(excess + 1 / self._cell.quota) * widths
            by_rank = added.sum() + np.concatenate([[0], np.cumsum(without - added)])
            total += by_rank[self._ranks[side]]
        return total


def refine(cells: list[Cell], start: list[np.ndarray]) -> list[np.ndarray]:
    chosen = [nodes.copy() for nodes in start]
    distances = [Distances(cell) for cell in cells]
    targets = {
        (a, b): _gap(cells[a].scores, cells[b].scores)
        for a, b in itertools.permutations(range(len(cells)), 2)
    }
    for weight in GAP_WEIGHTS:
        for _ in range(SWEEPS):
            moved = False
            for own, cell in enumerate(cells):
                others = [
                    (targets[own, other], cells[other].scores[:, chosen[other]])
                    for other in range(len(cells) if weight else 0)
                    if other != own
                ]
                moved |= _sweep(cell, chosen[own], distances[own], others, weight)
            if not moved:
                break
    return [np.sort(nodes) for nodes in chosen]


def _sweep(
    cell: Cell,
    chosen: np.ndarray,
    distances: Distances,
    others: list[tuple[np.ndarray, np.ndarray]],
    weight: float,
) -> bool:
    """Gives each slot in `chosen` its best node. `others` has other groups' Eq. 8 and scores."""
    pulls = [
        np.stack([mean_distance(cell.scores[side], scores[side]) for side in (0, 1)]) / cell.quota
        for _, scores in others
    ]
    moved = False
    for slot in range(cell.quota):
        rest = np.delete(chosen, slot)
        cost = distances.on_adding(rest)
        for (target, _), pull in zip(others, pulls, strict=True):
            missing = target - pull[:, rest].sum(axis=1)
            cost += weight / len(others) * np.abs(pull - missing[:, None]).sum(axis=0)
        best = int(np.argmin(np.where(_may_complete(cell, rest), cost, np.inf)))
        if cost[best] < cost[chosen[slot]] - 1e-12:
            chosen[slot] = best
            moved = True
    return moved


def _may_complete(cell: Cell, rest: np.ndarray) -> np.ndarray:
    counts = cell.counts(rest)
    floors, ceilings = cell.bounds
    allowed = np.ones(cell.size, dtype=bool)
    allowed[rest] = False
    for side in (0, 1):
        short = counts[side] < floors[side]
        allowed &= (short if short.any() else counts[side] < ceilings[side])[cell.buckets[side]]
    return allowed
