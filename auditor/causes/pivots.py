"""Finding, by halving, the one step of a change at which the model changes its answer."""

from collections.abc import Callable

import numpy as np

from auditor.models.model import Outputs

# From some draws, and how many of each one's steps are taken, to the model's outputs for them.
Ask = Callable[[np.ndarray, np.ndarray], Outputs]


def batches_of(nodes: np.ndarray, rows: np.ndarray, room: int) -> list[np.ndarray]:
    """The rows in batches of at most `room`, none of which repeats a node."""
    batches = []
    while len(rows):
        first = np.sort(np.unique(nodes[rows], return_index=True)[1])[:room]
        batches.append(rows[first])
        rows = np.delete(rows, first)
    return batches


def pivots(
    rows: np.ndarray,
    steps: np.ndarray,
    ask: Ask,
    has_moved: Callable[[np.ndarray, Outputs], np.ndarray],
) -> np.ndarray:
    """For each draw, a step before which its answer has not moved, and after which it has.

    The answer must have moved after all of a draw's `steps`, which are counted from 0.
    """
    before = np.zeros(len(rows), dtype=int)
    after = steps.copy()
    while (open_ := after - before > 1).any():
        middle = (before + after)[open_] // 2
        moved = has_moved(rows[open_], ask(rows[open_], middle))
        before[open_] = np.where(moved, before[open_], middle)
        after[open_] = np.where(moved, middle, after[open_])
    return before
