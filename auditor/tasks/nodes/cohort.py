"""The nodes that a model is measured on, and the kind of outcome that they have."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from auditor.codes import NONE
from auditor.models.model import Outputs
from auditor.results.doubts import Reason
from auditor.results.findings import Change, Estimate
from auditor.results.options import Price
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.population import REASONS
from auditor.statistics.rows import Rows, Trust
from auditor.tasks.cases import Cases
from auditor.tasks.requirement import Requirement


class Target(ABC):
    """What a model predicts for each node: a class, or an amount. `Cases` describes the methods."""

    @abstractmethod
    def has_outcome(self, labels: np.ndarray) -> np.ndarray:
        """Flags the labels that are known."""

    @abstractmethod
    def predictions(self, outputs: Outputs) -> np.ndarray:
        """Returns what each node is given."""

    @abstractmethod
    def rows(self, cases: "Cohort", outputs: Outputs, requirement: Requirement) -> Rows: ...

    @abstractmethod
    def quality(self, cases: "Cohort", outputs: Outputs) -> float | None: ...

    @abstractmethod
    def skills(self, cases: "Cohort", outputs: Outputs) -> dict[str, Estimate]:
        """Returns each measure of how well outcomes are told apart, less what chance gives."""

    @abstractmethod
    def quality_change(
        self, cases: "Cohort", before: Outputs, after: Outputs, seed: int
    ) -> Change | None: ...

    @abstractmethod
    def price(
        self, cases: "Cohort", before: Outputs, after: Outputs, requirement: Requirement
    ) -> Price: ...

    @property
    def classes(self) -> list[str]:
        """The names of the classes, if the labels are classes."""
        return []

    @property
    def favourable(self) -> int | None:
        """The class that people want, if there is one."""
        return None


@dataclass(frozen=True, eq=False)
class Cohort(Cases[Outputs]):
    """Some nodes and their own outcomes alone. Each array has a row for each of `nodes`.

    `others` are the held-out nodes that it does not measure, and their `dropped` says why.
    The other fields are as in `Rows`.
    """

    nodes: np.ndarray
    labels: np.ndarray
    clusters: np.ndarray
    weights: np.ndarray | None
    target: Target
    periods: np.ndarray | None = None
    period_names: list[str] = field(default_factory=list)
    assumed: np.ndarray | None = None
    outcome_weights: np.ndarray | None = None
    dropped: np.ndarray | None = None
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

    @property
    def weight(self) -> np.ndarray:
        """Each row's weight, which is 1 without sampling weights."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def classes(self) -> list[str]:
        return self.target.classes

    @property
    def favourable(self) -> int | None:
        return self.target.favourable

    def labelled(self) -> "Cohort":
        """Returns the rows whose outcome is known, each weighing as many as it stands for."""
        known = self.subset(self.target.has_outcome(self.labels))
        if known.outcome_weights is None:
            return known
        return replace(known, weights=known.weight * known.outcome_weights, outcome_weights=None)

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

    def with_sampled_outcomes(self, weights: np.ndarray) -> "Cohort":
        """With each known outcome standing for so many rows."""
        others = self.others and replace(self.others, outcome_weights=np.ones(len(self.others)))
        return replace(self, outcome_weights=weights, others=others)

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

    def rows(self, outputs: Outputs, requirement: Requirement) -> Rows:
        if self.others is None:
            return self.target.rows(self, outputs, requirement)
        counted = replace(self, dropped=np.full(len(self), NONE, dtype=np.int8))
        return self.target.rows(counted._joined(self.others), outputs, requirement)

    def class_rows(self, outputs: Outputs, requirement: Requirement) -> ClassRows:
        """Returns a classifier's rows, without the `others`."""
        rows = self.target.rows(self, outputs, requirement)
        assert isinstance(rows, ClassRows)
        return rows

    def quality(self, outputs: Outputs) -> float | None:
        return self.target.quality(self, outputs)

    def quality_change(self, before: Outputs, after: Outputs, seed: int) -> Change | None:
        return self.target.quality_change(self, before, after, seed)

    def price(self, before: Outputs, after: Outputs, requirement: Requirement) -> Price:
        return self.target.price(self, before, after, requirement)

    def differ(self, before: Outputs, after: Outputs) -> bool:
        was, now = (self.target.predictions(each)[self.nodes] for each in (before, after))
        return bool((was != now).any())

    def shared_columns(self, requirement: Requirement) -> dict[str, Any]:
        """Returns the fields of `Rows` itself, which are the same for every target."""
        return requirement.columns(self.nodes) | {
            "clusters": self.clusters,
            "weights": self.weights,
            "outcome_weights": self.outcome_weights,
            "periods": self.periods,
            "period_names": self.period_names,
            "dropped": self.dropped,
            "copies": self.copies,
            "trust": self.trust,
        }
