"""Stratified-Mean (Liu et al. 2022, Eq. 11 and 12) for one group within one class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, sparse

BUCKETS = 10


@dataclass(frozen=True, eq=False)
class Cell:
    """`scores` is (2, nodes): the probability of the true class, before and after."""

    scores: np.ndarray
    quota: int

    @property
    def size(self) -> int:
        return self.scores.shape[1]

    @cached_property
    def buckets(self) -> np.ndarray:
        return np.minimum((self.scores * BUCKETS).astype(int), BUCKETS - 1)

    @cached_property
    def flows(self) -> np.ndarray:
        return self.buckets[0] * BUCKETS + self.buckets[1]

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The floor and ceiling of each bucket's share, (2, buckets).

        Rounding each histogram on its own can leave no solution. These bounds always leave one.
        """
        shares = self.quota * self.counts(np.arange(self.size))
        return shares // self.size, -(-shares // self.size)

    def counts(self, chosen: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(row[chosen], minlength=BUCKETS) for row in self.buckets])

    def flow(self, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(self.flows[chosen], minlength=BUCKETS**2).reshape(BUCKETS, BUCKETS)


def _membership(buckets: np.ndarray) -> sparse.csr_array:
    """(2 × buckets, items): which bucket each item is in, before and after."""
    items = buckets.shape[1]
    rows = np.concatenate([buckets[0], BUCKETS + buckets[1]])
    cells = (np.ones(2 * items), (rows, np.tile(np.arange(items), 2)))
    return sparse.csr_array(cells, shape=(2 * BUCKETS, items))


def relax(cell: Cell, *, stratified: bool = True) -> tuple[np.ndarray, str]:
    """Each node's fractional selection, and the solver's status."""
    import cvxpy as cp  # a second to import, and only this stage needs it

    uniform = np.full(cell.size, cell.quota / cell.size)
    if cell.quota == cell.size:
        return uniform, "optimal"
    select = cp.Variable(cell.size, bounds=[0, 1])
    constraints = [cp.sum(select) == cell.quota]
    if stratified:
        counts = _membership(cell.buckets) @ select
        constraints += [counts >= cell.bounds[0].ravel(), counts <= cell.bounds[1].ravel()]
    # Totals rather than means, so that the objective is large beside HiGHS's tolerances.
    error = cp.norm1(cell.scores @ select - cell.quota * cell.scores.mean(axis=1))
    problem = cp.Problem(cp.Minimize(error), constraints)
    try:
        problem.solve(solver=cp.HIGHS)
    except cp.SolverError:
        return uniform, "failed"
    # The uniform selection is feasible and optimal too, so it is a sound fallback.
    return (select.value if problem.status == cp.OPTIMAL else uniform), str(problem.status)  # type: ignore[return-value]


def round_selection(cell: Cell, select: np.ndarray) -> np.ndarray:
    """Whole nodes within the bounds: a count for each flow cell, then its best-selected nodes."""
    flows, inverse, sizes = np.unique(cell.flows, return_inverse=True, return_counts=True)
    mass = np.bincount(inverse, select).round(6)
    # A transportation problem, so it has a whole solution beside the fractional one.
    solution = optimize.milp(
        0.5 - mass % 1,
        integrality=np.ones(len(flows)),
        bounds=optimize.Bounds(np.floor(mass), np.minimum(np.ceil(mass), sizes)),
        constraints=[
            optimize.LinearConstraint(
                _membership(np.stack(np.divmod(flows, BUCKETS))), *(b.ravel() for b in cell.bounds)
            ),
            optimize.LinearConstraint(np.ones(len(flows)), cell.quota, cell.quota),
        ],
    )
    order = np.lexsort((-select.round(9), inverse))
    rank = np.arange(cell.size) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.sort(order[rank < np.repeat(solution.x.round(), sizes)])
