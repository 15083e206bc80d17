"""Trying every remedy that the spec calls for, and choosing one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from auditor.errors import InputError, suggestion
from auditor.remedies.choice import Attempt, Choice, attempt, recommend
from auditor.remedies.remedy import Remedy
from auditor.results.record import Skipped, Subject
from auditor.spec.schema import Spec
from auditor.tasks.task import DevelopmentCases


@dataclass(frozen=True, eq=False)
class Search:
    """`attempts` has every remedy by its name. Some are tried and shown, but not `eligible`."""

    attempts: dict[str, Attempt | Skipped]
    eligible: list[Remedy]
    choice: Choice

    @property
    def tried(self) -> list[Attempt]:
        return [each for each in self.attempts.values() if isinstance(each, Attempt)]

    @property
    def systems(self) -> dict[Subject, Any]:
        """The changed systems that have findings of their own."""
        found = {
            each.remedy.subject: each.best.system
            for each in self.tried
            if each.remedy.subject and each.remedy.has_findings(each.best, each.development)
        }
        if self.choice.attempt:
            found["recommended"] = self.choice.attempt.applied
        return found


def eligible(remedies: Mapping[str, Remedy], spec: Spec) -> list[Remedy]:
    """The remedies that the recommendation chooses among."""
    named = spec.remedies.tried
    for name in named or ():
        if name not in remedies:
            raise InputError(f"remedies.try: there is no {name!r}. {suggestion(name, remedies)}")
    if not spec.remedies.enabled:
        return []
    return [
        remedy
        for remedy in remedies.values()
        if (remedy.by_default(spec) if named is None else remedy.name in named)
    ]


def search_remedies(remedies: Mapping[str, Remedy], development: DevelopmentCases) -> Search:
    """Every choice of an audit is made here."""
    spec = development.spec
    allowed = eligible(remedies, spec)
    attempts = {
        name: remedy.unasked(spec, remedy in allowed) or attempt(remedy, remedy.cases(development))
        for name, remedy in remedies.items()
    }
    choice = recommend([attempts[remedy.name] for remedy in allowed], development)
    return Search(attempts, allowed, choice)
