"""The nodes that a model is measured on, and what is required of it there."""

from dataclasses import dataclass, replace

import numpy as np

from auditor.graph.groups import Grouping
from auditor.measures.measure import Measure
from auditor.models.model import Outputs
from auditor.results.findings import Finding
from auditor.spec.schema import Criterion
from auditor.statistics.sample import Sample


@dataclass(frozen=True, eq=False)
class Requirement:
    """One criterion under one grouping. `strata` holds each node's value of its `given`."""

    grouping: Grouping
    criterion: Criterion
    strata: np.ndarray | None = None

    @property
    def measure(self) -> Measure:
        return self.criterion.measure

    @property
    def allowed_gap(self) -> float:
        """The tolerance, on the scale where 0 is equal."""
        return self.measure.as_gap(self.criterion.limit)

    def disadvantaged(self, finding: Finding) -> int:
        """The group that its finding shows worse off, or else the protected one, or the lower."""
        names = self.grouping.names
        if finding.worse_off:
            return names.index(finding.worse_off)
        if self.grouping.protected is not None:
            return self.grouping.protected
        return names.index(finding.lead.low) if finding.lead else 0

    def __str__(self) -> str:
        by = ("number of links" if name == "degree" else name for name in self.grouping.by)
        return f"{self.measure.title.lower()} by {' and '.join(by)}"


def cases_in(by: list[str], threshold: float | None, group: str) -> str:
    """A group's members, in words."""
    if by != ["degree"] or threshold is None or group not in ("low", "high"):
        return f"cases whose {' and '.join(by)} is “{group}”"
    most = int(threshold)
    if group == "high":
        return f"cases with {most + 1} or more links"
    return f"cases with at most {most} link{'' if most == 1 else 's'}"


@dataclass(frozen=True, eq=False)
class Cohort:
    """Some nodes and their own outcomes alone. Each array has a row for each of `nodes`."""

    nodes: np.ndarray
    labels: np.ndarray
    clusters: np.ndarray
    weights: np.ndarray | None
    classes: list[str]
    favourable: int | None
    calibrated: bool = True

    def __len__(self) -> int:
        return len(self.nodes)

    def subset(self, rows: np.ndarray) -> "Cohort":
        """These rows alone, by position or by mask."""
        arrays = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **{name: value[rows] for name, value in arrays.items()})

    def sample(self, outputs: Outputs, requirement: Requirement) -> Sample:
        """What the statistics need to measure these outputs here."""
        nodes = self.nodes
        return Sample(
            labels=self.labels,
            decisions=outputs.decisions[nodes],
            probabilities=None if outputs.probabilities is None else outputs.probabilities[nodes],
            groups=requirement.grouping.codes[nodes],
            clusters=self.clusters,
            names=requirement.grouping.names,
            classes=self.classes,
            favourable=self.favourable,
            weights=self.weights,
            strata=None if requirement.strata is None else requirement.strata[nodes],
            calibrated=self.calibrated,
        )
