"""The two things that every task supplies: a system that answers, and cases to measure it on."""

from abc import ABC, abstractmethod
from typing import Generic, Protocol, Self, TypeVar

from auditor.results.findings import Change, Finding
from auditor.results.nouns import Nouns
from auditor.results.options import Price
from auditor.results.record import Subject
from auditor.statistics.assess import assess, estimator_of
from auditor.statistics.estimator import Estimator
from auditor.statistics.rows import Rows
from auditor.tasks.requirement import Requirement

OutputsT = TypeVar("OutputsT")
Answers = TypeVar("Answers", covariant=True)


class AnySystem(Protocol[Answers]):
    """A model, with all that turns it into decisions: the thing that a remedy changes."""

    @property
    def outputs(self) -> Answers:
        """What it answers."""

    @property
    def whole(self) -> Self:
        """The submitted system on all the data, of which this one's may be a sample."""

    @property
    def outputs_in_whole(self) -> Answers:
        """The outputs, numbered as all the data is."""

    @property
    def links_removed(self) -> int: ...

    @property
    def nouns(self) -> Nouns: ...


SystemT = TypeVar("SystemT", bound=AnySystem)


class Cases(ABC, Generic[OutputsT]):
    """Some people with their own outcomes, on whom any system's outputs can be measured."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def rows(self, outputs: OutputsT, requirement: Requirement) -> Rows:
        """Returns what a finding is made from, with the held-out cases that are set aside."""

    @abstractmethod
    def quality(self, outputs: OutputsT) -> float | None:
        """Returns the task's one measure of how good the outputs are, if outcomes are known."""

    @abstractmethod
    def quality_change(self, before: OutputsT, after: OutputsT, seed: int) -> Change | None:
        """Returns the paired change in that."""

    @abstractmethod
    def price(self, before: OutputsT, after: OutputsT, requirement: Requirement) -> Price:
        """Returns what a change of outputs does to the people in the requirement's groups."""

    @abstractmethod
    def differ(self, before: OutputsT, after: OutputsT) -> bool:
        """Returns whether anybody here is given something else."""

    def estimator(self, outputs: OutputsT, requirement: Requirement) -> Estimator:
        """Returns the requirement's gaps under these outputs."""
        return estimator_of(self.rows(outputs, requirement), requirement.measure)

    def finding(
        self, outputs: OutputsT, requirement: Requirement, subject: Subject = "submitted"
    ) -> Finding:
        """Returns the requirement's finding under these outputs."""
        rows = self.rows(outputs, requirement)
        return assess(rows, requirement.grouping.key, requirement.criterion, subject)
