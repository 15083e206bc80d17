"""How later periods differ from the audited data."""

from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.results.audit import NodeAudit
from auditor.results.monitoring import PeriodDrift
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.rows import Rows
from auditor.statistics.trend import trend
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

AUDIT = "The audit"


def drift_since(
    requirement: Requirement,
    periods: dict[str, Cohort],
    system: System,
    audited: HeldOut,
    results: NodeAudit,
) -> list[PeriodDrift]:
    """Each period's scores, groups and degree, beside the audit's."""
    then = audited.cases.rows(audited.outputs, audited.primary).kept()
    names = requirement.grouping.names
    codes = np.array([*(names.index(name) if name in names else NONE for name in then.names), NONE])
    then = then.regrouped(codes[then.groups], names)
    groups = [each for each in results.scope.groupings[0].groups if each.mean_degree is not None]
    degree = system.graph.links.degree if system.graph.links.count else None
    found: list[PeriodDrift] = []
    for name, cases in periods.items():
        now = cases.rows(system.outputs, requirement).kept()
        # A tally's scores are rounded down, which would look like drift.
        if results.scope.tallied or now.has_scores != then.has_scores:
            now, then = map(_without_scores, (now, then))
        profiles = trend({AUDIT: then, name: now}, requirement.measure, None).periods
        usual = sum(g.size * (g.mean_degree or 0) for g in groups) / max(
            sum(g.size for g in groups), 1
        )
        degrees = [
            usual if results.scope.edges and groups else None,
            None if degree is None or not len(cases) else degree[cases.nodes].mean(),
        ]
        for profile, own, sample in list(zip(profiles, degrees, (then, now), strict=True))[
            bool(found) :
        ]:
            shown = profile.model_dump() | {
                "mean_score": _mean_score(sample, system),
                "drifted": profile.drifted and sample is now,
            }
            found.append(PeriodDrift(**shown, mean_degree=own))
    return found


def _without_scores(rows: Rows) -> Rows:
    return replace(rows, probabilities=None) if isinstance(rows, ClassRows) else rows


def _mean_score(rows: Rows, system: System) -> float | None:
    """Returns the mean amount, or the mean of the one score, in the owner's units."""
    if not len(rows) or not rows.has_scores:
        return None
    scores = rows.scores
    if isinstance(rows, ClassRows) and rows.probabilities is not None:
        if len(rows.classes) > 2:
            return None
        own = rows.probabilities[:, system.scored_class(rows.favourable)]
        scores = system.model.scale.to_score(own)
    return float(np.average(scores, weights=rows.copies))
