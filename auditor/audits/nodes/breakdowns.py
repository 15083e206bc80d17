"""Whether the model has stopped working since the audit, which hides every gap."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtr, ndtri

from auditor.models.model import Outputs
from auditor.population.groups import Grouping
from auditor.results.findings import Estimate
from auditor.results.monitoring import Breakdown
from auditor.statistics.intervals import Z
from auditor.statistics.population import REASONS, SMALL_GROUP
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.held_out import HeldOut

LEVEL = 1e-4  # of each test, as there are a few in each of up to 240 periods
NEARLY_NONE = 0.1  # of the audited share of those who were given anything else
NO_OUTPUT = REASONS.index("no_output")
Who = tuple[str | None, str | None]  # a grouping and its group, or neither for everybody


def breakdowns(
    periods: dict[str, Cohort],
    with_outcomes: list[str],
    outputs: Outputs,
    groupings: list[Grouping],
    audited: HeldOut,
) -> Iterator[Breakdown]:
    """Yields each period in which most got no answer or nearly all one, or half the skill went."""
    skills = audited.cases.target.skills(audited.cases, audited.outputs)
    then = _by_group(audited.cases, [each.grouping for each in audited.requirements])
    usual = {who: _others(own, audited.outputs) / own.size for who, own in then.items()}
    for name, cases in periods.items():
        if _unanswered(cases) > max(cases.size, SMALL_GROUP):
            yield Breakdown(kind="no_answer", period=name)
            continue
        now = _by_group(cases, groupings)
        alike = (who for who in now if _are_alike(now[who], outputs, usual.get(who, 0)))
        if who := next(alike, None):
            yield Breakdown(kind="one_answer", period=name, grouping=who[0], group=who[1])
        elif name in with_outcomes and len(cases) >= SMALL_GROUP:
            growth = np.sqrt(audited.cases.labelled().size / max(cases.labelled().size, 1))
            for measure, skill in cases.target.skills(cases, outputs).items():
                if measure in skills and _is_halved(skill, skills[measure], growth):
                    yield Breakdown(kind="no_skill", period=name)
                    break


def _by_group(cases: Cohort, groupings: list[Grouping]) -> dict[Who, Cohort]:
    """Returns everybody, and then each group that is not small."""
    found: dict[Who, Cohort] = {(None, None): cases}
    for grouping in {str(each.key): each for each in groupings}.values():
        codes = grouping.codes[cases.nodes]
        for code, name in enumerate(grouping.names):
            if (own := cases.subset(codes == code)).size >= SMALL_GROUP:
                found[" and ".join(grouping.by), name] = own
    return found


def _unanswered(cases: Cohort) -> int:
    others = cases.others
    return others.subset(np.equal(np.asarray(others.dropped), NO_OUTPUT)).size if others else 0


def _are_alike(cases: Cohort, outputs: Outputs, usual: float) -> bool:
    others = _others(cases, outputs)
    is_few = others < NEARLY_NONE * usual * cases.size
    return bool(is_few and bdtr(others, cases.size, usual / 2) < LEVEL)


def _is_halved(now: Estimate, then: Estimate, growth: float) -> bool:
    """A period with few of a rare outcome understates its error, so the audit's is a floor."""
    margin = max(now.interval[1] - now.value, growth * np.ptp(then.interval) / 2)
    return bool(now.value + margin * ndtri(1 - LEVEL) / Z < then.value / 2)


def _others(cases: Cohort, outputs: Outputs) -> int:
    """Returns how many are not given the commonest decision or amount."""
    given = np.unique(cases.target.predictions(outputs)[cases.nodes], return_inverse=True)[1]
    return cases.size - int(np.bincount(given, cases.copies).max(initial=0))
