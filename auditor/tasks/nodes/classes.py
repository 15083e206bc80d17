"""Classes as a target: the rows that they give, and what a change of decisions costs."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from auditor.codes import NONE
from auditor.models.model import Outputs
from auditor.results.findings import Change, Estimate
from auditor.results.options import Changes, Price, Stakes
from auditor.statistics import copies as tallied
from auditor.statistics import paired
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.intervals import ALPHA
from auditor.statistics.left_out import MANY
from auditor.statistics.usefulness import judged
from auditor.tasks.nodes.cohort import Cohort, Target
from auditor.tasks.requirement import Requirement

NO_GROUP = "(unknown)"


@dataclass(frozen=True)
class Classes(Target):
    """A cohort's labels are positions in `names`. Scores only rank unless they are `calibrated`."""

    names: list[str]
    wanted: int | None
    calibrated: bool = True
    stakes: Stakes | None = None

    @property
    def classes(self) -> list[str]:
        return self.names

    @property
    def favourable(self) -> int | None:
        return self.wanted

    def has_outcome(self, labels: np.ndarray) -> np.ndarray:
        return labels != NONE

    def predictions(self, outputs: Outputs) -> np.ndarray:
        return outputs.decisions

    def rows(self, cases: Cohort, outputs: Outputs, requirement: Requirement) -> ClassRows:
        scores = outputs.probabilities
        return ClassRows(
            **cases.shared_columns(requirement),
            labels=cases.labels,
            decisions=outputs.decisions[cases.nodes],
            probabilities=None if scores is None else scores[cases.nodes],
            classes=self.names,
            favourable=self.wanted,
            calibrated=self.calibrated,
            assumed=cases.assumed,
        )

    def _as_one_group(self, cases: Cohort, outputs: Outputs) -> ClassRows:
        return ClassRows(
            groups=np.zeros(len(cases), dtype=int),
            names=["all"],
            clusters=cases.clusters,
            weights=cases.weights,
            outcome_weights=cases.outcome_weights,
            copies=cases.copies,
            labels=cases.labels,
            decisions=outputs.decisions[cases.nodes],
            probabilities=None,
            classes=self.names,
            favourable=self.wanted,
        )

    def quality(self, cases: Cohort, outputs: Outputs) -> float | None:
        """Returns the accuracy."""
        return self._as_one_group(cases, outputs).accuracy

    def skills(self, cases: Cohort, outputs: Outputs) -> dict[str, Estimate]:
        scores = None if outputs.probabilities is None else outputs.scores[cases.nodes]
        known = replace(self._as_one_group(cases, outputs), probabilities=scores).labelled()
        found = (judged(measure, known, None) for measure in ("auc", "balanced_accuracy"))
        return {
            each.measure: Estimate(
                value=each.value - each.chance,
                interval=[end - each.chance for end in each.interval],
            )
            for each in found
            if each
        }

    def quality_change(
        self, cases: Cohort, before: Outputs, after: Outputs, seed: int
    ) -> Change | None:
        was, now = (self._as_one_group(cases, each) for each in (before, after))
        return paired.accuracy_change(was, now, seed)

    def price(
        self, cases: Cohort, before: Outputs, after: Outputs, requirement: Requirement
    ) -> Price:
        codes = requirement.grouping.codes[cases.nodes]
        names = dict(enumerate(requirement.grouping.names))
        names |= {NONE: NO_GROUP} if (codes == NONE).any() else {}
        changes = _changes(cases, before, after)
        known = cases.labelled()
        people = float(known.weight.sum())
        price = Price(
            **dict(changes),
            cases=round(people),
            groups={
                name: _changes(cases.subset(codes == code), before, after)
                for code, name in names.items()
            },
            cost=known.costs(after).sum(),
        )
        if not self.stakes or not len(known) or (changes.unknown or 0) > MANY * changes.changed:
            return price
        moves = known.costs(after) - known.costs(before)
        change = float(moves.sum())
        margin = _margin(moves, known)
        ends = (change - margin, change + margin)
        price = price.model_copy(update={"cost_change": change, "cost_interval": ends})
        if not self.stakes.per_year:
            return price
        # A year has decisions with no outcome too. Those that change are taken to be like the rest.
        seen = (
            (changes.changed - (changes.unknown or 0)) / changes.changed if changes.changed else 1
        )
        everybody = cases.weight.sum() * (seen if cases.outcome_weights is None else 1)
        times = self.stakes.per_year / float(everybody)
        yearly = (ends[0] * times, ends[1] * times)
        return price.model_copy(update={"yearly_change": change * times, "yearly_interval": yearly})


def _changes(cases: Cohort, before: Outputs, after: Outputs) -> Changes:
    was, now = before.decisions[cases.nodes], after.decisions[cases.nodes]
    people = cases.weight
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
