"""What the pipeline needs of a task, whatever its model gives."""

from pathlib import Path
from typing import Protocol, TypeVar

from auditor.graph.source import Source
from auditor.population.pseudonyms import Pseudonyms
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentCases
from auditor.tasks.held_out import HeldOutCases
from auditor.tasks.signature import InputSignature
from auditor.work import Work

Development = TypeVar("Development", bound=DevelopmentCases, covariant=True)
HeldOut = TypeVar("HeldOut", bound=HeldOutCases, covariant=True)


class Task(Protocol[SystemT, Development, HeldOut]):
    """A spec's data, read."""

    @property
    def source(self) -> Source: ...
    @property
    def pseudonyms(self) -> Pseudonyms | None: ...

    def submit(self, work: Work) -> SystemT:
        """Trains, loads or reads the submitted system."""

    def split(self, system: SystemT, work: Work) -> tuple[Development, HeldOut]:
        """Returns what remedies may learn from, and the cases that are held out."""

    def signature(self, system: SystemT) -> InputSignature:
        """Returns what new data and the model must be like, for a remedy to mean the same."""

    def code_files(self) -> list[Path]:
        """Returns the team's files that were run, beyond those that the spec names."""


TaskT = TypeVar("TaskT", bound=Task)
