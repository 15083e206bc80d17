"""Two remedies together: the best of one, and then the other, fitted to what that leaves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes.cutoffs import Cutoffs
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.remedies.nodes.rescoring import Rescored
from auditor.results.record import Skipped
from auditor.spec.schema import Spec
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System

First = TypeVar("First", bound=Candidate[System])
Second = TypeVar("Second", bound=Candidate[System])


class Chain(Candidate[System], Generic[First, Second]):
    first: First
    second: Second

    @property
    def reads_features(self) -> bool:
        return self.first.reads_features or self.second.reads_features

    @property
    def reads_links(self) -> bool:
        return self.first.reads_links or self.second.reads_links

    def apply(self, system: System) -> System:
        return self.second.apply(_applied(self.first, system))

    def as_judged(self, system: System, applied: System) -> System:
        halfway = _applied(self.first, system)
        judged = self.first.as_judged(system, halfway)
        return self.second.as_judged(
            judged, applied if judged is halfway else self.second.apply(judged)
        )

    def cutoffs_of(self, system: System, usual: np.ndarray) -> np.ndarray:
        return self.second.cutoffs_of(
            _applied(self.first, system), self.first.cutoffs_of(system, usual)
        )

    def new_title(self, changed: System) -> str | None:
        steps = (each for each in (self.first, self.second) if isinstance(each, Rescored))
        return next((each.new_title(changed) for each in steps), None)

    def describe(self, changed: System) -> str:
        first, second = self.first, self.second
        if isinstance(first, Rescored) and isinstance(second, Cutoffs):  # which replace its own
            return f"{first.describe_scores(changed)} {second.describe_cutoffs(changed)}"
        return f"{first.describe(changed)} Then: {second.describe(changed)}"


def _applied(first: Candidate[System], system: System) -> System:
    """The first change is made once, however many second ones are tried on it."""
    key = id(first)
    if key not in system.changed_by:
        system.changed_by[key] = first, first.apply(system)
    return system.changed_by[key][1]


@dataclass(eq=False)
class Chained(NodeRemedy):
    """`start` is the best candidate of the `first` remedy, once that has been tried."""

    name: str
    title: str
    first: NodeRemedy
    second: NodeRemedy
    candidate: type[Candidate[System]]
    most_classes: float = np.inf
    start: Candidate[System] | None = None

    def __post_init__(self) -> None:
        self.reads_features = self.first.reads_features or self.second.reads_features

    def by_default(self, spec: Spec) -> bool:
        return self.first.by_default(spec) and self.second.by_default(spec)

    def after(self, earlier: Mapping[str, Candidate[System]]) -> "Chained":
        return replace(self, start=earlier.get(self.first.name))

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        if self.start is None:
            first = self.first.title_in(system.nouns)
            return Skipped(reason=f"it builds on “{first}”, which was not tried")
        if system.whole is not system:
            return Skipped(reason="remedies are not combined on a large graph")
        if not development.breached:
            return Skipped(reason="no gap calls for it")
        if len(system.classes) > self.most_classes:
            return Skipped(reason="it is for two outcomes")
        halfway = _applied(self.start, system)
        judged = replace(development, submitted=self.start.as_judged(system, halfway))
        if all(judged.gap(each) <= each.allowed_gap / 2 for each in development.targets):
            return Skipped(reason=f"{self.first.name} alone leaves little of the gap")
        found = self.second.propose(judged.submitted, judged)
        if isinstance(found, Skipped):
            return found
        parts = [{"first": self.start, "second": each} for each in found.candidates]
        return Proposal(
            [
                self.candidate(name=each.name, size=each.size, groups=each.groups, **own)
                for each, own in zip(found.candidates, parts, strict=True)
            ]
        )
