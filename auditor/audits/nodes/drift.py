"""How later periods differ from the audited data."""

from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.results.audit import NodeAudit
from auditor.results.monitoring import PeriodDrift
from auditor.statistics.trend import trend
from auditor.tasks.nodes.cohort import Cohort, Requirement
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System

AUDIT = "The audit"


def drift_since(
    requirement: Requirement,
    periods: dict[str, Cohort],
    system: System,
    audited: HeldOut,
    results: NodeAudit,
) -> list[PeriodDrift]:
    """Each period's scores, groups and degree, beside the audit's."""
    then = audited.cases.sample(audited.outputs, audited.primary)
    names = requirement.grouping.names
    codes = np.array([*(names.index(name) if name in names else NONE for name in then.names), NONE])
    then = then.regrouped(codes[then.groups], names)
    groups = [each for each in results.scope.groupings[0].groups if each.mean_degree is not None]
    degree = system.graph.links.degree if system.graph.links.count else None
    scale = system.submitted.scale
    found: list[PeriodDrift] = []
    for name, cases in periods.items():
        now = cases.sample(system.outputs, requirement)
        # A tally's scores are rounded down, which would look like drift.
        if results.scope.tallied or (now.probabilities is None) != (then.probabilities is None):
            now, then = (replace(each, probabilities=None) for each in (now, then))
        profiles = trend({AUDIT: then, name: now}, requirement.signed_gap, None).periods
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
            score = None
            if sample.probabilities is not None and len(sample) and len(sample.classes) <= 2:
                scored = min(system.scored_class(sample.favourable), len(sample.classes) - 1)
                score = float(
                    np.average(
                        scale.to_score(sample.probabilities[:, scored]), weights=sample.copies
                    )
                )
            shown = profile.model_dump() | {
                "mean_score": score,
                "drifted": profile.drifted and sample is now,
            }
            found.append(PeriodDrift(**shown, mean_degree=own))
    return found
