"""Choosing the few paths that best reproduce a shift (Liu et al. 2022, Eq. 16 and 17)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

MAX_ITERATIONS = 200
GAP = 1e-7
SWAP_ROUNDS = 10
LEAST_DIVERGENCE = 1e-9


def log_probabilities(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def divergences(logits: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """`divergence` for each row, where either argument has rows."""
    own = log_probabilities(logits)
    return (np.exp(own) * (own - log_probabilities(reference))).sum(axis=-1)


def divergence(logits: np.ndarray, reference: np.ndarray) -> float:
    """KL(softmax(logits) || softmax(reference))."""
    own = log_probabilities(logits)
    return max(float(np.exp(own) @ (own - log_probabilities(reference))), 0)


def fidelity(before: np.ndarray, after: np.ndarray, undone: np.ndarray) -> float | None:
    """The share of the shift left once the chosen paths are undone; None if nothing moved."""
    shift = divergence(after, before)
    return divergence(undone, before) / shift if shift > LEAST_DIVERGENCE else None


@dataclass(frozen=True, eq=False)
class Relaxed:
    select: np.ndarray
    objective: float
    status: str


def top(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[:count]


def relax(contributions: np.ndarray, before: np.ndarray, after: np.ndarray, count: int) -> Relaxed:
    """Eq. 17, reported with Eq. 16's constants so that its least possible value is 0.

    The objective sees the selection only through one vector of class size, so the optimum mixes
    a few sets of `count` paths. Each round adds the set that the gradient favours (Frank-Wolfe)
    and takes a Newton step over the mixture. The duality gap certifies the answer.
    """
    target = np.exp(log_probabilities(after))
    sets: list[np.ndarray] = []
    sums = np.empty((0, len(before)))
    mixture = np.empty(0)
    point = np.zeros(len(before))
    value = np.inf
    status = "optimal_inaccurate"
    for _ in range(MAX_ITERATIONS):
        current = np.exp(log_probabilities(before + point))
        best = np.argpartition(contributions @ (current - target), count - 1)[:count]
        vertex = contributions[best].sum(axis=0)
        if sets and min(value, (current - target) @ (point - vertex)) < GAP:
            status = "optimal"
            break
        sets.append(best)
        sums = np.vstack([sums, vertex])
        mixture = np.append(mixture, float(len(sets) == 1))
        mixture, reached = _descend(sums, mixture, before, after)
        if reached >= value:
            break
        used = mixture > 0
        sets = [paths for paths, kept in zip(sets, used, strict=True) if kept]
        sums = sums[used]
        mixture = mixture[used]
        value = reached
        point = mixture @ sums
    select = np.zeros(len(contributions))
    for paths, share in zip(sets, mixture, strict=True):
        select[paths] += share
    return Relaxed(select, value, status)


def _descend(
    sums: np.ndarray, mixture: np.ndarray, before: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, float]:
    """One damped Newton step on the simplex, solved as non-negative least squares."""
    point = mixture @ sums
    value = divergence(after, before + point)
    current = np.exp(log_probabilities(before + point))
    target = np.exp(log_probabilities(after))
    root = np.sqrt(current + 1e-9 * target + 1e-300)
    moves = sums - point
    residuals = ((moves - (moves @ current)[:, None]) * root + (current - target) / root).T
    # With a row of ones added, the solution is a multiple of the one that sums to 1.
    residuals /= np.abs(residuals).max() + 1e-300
    system = np.vstack([residuals, np.ones(len(sums))])
    proposal = nnls(system, np.eye(len(system))[-1], maxiter=50 * len(sums))[0]
    for step in 0.25 ** np.arange(20):
        mixed = (1 - step) * mixture + step * proposal / proposal.sum()
        if (reached := divergence(after, before + mixed @ sums)) < value:
            return mixed, reached
    return mixture, value


class _Swaps:
    """Eq. 16 for every possible next path at once, as one matrix-vector product."""

    def __init__(self, contributions: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
        self._contributions = contributions
        self._before = before
        self._after = after
        shifted = contributions - contributions.max(axis=1, keepdims=True)
        self._factors = np.exp(shifted)
        self._linear = shifted @ np.exp(log_probabilities(after))

    def value(self, chosen: list[int]) -> float:
        return divergence(self._after, self._before + self._contributions[chosen].sum(axis=0))

    def best_addition(self, chosen: list[int]) -> int:
        base = log_probabilities(self._before + self._contributions[chosen].sum(axis=0))
        costs = np.log(self._factors @ np.exp(base) + 1e-300) - self._linear
        costs[chosen] = np.inf
        return int(costs.argmin())

    def improve(self, start: list[int], count: int) -> list[int]:
        chosen = list(start)
        while len(chosen) < count:
            chosen.append(self.best_addition(chosen))
        value = self.value(chosen)
        for _ in range(SWAP_ROUNDS):
            opening = value
            for _ in range(count):
                trial = [*chosen[1:], self.best_addition(chosen[1:])]
                if (reached := self.value(trial)) < value - 1e-12:
                    chosen = trial
                    value = reached
                else:
                    chosen = [*chosen[1:], chosen[0]]
            if value == opening:
                break
        return chosen


def select(
    contributions: np.ndarray, before: np.ndarray, after: np.ndarray, count: int
) -> tuple[np.ndarray, str]:
    """The chosen paths, the weightiest first, and the status of Eq. 17."""
    chosen = list(range(len(contributions)))
    status = "all_paths"
    if count < len(contributions):
        relaxed = relax(contributions, before, after, count)
        swaps = _Swaps(contributions, before, after)
        starts: list[list[int]] = [top(relaxed.select, count).tolist(), []]
        chosen = min((swaps.improve(start, count) for start in starts), key=swaps.value)
        status = relaxed.status
    pull = np.exp(log_probabilities(after)) - np.exp(log_probabilities(before))
    return np.array(chosen, dtype=int)[top(contributions[chosen] @ pull, count)], status


def no_worse_than_none(
    chosen: np.ndarray, contributions: np.ndarray, before: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """The chosen paths or, if they leave more of the shift than no path does, others that do not.

    Eq. 16 adds paths to the old logits and fidelity takes them off the new, so the two can differ.
    """
    left = divergence(after, before)
    if (fidelity(before, after, after - contributions[chosen].sum(axis=0)) or 0) <= 1:
        return chosen
    others: list[int] = []
    for _ in chosen:
        reached = divergences(after - contributions[others].sum(axis=0) - contributions, before)
        reached[others] = np.inf
        if reached.min() >= left:
            break
        others.append(int(reached.argmin()))
        left = reached.min()
    return np.array(others, dtype=int)
