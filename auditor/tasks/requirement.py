"""What is required of a model: one criterion under one grouping."""

from dataclasses import dataclass

from auditor.population.groups import Grouping
from auditor.results.remedies import Matter
from auditor.spec.schema import Criterion


@dataclass(frozen=True, eq=False)
class Required:
    """What every task's requirements share."""

    grouping: Grouping
    criterion: Criterion

    @property
    def allowed_gap(self) -> float:
        """The tolerance, on the scale where 0 is equal."""
        return self.criterion.measure.as_gap(self.criterion.limit)

    @property
    def matter(self) -> Matter:
        return Matter(metric=self.criterion.metric, grouping=self.grouping.key)
