"""Trying every remedy that the spec calls for, and choosing one."""

from dataclasses import dataclass

from auditor.remedies.choice import Attempt, Choice, attempt, recommend
from auditor.remedies.edge_mask import EdgeMask
from auditor.remedies.kinds import REMEDIES, eligible
from auditor.remedies.remedy import Remedy
from auditor.remedies.retraining import Retraining
from auditor.results.record import Skipped
from auditor.tasks.classification.development import Development


@dataclass(frozen=True, eq=False)
class Search:
    """`attempts` also has the mask and retraining where they are shown but not `eligible`."""

    attempts: dict[Remedy, Attempt | Skipped]
    eligible: list[Remedy]
    choice: Choice
    development: Development

    @property
    def mask(self) -> Attempt | Skipped:
        return self.attempts[REMEDIES[EdgeMask.name]]

    @property
    def retraining(self) -> Attempt | Skipped:
        return self.attempts[REMEDIES[Retraining.name]]

    @property
    def tried(self) -> list[Attempt]:
        return [each for each in self.attempts.values() if isinstance(each, Attempt)]


def search_remedies(development: Development, for_mask: Development) -> Search:
    """`for_mask` differs from `development` only under `protocol: paper`."""
    spec = development.spec
    allowed = eligible(spec)
    attempts: dict[Remedy, Attempt | Skipped] = {}
    for remedy in REMEDIES.values():
        if isinstance(remedy, EdgeMask):
            off = Skipped(reason="the spec turns mitigation off")
            attempts[remedy] = attempt(remedy, for_mask) if spec.mitigation.enabled else off
        elif remedy in allowed or (isinstance(remedy, Retraining) and spec.alternatives.enabled):
            attempts[remedy] = attempt(remedy, development)
        elif isinstance(remedy, Retraining):
            attempts[remedy] = Skipped(
                reason="the spec does not ask for it (to do so, add alternatives: true)"
            )
    finalists = [each for remedy in allowed if isinstance(each := attempts[remedy], Attempt)]
    choice = (
        recommend(finalists, development)
        if allowed
        else Choice(None, "The spec asks for no remedy.")
    )
    return Search(attempts, allowed, choice, development)
