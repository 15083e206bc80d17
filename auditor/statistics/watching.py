"""Following one finding over a log's periods: the whole, and the parts that an audit looks into."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auditor.codes import NONE
from auditor.measures.measure import Measure
from auditor.results.findings import Estimate
from auditor.results.monitoring import Watched
from auditor.spec.schema import Criterion
from auditor.statistics.assess import MOST_STRATA, Grouping, assess, estimator_of, part_of
from auditor.statistics.doubts import on_other_outputs
from auditor.statistics.intervals import ALPHA
from auditor.statistics.left_out import MOST
from auditor.statistics.pooling import hidden_gaps
from auditor.statistics.rows import Rows
from auditor.statistics.sequential import Series, first_crossing, series_of

UNDATED = "the rows with no period"
FOR_PARTS = 0.2  # of the false alarms that a finding is allowed


def has_its_outcomes(rows: Rows) -> bool:
    """Returns whether most outcomes are in, whatever the decision, or else a random sample."""
    if not len(rows) or rows.outcome_weights is not None:
        return bool(len(rows))
    least = 0 if rows.trust.attests("sampled_outcomes") else MOST
    return bool(rows.has_outcome.mean() > least and not rows.outcomes_follow_decision)


@dataclass(frozen=True, eq=False)
class Follower:
    """One criterion under one grouping, with false alarms in at most a share `level` of runs."""

    grouping: Grouping
    criterion: Criterion
    level: float

    def watched(self, rows: Rows, before_overrides: Rows | None = None) -> Watched:
        """Returns the whole's course or, if only a part raises an alarm, that part's."""
        rows = _with_undated(rows)
        needs_outcomes = rows.measure(self.criterion).needs_outcomes
        waiting = [
            name
            for name, own in _by_period(rows).items()
            if needs_outcomes and not has_its_outcomes(own)
        ]
        ready = _without(rows, waiting)
        others = sum(len(parts.names) for parts in rows.stratifications())
        others += (rows.unpooled is not None) + (before_overrides is not None) + bool(waiting)
        whole = self._course(ready, self.level * (1 - FOR_PARTS * bool(others)), {})
        if not len(ready):
            finding = assess(rows, self.grouping, self.criterion)
            whole = whole.model_copy(update={"finding": finding})
        elif not whole.raised:
            unaltered = None
            if before_overrides is not None:
                unaltered = _without(_with_undated(before_overrides), waiting)
            courses = (
                self._course(own, self.level * FOR_PARTS / others, name)
                for name, own in self._suspect_parts(ready, unaltered)
            )
            if unaltered is not None:
                whole = self._beside_scores(whole, unaltered)
            whole = next((each for each in courses if each.raised), whole)
        if waiting and not whole.raised and rows.has_outcome.any():
            # Where outcomes are missing, a gap counts if it stands whatever they are.
            every = self._course(rows, self.level * FOR_PARTS / others, {})
            if every.raised and not every.may_be_left_out:
                return every
        return whole.model_copy(update={"waiting": waiting})

    def _beside_scores(self, whole: Watched, before_overrides: Rows) -> Watched:
        """Decisions rule no gap out while the scores alone would not pass."""
        if whole.finding.verdict != "within":
            return whole
        alone = assess(before_overrides, self.grouping, self.criterion)
        if alone.verdict == "within":
            return whole
        doubt = on_other_outputs("before_overrides", alone.value)
        doubted = {"doubts": [doubt], "verdict": "inconclusive"}
        return whole.model_copy(update={"finding": whole.finding.model_copy(update=doubted)})

    def _suspect_parts(
        self, rows: Rows, before_overrides: Rows | None
    ) -> Iterator[tuple[dict[str, Any], Rows]]:
        """Only strata that stand out are followed. That is safe, as all share the level."""
        if (single_values := rows.by_single_values()) is not None:
            yield {"unpooled": True}, single_values
        if before_overrides is not None:
            yield {"before_overrides": True}, before_overrides
        estimator = estimator_of(replace(rows, periods=None), rows.measure(self.criterion))
        tolerance = estimator.measure.as_gap(self.criterion.limit)
        hidden = hidden_gaps(estimator, tolerance) if estimator.pairs else []
        strata = [each for each in hidden if each.division == "stratum" and each.names]
        for each in strata[:MOST_STRATA]:
            name: dict[str, Any] = {"stratum": each.names[0], "among": each.among}
            yield name, part_of(rows, **name)[0]

    def _course(self, rows: Rows, level: float, part: dict[str, Any]) -> Watched:
        measure = rows.measure(self.criterion)
        tolerance = measure.as_gap(self.criterion.limit)
        periods = _by_period(rows)
        names = list(periods)
        used = [each.weighed_for(measure.kinds) for each in periods.values()]
        every = series_of(used, measure, tolerance) if used else []
        thin = [name for at, name in enumerate(names) if not any(e.weights[at] for e in every)]
        is_estimated = every and rows.chances is not None
        widest = series_of(used, measure, tolerance, cautious=False) if is_estimated else []
        running = _running(names, [*every, *widest], measure, tolerance)
        watched = Watched(
            finding=assess(rows, self.grouping, self.criterion).model_copy(update=part),
            running={name: each for name, each in running.items() if name not in thin},
            waiting=[],
            thin=thin,
        )
        if (crossing := first_crossing(every, tolerance, level)) is None:
            return watched
        series = crossing.series
        side = rows.worse_side(series.rate.kind)
        first = rows.period_names.index(names[crossing.since])
        since = assess(
            rows.subset(np.asarray(rows.periods) >= first), self.grouping, self.criterion
        )
        is_unsure = any(each.kind == "left_out" for each in since.doubts)
        alarm = {
            "may_be_left_out": is_unsure and since.verdict != "exceeds",
            "raised": names[crossing.raised],
            "since": names[crossing.since],
            "worse_off": side and rows.names[series.higher if side == "high" else series.lower],
        }
        return watched.model_copy(update=alarm)


def _with_undated(rows: Rows) -> Rows:
    """Returns the rows with those that have no period as one more, at the end."""
    periods = np.asarray(rows.periods)
    last = np.where(periods == NONE, len(rows.period_names), periods)
    return replace(rows, periods=last, period_names=[*rows.period_names, UNDATED])


def _by_period(rows: Rows) -> dict[str, Rows]:
    present = np.unique(np.asarray(rows.periods)).tolist()
    return {rows.period_names[at]: rows.in_period(at).kept() for at in present}


def _without(rows: Rows, periods: list[str]) -> Rows:
    codes = [rows.period_names.index(name) for name in periods]
    return rows.subset(~np.isin(np.asarray(rows.periods), codes))


def _running(
    names: list[str], every: list[Series], measure: Measure, tolerance: float
) -> dict[str, Estimate]:
    """The worst gap up to each period. Its lower end allows for all the comparisons."""
    if not every:
        return {}
    least = np.fmax.reduce([each.running(tolerance, 2 * ALPHA / len(every))[0] for each in every])
    _, gaps, most = np.fmax.reduce([each.running(tolerance, ALPHA) for each in every])
    ends = np.clip([least, gaps, most], 0, 1 if measure.unit == "share" else np.inf)
    return {
        name: Estimate(value=measure.as_gap(gap), interval=measure.as_interval((low, high)))
        for name, (low, gap, high) in zip(names, ends.T, strict=True)
        if not np.isnan(gap)
    }
