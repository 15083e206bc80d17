"""What levelling the groups' amounts would do, beside which the options are drawn."""

import numpy as np

from auditor.audits.nodes.opening import NodeAudited
from auditor.remedies.amounts.correction import group_means
from auditor.results.options import Frontier
from auditor.tasks.amounts.system import amounts_of, giving

SHARES = (0, 0.25, 0.5, 0.75, 1)  # of the way to equal means


def frontier(audited: NodeAudited) -> Frontier | None:
    """Returns the criterion and the mean size of the errors, as the groups' means are levelled."""
    cases, requirement = audited.held_out.remedy_cases, audited.requirement
    system = audited.development.submitted.whole
    found = group_means(cases.rows(system.outputs, requirement), requirement)
    if found is None or cases.quality(system.outputs) is None:
        return None
    by_group = np.append(found.shortfalls(found.overall), 0)  # the last is for those in no group
    added = by_group[requirement.grouping.codes]
    values, costs = [], []
    for share in SHARES:
        outputs = giving(system, amounts_of(system) + share * added).outputs
        if estimate := cases.estimator(outputs, requirement).estimate:
            values.append(estimate.value)
            costs.append(cases.quality(outputs) or 0)
    return Frontier(values=values, costs=costs, exact=False)
