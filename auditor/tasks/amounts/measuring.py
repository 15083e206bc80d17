"""Each group's amounts and errors, on held-out cases."""

import numpy as np

from auditor.codes import NONE
from auditor.models.model import Outputs
from auditor.population.groups import Grouping
from auditor.results.amounts import Band, GroupAmounts, GroupingAmounts
from auditor.tasks.amounts.target import errors_of
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.held_out import HeldOut

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
BANDS = 8
LEAST_IN_BAND = 10


def numeric_factors(held_out: HeldOut) -> list[str]:
    """Returns the factors that enter as curves."""
    found = [
        name
        for each in held_out.requirements
        if each.factors
        for name, is_number in zip(each.criterion.given, each.factors.numeric, strict=True)
        if is_number
    ]
    return list(dict.fromkeys(found))


def amounts_by_group(held_out: HeldOut) -> list[GroupingAmounts]:
    """Returns each group's amounts and errors. Where groups are estimated, of the surveyed."""
    groupings = {id(each.grouping): each.grouping for each in held_out.requirements}
    return [_grouping(each, held_out.cases, held_out.outputs) for each in groupings.values()]


def _grouping(grouping: Grouping, cases: Cohort, outputs: Outputs) -> GroupingAmounts:
    edges = np.quantile(outputs.scores[cases.nodes, 0], np.arange(1, BANDS) / BANDS)
    codes = grouping.codes[cases.nodes]
    present = np.unique(codes[codes != NONE])
    groups = [
        _group(grouping.names[code], cases.subset(codes == code), outputs, edges)
        for code in present
    ]
    return GroupingAmounts(grouping=grouping.key, groups=groups)


def _group(name: str, cases: Cohort, outputs: Outputs, edges: np.ndarray) -> GroupAmounts:
    given = outputs.scores[cases.nodes, 0]
    weights = cases.weight
    order = np.argsort(given)
    below = np.cumsum(weights[order]) / weights.sum()
    known, errors, shares = errors_of(cases, outputs)
    own = outputs.scores[known.nodes, 0]
    bands = [
        Band(
            amount=np.average(own[rows], weights=shares[rows]),
            error=np.average(errors[rows], weights=shares[rows]),
            count=rows.sum(),
        )
        for band in range(BANDS)
        if (rows := np.searchsorted(edges, own) == band).sum() >= LEAST_IN_BAND
    ]
    return GroupAmounts(
        group=name,
        size=len(cases),
        mean=np.average(given, weights=weights),
        quantiles=given[order][np.searchsorted(below, QUANTILES)].tolist(),
        true_mean=shares @ (own - errors) if len(known) else None,
        bias=shares @ errors if len(known) else None,
        error=shares @ np.abs(errors) if len(known) else None,
        bands=bands,
    )
