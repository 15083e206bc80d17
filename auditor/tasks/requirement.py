"""What is required of a model: one criterion under one grouping."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from auditor.measures.measure import Measure
from auditor.population.groups import Grouping, Stratification
from auditor.results.findings import Finding
from auditor.results.remedies import Matter
from auditor.spec.schema import Criterion

UNKNOWN = "not known"  # the last part of another grouping, which NONE wraps round to


@dataclass(frozen=True, eq=False)
class Factors:
    """`values` is (nodes, columns): numbers where a column is `numeric`, and otherwise codes."""

    values: np.ndarray
    numeric: tuple[bool, ...]


@dataclass(frozen=True, eq=False)
class Requirement:
    """`measure` is the criterion's, of the class that it names.

    `strata` are the values of the columns that it is given. Amounts allow for those as `factors`.
    `groupings` are all of the audit's, within each of which the groups are also compared.
    """

    grouping: Grouping
    criterion: Criterion
    measure: Measure
    strata: Stratification | None = None
    factors: Factors | None = None
    groupings: Sequence[Grouping] = ()
    audiences: Sequence[Grouping] = ()  # of the users who are shown a recommender's items

    def columns(self, members: np.ndarray) -> dict[str, Any]:
        """Returns the fields of `Rows` that say how some people are divided."""
        grouping, strata = self.grouping, self.strata
        unpooled = grouping.unpooled
        own = set(grouping.by)
        others = [each for each in self.groupings if not (own <= {*each.by} or own >= {*each.by})]
        others = [each.unpooled or each for each in others]
        crossed = [each.likeliest[members] % (len(each.names) + 1) for each in others]
        return {
            "groups": grouping.codes[members],
            "names": grouping.names,
            "reference": grouping.reference,
            "chances": None if grouping.chances is None else grouping.chances[members],
            "unpooled": unpooled.codes[members] if unpooled else None,
            "unpooled_names": unpooled.names if unpooled else [],
            "given": self.criterion.given,
            "strata": strata.codes[members] if strata else None,
            "stratum_values": strata.values if strata else [],
            "crossed": np.transpose(crossed) if others else None,
            "crossed_names": {" & ".join(each.by): [*each.names, UNKNOWN] for each in others},
        }

    @property
    def allowed_gap(self) -> float:
        """The tolerance, on the scale where 0 is equal."""
        return self.measure.as_gap(self.criterion.limit)

    @property
    def matter(self) -> Matter:
        return Matter(metric=self.criterion.metric, grouping=self.grouping.key)

    def disadvantaged(self, finding: Finding) -> int:
        """Returns the group that its finding shows worse off, or the protected, or the lower."""
        names = self.grouping.names
        if finding.worse_off:
            return names.index(finding.worse_off)
        if self.grouping.protected is not None:
            return self.grouping.protected
        return names.index(finding.lead.low) if finding.lead else 0
