"""Trying every remedy that the spec calls for, and picking the finalists."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Generic

from auditor.errors import InputError, suggestion
from auditor.remedies.candidate import Candidate
from auditor.remedies.choice import Attempt, attempt, finalists
from auditor.remedies.remedy import Remedy
from auditor.results.record import Skipped, Subject
from auditor.results.remedies import NO_REMEDY
from auditor.spec.schema import Spec
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentT

NOT_CALLED_FOR = Skipped(reason="no gap calls for a remedy")


@dataclass(frozen=True, eq=False)
class Search(Generic[SystemT, DevelopmentT]):
    """`attempts` has every remedy by its name. Some are tried and shown, but not `eligible`.

    `further` are two more candidates that a committee may ask about. Of the `finalists`, the test
    alone says which is `advice`.
    """

    attempts: dict[str, Attempt[SystemT, DevelopmentT] | Skipped]
    eligible: list[Remedy[SystemT, DevelopmentT]]
    finalists: list[Attempt[SystemT, DevelopmentT]]
    further: dict[str, Attempt[SystemT, DevelopmentT]]
    advice: Attempt[SystemT, DevelopmentT] | None = None

    @property
    def tried(self) -> list[Attempt[SystemT, DevelopmentT]]:
        return [each for each in self.attempts.values() if isinstance(each, Attempt)]

    @property
    def advised(self) -> str:
        """The name of the remedy that was chosen, or `none`."""
        return self.advice.remedy.name if self.advice else NO_REMEDY

    @property
    def in_sample(self) -> list[Subject]:
        """The subjects that were fitted with the test's outcomes in view."""
        fitted = [each.remedy.subject for each in self.tried if each.development.in_sample]
        return [subject for subject in fitted if subject]

    @property
    def systems(self) -> dict[Subject, SystemT]:
        """The changed systems that have findings of their own."""
        found = {
            each.remedy.subject: each.best.system
            for each in self.tried
            if each.remedy.subject and each.remedy.has_findings(each.best, each.development)
        }
        if self.advice:
            found["recommended"] = self.advice.applied
        return found


def eligible(
    remedies: Mapping[str, Remedy[SystemT, DevelopmentT]], spec: Spec
) -> list[Remedy[SystemT, DevelopmentT]]:
    """The remedies that the recommendation chooses among."""
    named = spec.remedies.tried
    for name in named or ():
        if name not in (*remedies, *spec.challengers):
            raise InputError(f"remedies.try: there is no {name!r}. {suggestion(name, remedies)}")
    if not spec.remedies.enabled:
        return []
    return [
        remedy
        for remedy in remedies.values()
        if (remedy.by_default(spec) if named is None else remedy.name in named)
    ]


def search_remedies(
    remedies: Mapping[str, Remedy[SystemT, DevelopmentT]],
    development: DevelopmentT,
    *,
    is_called_for: bool = True,
) -> Search[SystemT, DevelopmentT]:
    """Every choice that is made on development cases is made here.

    Where no gap calls for a remedy and the spec asks for none, only those with findings of their
    own are tried, such as the paper's mask.
    """
    spec = development.spec
    is_asked = "remedies" in spec.model_fields_set or spec.challengers or spec.alternatives.enabled
    allowed = eligible(remedies, spec)
    attempts: dict[str, Attempt[SystemT, DevelopmentT] | Skipped] = {}
    best: dict[str, Candidate[SystemT]] = {}
    for name, remedy in remedies.items():
        unasked = remedy.unasked(spec, remedy in allowed)
        if not (unasked or is_called_for or is_asked or remedy.subject):
            unasked = NOT_CALLED_FOR
        attempts[name] = found = unasked or attempt(remedy.after(best), remedy.cases(development))
        if isinstance(found, Attempt):
            best[name] = found.best.candidate
    own = [attempts[remedy.name] for remedy in allowed]
    honest = [each for each in own if isinstance(each, Attempt) and not each.development.in_sample]
    return Search(attempts, allowed, finalists(honest), _further(attempts.values(), development))


def _further(
    attempts: Iterable[Attempt[SystemT, DevelopmentT] | Skipped], development: DevelopmentT
) -> dict[str, Attempt[SystemT, DevelopmentT]]:
    """The fairest candidate and the cheapest that halves the gap, whatever rules them out.

    Where that is a challenger, it is an option already.
    """
    found = [
        (trial.gap, replace(each, best=trial))
        for each in attempts
        if isinstance(each, Attempt) and each.development is development
        if each.remedy.holds_for_new_cases
        for trial in each.trials
        if trial.gap is not None and trial.gain[0] > 0 and not trial.is_trivial
    ]
    if not found or not development.past_tolerance:
        return {}
    further = {"fairest": min(found, key=lambda pair: (pair[0], pair[1].best.cost))[1]}
    if halving := [each for _, each in found if each.best.cut >= 0.5]:
        further["halving"] = min(halving, key=lambda each: each.best.cost)
    return {role: each for role, each in further.items() if each.remedy.is_saved}
