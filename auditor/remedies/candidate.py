"""A candidate: one change that turns a system into another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Self

import numpy as np

from auditor.results.record import Array, Record
from auditor.spec.data import GroupSpec
from auditor.tasks.cases import SystemT


class Candidate(Record, Generic[SystemT]):
    """One change. It is saved as JSON, with its `tensors` as safetensors.

    Among a remedy's candidates that do about as well, the one with the least `size` is taken.
    It declares what it reads when it decides, by `groups` and `reads_features`, and `audit apply`
    checks just that, with whatever the model reads.
    """

    name: str
    remedy: str | None = None  # where it is saved under another name than its remedy's
    size: float = 0
    groups: list[GroupSpec] = []
    tensors: dict[str, Array] = {}

    def apply(self, system: SystemT) -> SystemT:
        """The submitted system with this change made."""
        raise NotImplementedError

    def as_judged(self, system: SystemT, applied: SystemT) -> SystemT:
        """The `applied` system, without any advantage from being fitted on the cases that judge."""
        return applied

    def describe(self, changed: SystemT) -> str:
        """What to do, in sentences that start with an imperative."""
        raise NotImplementedError

    def saved_under(self, name: str) -> Self:
        """The candidate, which is to describe its files as having this name."""
        return self

    def new_title(self, changed: SystemT) -> str | None:
        """What to call it, if its remedy's title would mislead."""
        return None

    def cutoffs_of(self, system: SystemT, usual: np.ndarray) -> np.ndarray:
        """Each node's cut-off under this change, in the owner's units. NaN where it has none."""
        return usual

    @property
    def reads_features(self) -> bool:
        """Whether it reads the features itself, as the audit encoded them, beside the model."""
        return False

    @property
    def reads_links(self) -> bool:
        """Whether it reads the links itself, beside the model."""
        return False

    @property
    def reads_attribute(self) -> bool:
        return any(group.by != ["degree"] for group in self.groups)


@dataclass(frozen=True, eq=False)
class Proposal(Generic[SystemT]):
    """A remedy's candidates. `controls` are measured beside them, and never chosen."""

    candidates: Sequence[Candidate[SystemT]]
    controls: Sequence[Candidate[SystemT]] = field(default_factory=list)
