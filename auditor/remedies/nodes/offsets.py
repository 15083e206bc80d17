"""Fitting an offset to each class's log-probability, for each group, so that gaps close."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.special import softmax

from auditor.measures.measure import RateKind

SHARPNESS = 10  # over the spread of the log-probabilities
SMOOTHING = 0.01
RIDGE = 0.002
HARM = 500  # on the square of what a rate is lowered by


@dataclass(frozen=True, eq=False)
class Gap:
    """One kind of rate, for some classes, between `groups`, which is (rows, groups) and one-hot."""

    kind: RateKind
    labels: list[int]
    groups: np.ndarray


@dataclass(frozen=True, eq=False)
class Rows:
    """`logs` and `truth` are (rows, classes); `truth` is zero where no outcome is known.

    `members` is (rows, sets) and one-hot: each set gets its own offsets.
    """

    logs: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    members: np.ndarray
    gaps: list[Gap]


def fit_offsets(rows: Rows, strength: float, *, lifting: bool) -> np.ndarray:
    """(sets, classes). The loss is the errors plus `strength` times the gaps, on soft decisions.

    With `lifting`, no group's rate may be lowered by more than a trace.
    """
    spread = max(float(np.std(rows.logs - rows.logs.mean(axis=1, keepdims=True))), 1e-6)
    scaled = rows.logs / spread
    shape = (rows.members.shape[1], rows.logs.shape[1])
    weighted = rows.truth * rows.weights[:, None]
    sizes = weighted.sum(axis=0)
    # Half accuracy and half balanced accuracy, as both have a budget.
    worth = weighted * (1 / max(sizes.sum(), 1e-9) + 1 / np.maximum(sizes, 1e-9) / len(sizes)) / 2
    start = [_rates(gap, rows, softmax(SHARPNESS * scaled, axis=1))[0] for gap in rows.gaps]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        given = softmax(SHARPNESS * (scaled + _by_row(rows.members, point.reshape(shape))), axis=1)
        value = RIDGE * point @ point - (worth * given).sum()
        slope = -worth
        for gap, before in zip(rows.gaps, start, strict=True):
            rates, by_row = _rates(gap, rows, given)
            cost, by_rate = _cost(gap, rates, strength, before if lifting else None)
            value += cost
            change = _by_row(gap.groups, by_rate) * by_row
            if gap.kind.per_class:
                slope[:, gap.labels] += change
            else:
                slope += change * rows.truth
        by_logit = SHARPNESS * given * (slope - (slope * given).sum(axis=1, keepdims=True))
        return value, (rows.members.T @ by_logit).ravel() + 2 * RIDGE * point

    bounds = [(-3, 3)] * int(np.prod(shape))
    found = optimize.minimize(
        loss, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"maxfun": 50}
    )
    return spread * found.x.reshape(shape)


def _rates(gap: Gap, rows: Rows, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group's rates, NaN where it has nobody, and their slope in each row's own `given`."""
    kind = gap.kind
    known = rows.truth.sum(axis=1, keepdims=True)
    truly = rows.truth[:, gap.labels] if kind.per_class else known
    given = (
        given[:, gap.labels] if kind.per_class else (given * rows.truth).sum(axis=1, keepdims=True)
    )
    weights = rows.weights[:, None] * (known if kind.needs_outcomes else 1)
    counted = kind.counted(truly, given) * weights
    values = kind.value(truly, given)
    sizes = gap.groups.T @ counted
    rates = gap.groups.T @ (counted * values) / np.maximum(sizes, 1e-9)
    # Both terms are linear in `given`, so each slope is a difference.
    more_counted = (kind.counted(truly, 1) - kind.counted(truly, 0)) * weights
    more_value = kind.value(truly, 1) - kind.value(truly, 0)
    slopes = more_counted * (values - _by_row(gap.groups, rates)) + counted * more_value
    slopes /= np.maximum(_by_row(gap.groups, sizes), 1e-9)
    return np.where(sizes > 1e-9, rates, np.nan), slopes


def _by_row(members: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row's own set's values, stored by column."""
    return (values.T @ members.T).T


def _cost(
    gap: Gap, rates: np.ndarray, strength: float, before: np.ndarray | None
) -> tuple[float, np.ndarray]:
    """The mean gap over pairs of groups, plus any harm since `before`, and its slope."""
    weight = strength / (len(rates) * (len(rates) - 1))
    differences = np.nan_to_num(rates[:, None] - rates[None])
    sizes = np.hypot(differences, SMOOTHING)
    cost = weight * sizes.sum()
    slope = 2 * weight * (differences / sizes).sum(axis=1)
    if before is not None and gap.kind.worse:
        sign = 1 if gap.kind.worse == "low" else -1
        harm = np.maximum(np.nan_to_num(sign * (before - rates)), 0)
        cost += HARM * (harm**2).sum()
        slope -= 2 * HARM * sign * harm
    return float(cost), slope
