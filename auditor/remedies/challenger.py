"""One of the owner's other models, as an option like any other."""

from dataclasses import dataclass
from typing import Any

from pydantic import PrivateAttr

from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.judge import Judge
from auditor.remedies.remedy import Remedy
from auditor.spec.schema import Spec
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentT


class Replacement(Candidate[SystemT]):
    """It has already been run on the audited data, and holds for nothing else."""

    design: str
    _system: Any = PrivateAttr()

    def apply(self, system: SystemT) -> SystemT:
        return self._system

    def describe(self, changed: SystemT) -> str:
        return (
            f"Replace the model with the challenger “{self.name}”, and audit that: {self.design}."
        )


@dataclass(eq=False)
class Challenger(Remedy[SystemT, DevelopmentT]):
    """`system` gives its outputs. It is judged as the task's remedy `like` is."""

    name: str
    design: str
    system: SystemT
    like: Remedy[SystemT, DevelopmentT]

    is_saved = False

    def __post_init__(self) -> None:
        self.title = f"The challenger “{self.name}”"

    def by_default(self, spec: Spec) -> bool:
        return True

    def propose(self, system: SystemT, development: DevelopmentT) -> Proposal[SystemT]:
        candidate: Replacement[SystemT] = Replacement(name=self.name, design=self.design)
        candidate._system = self.system
        return Proposal([candidate])

    def judge(self, development: DevelopmentT) -> Judge[SystemT, DevelopmentT]:
        return self.like.judge(development)
