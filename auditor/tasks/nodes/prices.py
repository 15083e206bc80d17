"""What a change of decisions does, in people and in money."""

import numpy as np
from scipy.special import stdtrit

from auditor.codes import NONE
from auditor.models.model import Outputs
from auditor.population.groups import Grouping
from auditor.results.options import Changes, Option, Stakes
from auditor.statistics import copies as tallied
from auditor.statistics.intervals import ALPHA
from auditor.statistics.left_out import MANY
from auditor.tasks.nodes.cohort import Cohort

NO_GROUP = "(unknown)"


def _changes(cases: Cohort, before: Outputs, after: Outputs) -> Changes:
    was, now = before.decisions[cases.nodes], after.decisions[cases.nodes]
    people = np.ones(len(cases)) if cases.weights is None else cases.weights
    known = cases.labels != NONE
    merited = cases.labels == cases.favourable
    favoured = known & (now == cases.favourable) & (was != cases.favourable)
    refused = known & (was == cases.favourable) & (now != cases.favourable)

    def counted(rows: np.ndarray) -> int | None:
        return None if cases.favourable is None else round(people @ rows)

    return Changes(
        newly_favoured_rightly=counted(favoured & merited),
        newly_favoured_wrongly=counted(favoured & ~merited),
        newly_refused_rightly=counted(refused & ~merited),
        newly_refused_wrongly=counted(refused & merited),
        put_right=round(people @ (known & (now == cases.labels) & (was != now))),
        made_wrong=round(people @ (known & (was == cases.labels) & (was != now))),
        unknown=round(people @ (~known & (was != now))),
    )


def _margin(changes: np.ndarray, cases: Cohort) -> float:
    """Returns half the 95% interval of a sum: by rows or by clusters, whichever is wider."""
    people = tallied.people(len(cases), cases.copies)
    apart = changes - people * changes.sum() / people.sum()
    by_cluster = np.bincount(np.unique(cases.clusters, return_inverse=True)[1], apart)
    margins = [0.0]
    for squares, units in ((apart**2 / people, people.sum()), (by_cluster**2, len(by_cluster))):
        freedom = max(min(units, people[changes != 0].sum()) - 1, 1)
        variance = squares.sum() * units / max(units - 1, 1)
        margins.append(float(stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(variance)))
    return max(margins)


def priced(
    remedy: str,
    cases: Cohort,
    outputs: tuple[Outputs, Outputs],
    grouping: Grouping,
    stakes: Stakes | None,
) -> Option:
    """Returns the option that turns the first outputs into the second."""
    before, after = outputs
    codes = grouping.codes[cases.nodes]
    names = dict(enumerate(grouping.names)) | ({NONE: NO_GROUP} if (codes == NONE).any() else {})
    changes = _changes(cases, before, after)
    known = cases.subset(cases.labels != NONE)
    people = len(known) if known.weights is None else float(known.weights.sum())
    option = Option(
        **changes.model_dump(),
        remedy=remedy,
        cases=round(people),
        groups={
            name: _changes(cases.subset(codes == code), before, after)
            for code, name in names.items()
        },
        cost=known.costs(after).sum(),
    )
    judged = changes.put_right + changes.made_wrong
    if stakes is None or not len(known) or changes.unknown > MANY * (changes.unknown + judged):
        return option
    moves = known.costs(after) - known.costs(before)
    change = float(moves.sum())
    margin = _margin(moves, known)
    costs: dict[str, object] = {
        "cost_change": change,
        "cost_interval": (change - margin, change + margin),
    }
    if stakes.per_year:
        times = stakes.per_year / people
        costs["yearly_change"] = change * times
        costs["yearly_interval"] = ((change - margin) * times, (change + margin) * times)
    return option.model_copy(update=costs)
