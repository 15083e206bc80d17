"""Whether a log's decisions follow the remedy that was adopted."""

import numpy as np
from scipy.special import bdtrc

from auditor.results.monitoring import Adoption
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.system import System

MOST_OVERRULED = 0.02  # of all decisions
MOST_MISSED = 0.2  # of those that the remedy changes
LEAST_DIFFERING = 5
LAPSE_LEVEL = 1e-3


def _lapses(differs: np.ndarray, changes: np.ndarray) -> bool:
    """Whether one period's decisions stray from the remedy, clearly more than is allowed."""
    tallies = [(differs, MOST_OVERRULED), (differs[changes], MOST_MISSED)]
    return any(
        own.any() and bdtrc(own.sum() - 1, len(own), allowed) < LAPSE_LEVEL
        for own, allowed in tallies
    )


def adoption_of(
    remedy: str, system: System, expected: np.ndarray | None, cases: Cohort
) -> Adoption:
    """`expected` has the decisions that the remedy would make, if a log can show them."""
    if expected is None:
        return Adoption(remedy=remedy, unchecked=True)
    nodes = cases.nodes
    differs = system.outputs.decisions[nodes] != expected[nodes]
    changes = system.model.rule.decide(system.outputs.scores[nodes]) != expected[nodes]
    missed = int((differs & changes).sum())
    strays = differs.mean() > MOST_OVERRULED or missed > MOST_MISSED * changes.sum()
    lapses = [
        name
        for at, name in enumerate(cases.period_names)
        if _lapses(differs[cases.periods == at], changes[cases.periods == at])
    ]
    return Adoption(
        remedy=remedy,
        rows=len(nodes),
        differs=differs.sum(),
        would_change=changes.sum(),
        missed=missed,
        followed=not (lapses or (strays and differs.sum() >= LEAST_DIFFERING)),
        lapses=lapses,
    )
