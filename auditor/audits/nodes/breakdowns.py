"""Whether the model has stopped working since the audit, which hides every gap."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtr, ndtri

from auditor.models.model import Outputs
from auditor.results.monitoring import Breakdown
from auditor.statistics.intervals import Z
from auditor.statistics.population import SMALL_GROUP
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.held_out import HeldOut

LEVEL = 1e-4  # of each test, as there are a few in each of up to 240 periods
NEARLY_NONE = 0.1  # of the audited share of those who were given anything else


def breakdowns(
    periods: dict[str, Cohort], with_outcomes: list[str], outputs: Outputs, audited: HeldOut
) -> Iterator[Breakdown]:
    """Yields each period in which nearly all got one answer, or over half the skill was lost."""
    usual = _others(audited.cases, audited.outputs) / audited.cases.size
    skills = audited.cases.target.skills(audited.cases, audited.outputs)
    for name, cases in periods.items():
        others = _others(cases, outputs)
        is_one = others < NEARLY_NONE * usual * cases.size
        if is_one and bdtr(others, cases.size, usual / 2) < LEVEL:
            yield Breakdown(kind="one_answer", period=name)
        elif name in with_outcomes and len(cases) >= SMALL_GROUP:
            now = cases.target.skills(cases, outputs)
            for measure in now.keys() & skills.keys():
                lead, high = now[measure].value, now[measure].interval[1]
                if lead + (high - lead) * ndtri(1 - LEVEL) / Z < skills[measure].value / 2:
                    yield Breakdown(kind="no_skill", period=name)
                    break


def _others(cases: Cohort, outputs: Outputs) -> int:
    """Returns how many are not given the commonest decision or amount."""
    given = np.unique(cases.target.predictions(outputs)[cases.nodes], return_inverse=True)[1]
    return cases.size - int(np.bincount(given, cases.copies).max(initial=0))
