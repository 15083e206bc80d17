"""How a candidate fares on the development cases, in any task."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditor.remedies.candidate import Candidate
from auditor.results.remedies import Objection
from auditor.tasks.requirement import Required

MARGIN = 1.28  # standard errors, which leave one chance in ten on one side
MOST_RISK = 0.15  # of resamples in which a criterion is worse, and past its tolerance
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Trial:
    """Each array holds an estimate, then its value in each resample of the clusters.

    `gain` is how far the targeted gaps fall, each rate weighing as its cases do. `widening` is the
    change in each requirement's worst gap. `merit` is what is compared, within `tie` or its noise.
    """

    candidate: Candidate
    system: Any
    gain: np.ndarray
    objection: Objection | None
    merit: np.ndarray
    size: float
    widening: list[np.ndarray] = field(default_factory=list)
    over_budget: Objection | None = None
    tie: float = 0
    lift: np.ndarray | None = None  # the rise in right decisions for the worse-served group
    gap: float | None = None  # what is left of the first target's
    halves: bool = False  # whether that is at most half
    cost: float = 0  # of its errors, in the owner's stakes or else in number

    @property
    def narrows_clearly(self) -> bool:
        return bool(self.gain[0] > MARGIN * noise(self.gain))


def noise(values: np.ndarray) -> float:
    """The standard error of an estimate that is followed by its resamples."""
    drawn = values[1:][np.isfinite(values[1:])]
    return float(drawn.std()) if len(drawn) else 0


def breaks(
    requirement: Required, was: np.ndarray, now: np.ndarray, *, traded: bool = False
) -> Objection | None:
    """Why a change in one requirement's worst gap rules a candidate out, if it does.

    If it is `traded` against the one that remedies aim at, the risk of worsening it must be small.
    """
    if np.isnan(was[0]):
        return None
    if np.isnan(now[0]):
        return Objection(kind="undefined", about=requirement.matter)
    allowed = requirement.allowed_gap + ROUNDING
    if was[0] > allowed:
        kind = "worsens" if now[0] - was[0] > MARGIN * noise(now - was) else None
        if traded and not kind and (now[1:] > was[1:] + ROUNDING).mean() > MOST_RISK:
            kind = "may_worsen"
    elif now[0] > allowed:
        kind = "pushes"
    else:
        kind = "may_push" if (now[1:] > np.fmax(was[1:], allowed)).mean() > MOST_RISK else None
    if kind is None:
        return None
    return Objection(kind=kind, about=requirement.matter, before=was[0], after=now[0])
