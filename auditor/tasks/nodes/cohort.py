"""The nodes that a model is measured on, and what is required of it there."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from auditor.codes import NONE
from auditor.measures.measure import Measure
from auditor.models.model import Outputs
from auditor.population.groups import Stratification
from auditor.results.doubts import Reason
from auditor.results.findings import Change, Comparison, Estimate, Finding
from auditor.results.record import Subject
from auditor.statistics import paired
from auditor.statistics.comparisons import Comparisons
from auditor.statistics.findings import assess
from auditor.statistics.intervals import Z
from auditor.statistics.mean_comparisons import MeanComparisons
from auditor.statistics.mean_findings import assess_means, mean_change, signed_difference
from auditor.statistics.population import REASONS
from auditor.statistics.sample import Sample
from auditor.statistics.trend import signed_gap
from auditor.statistics.trust import Trust
from auditor.tasks.requirement import Required


@dataclass(frozen=True, eq=False)
class Requirement(Required):
    """`measure` is the criterion's, of the class that it names. `strata` are its `given` values."""

    measure: Measure
    strata: Stratification | None = None

    @property
    def compares_means(self) -> bool:
        """Whether it is measured by groups' means, as it must be where nobody can be counted."""
        return self.grouping.chances is not None

    def completed(self, sample: Sample, cases: "Cohort") -> Sample:
        """The sample of these cases, with whatever else this requirement measures."""
        chances = self.grouping.chances
        return sample if chances is None else replace(sample, chances=chances[cases.nodes])

    def assess(
        self,
        everyone: Sample,
        subject: Subject = "submitted",
        looks: int = 1,
        spread: float | None = None,
    ) -> Finding:
        way = assess_means if self.compares_means else assess
        return way(everyone, self.grouping.key, self.criterion, subject, looks, spread)

    def change(self, before: Sample, after: Sample, seed: int) -> Change | None:
        if self.compares_means:
            return mean_change(before, after, self.measure)
        return paired.criterion_change(before, after, self.measure, seed)

    def signed_gap(self, sample: Sample, pair: Comparison) -> Estimate | None:
        """The pair's `high` rate less its `low` one, in this sample."""
        return (signed_difference if self.compares_means else signed_gap)(
            sample, self.measure, pair
        )

    def chance_of_no_gap(self, sample: Sample) -> float:
        """A p-value for all groups being alike."""
        if not self.compares_means:
            return Comparisons(sample, self.measure).chance_of_no_gap()
        compared = MeanComparisons(sample, self.measure)
        sizes = [
            sum(each.difference) / max(np.ptp(each.difference), 1e-300) for each in compared.pairs
        ]
        return float(2 * ndtr(-Z * max(sizes, default=0)) * max(compared.count, 1))

    def disadvantaged(self, finding: Finding) -> int:
        """The group that its finding shows worse off, or else the protected one, or the lower."""
        names = self.grouping.names
        if finding.worse_off:
            return names.index(finding.worse_off)
        if self.grouping.protected is not None:
            return self.grouping.protected
        return names.index(finding.lead.low) if finding.lead else 0


@dataclass(frozen=True, eq=False)
class Cohort:
    """Some nodes and their own outcomes alone. Each array has a row for each of `nodes`.

    `others` are the held-out nodes that it does not measure, and their `dropped` says why.
    The other fields are as in `Sample`.
    """

    nodes: np.ndarray
    labels: np.ndarray
    clusters: np.ndarray
    weights: np.ndarray | None
    classes: list[str]
    favourable: int | None
    calibrated: bool = True
    periods: np.ndarray | None = None
    period_names: list[str] = field(default_factory=list)
    assumed: np.ndarray | None = None
    dropped: np.ndarray | None = None
    amounts: np.ndarray | None = None  # the true ones, for a model that gives amounts
    error_costs: np.ndarray | None = None  # of a wrong decision on each, if there are stakes
    copies: np.ndarray | None = None
    others: "Cohort | None" = None
    trust: Trust = field(default_factory=Trust)

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def size(self) -> int:
        """How many rows of the data its nodes stand for."""
        return len(self) if self.copies is None else int(self.copies.sum())

    def subset(self, rows: np.ndarray) -> "Cohort":
        """These rows alone, by position or by mask."""
        return replace(self, **{name: value[rows] for name, value in self._arrays.items()})

    def costs(self, outputs: Outputs) -> np.ndarray:
        """What each row's decision costs: nothing unless it is known to be wrong."""
        wrong = (outputs.decisions[self.nodes] != self.labels) & (self.labels != NONE)
        return wrong * self.stakes

    @property
    def stakes(self) -> np.ndarray:
        """What a wrong decision on each row costs, or else 1, for all whom it stands for."""
        each = np.ones(len(self)) if self.error_costs is None else self.error_costs
        return each if self.weights is None else each * self.weights

    @property
    def _arrays(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def setting_aside(self, rows: np.ndarray, reason: Reason) -> "Cohort":
        """Without the flagged rows, which join the `others`."""
        if not rows.any():
            return self
        dropped = np.full(rows.sum(), REASONS.index(reason), dtype=np.int8)
        aside = replace(self.subset(rows), dropped=dropped, others=None)
        return replace(self.subset(~rows), others=aside._joined(self.others))

    def _joined(self, other: "Cohort | None") -> "Cohort":
        if other is None:
            return self
        theirs = other._arrays
        arrays: dict[str, Any] = {
            name: np.append(own, theirs[name]) for name, own in self._arrays.items()
        }
        return replace(self, **arrays, others=None)

    def disbelieving(self, assumed: np.ndarray) -> "Cohort":
        """With the flagged rows' recorded outcomes taken as unknown."""
        others = self.others and replace(self.others, assumed=np.zeros(len(self.others), bool))
        labels = np.where(assumed, NONE, self.labels)
        return replace(self, labels=labels, assumed=assumed, others=others)

    def reweighted(self, factors: np.ndarray) -> "Cohort":
        """With each row's weight multiplied. The others keep theirs."""
        others = self.others
        if self.weights is not None:
            return replace(self, weights=self.weights * factors)
        others = others and replace(others, weights=np.ones(len(others)))
        return replace(self, weights=factors, others=others)

    def in_period(self, period: int) -> "Cohort":
        """The rows of one period, which is then not divided further."""
        own = self.subset(np.asarray(self.periods) == period)
        return replace(own, periods=None, others=self.others and self.others.in_period(period))

    def everyone(self, outputs: Outputs, requirement: Requirement) -> Sample:
        """The sample with the others too, so that a finding can account for them."""
        if self.others is None:
            return self.sample(outputs, requirement)
        counted = replace(self, dropped=np.full(len(self), NONE, dtype=np.int8))
        return counted._joined(self.others).sample(outputs, requirement)

    def sample(self, outputs: Outputs, requirement: Requirement) -> Sample:
        """What the statistics need to measure these outputs here."""
        nodes = self.nodes
        strata = requirement.strata
        unpooled = requirement.grouping.unpooled
        sample = Sample(
            labels=self.labels,
            decisions=outputs.decisions[nodes],
            probabilities=None if outputs.probabilities is None else outputs.probabilities[nodes],
            groups=requirement.grouping.codes[nodes],
            clusters=self.clusters,
            names=requirement.grouping.names,
            classes=self.classes,
            favourable=self.favourable,
            weights=self.weights,
            strata=None if strata is None else strata.codes[nodes],
            calibrated=self.calibrated,
            reference=requirement.grouping.reference,
            stratum_values=strata.values if strata else [],
            periods=self.periods,
            period_names=self.period_names,
            unpooled=unpooled.codes[nodes] if unpooled else None,
            unpooled_names=unpooled.names if unpooled else [],
            assumed=self.assumed,
            dropped=self.dropped,
            trust=self.trust,
            copies=self.copies,
        )
        return requirement.completed(sample, self)
