"""The one rule that chooses among candidates, and the recommendation that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from auditor.remedies.remedy import Proposal, Remedy
from auditor.remedies.trial import MARGIN, Judge, Trial, noise
from auditor.results.record import Skipped
from auditor.tasks.classification.development import Development
from auditor.tasks.classification.system import System, unless_model_fails


class Rated(Protocol):
    """What choosing needs to know of a candidate. `Trial` says what each part is."""

    @property
    def objection(self) -> str | None: ...

    @property
    def merit(self) -> np.ndarray: ...

    @property
    def tie(self) -> float: ...

    @property
    def size(self) -> float: ...


def choose(trials: Sequence[Rated]) -> int | None:
    """The position of the smallest change that is within noise of the best, if any is allowed."""
    allowed = [at for at, trial in enumerate(trials) if trial.objection is None]
    if not allowed:
        return None
    best = max((trials[at].merit for at in allowed), key=lambda merit: merit[0])

    def keeps_up(trial: Rated) -> bool:
        behind = best - trial.merit
        return behind[0] <= max(trial.tie, MARGIN * noise(behind))

    return min((at for at in allowed if keeps_up(trials[at])), key=lambda at: trials[at].size)


@dataclass(frozen=True, eq=False)
class Attempt:
    """One remedy's trials, and the best of them, which may still have an objection."""

    remedy: Remedy
    proposal: Proposal
    trials: list[Trial]
    best: Trial
    development: Development

    @cached_property
    def applied(self) -> System:
        """The best candidate on the whole graph."""
        tried = self.development.submitted
        return self.best.system if tried.whole is tried else self.best.candidate.apply(tried.whole)


def attempt(remedy: Remedy, development: Development) -> Attempt | Skipped:
    """Proposes a remedy's candidates, and picks among them on the development cases."""
    submitted = development.submitted.submitted
    if remedy.runs_model and submitted.model is None:
        return Skipped(reason=submitted.limitation)
    with development.work.stage(remedy.activity):
        return unless_model_fails(_attempt, remedy, development)


def _attempt(remedy: Remedy, development: Development) -> Attempt | Skipped:
    proposal = remedy.propose(development.submitted, development)
    if isinstance(proposal, Skipped):
        return proposal
    if not len(development.judges):
        return Skipped(reason="there are no validation cases to choose by")
    if not proposal.candidates:
        return Skipped(reason="it found no change to make")
    judge = Judge(development)
    budget = remedy.accuracy_budget(development.spec)
    trials = [judge.trial(candidate, budget) for candidate in proposal.candidates]
    rated = [remedy.rated(trial, development) for trial in trials]
    chosen = remedy.shown(trials, choose(rated), development)
    if chosen is None:  # the mildest is shown, with what ruled it out
        chosen = min(range(len(trials)), key=lambda at: trials[at].size)
    return Attempt(remedy, proposal, trials, trials[chosen], development)


@dataclass(frozen=True, eq=False)
class Choice:
    """The recommended remedy's attempt, or None, and the reason in whole sentences."""

    attempt: Attempt | None
    reason: str


def recommend(attempts: list[Attempt], development: Development) -> Choice:
    """One choice among the remedies' best candidates. `attempts` has the simplest first."""
    attempts = [each for each in attempts if not each.development.in_sample]
    if not attempts:
        return Choice(None, "No remedy could be tried.")
    if not development.past_tolerance and development.undecided:
        undecided = development.undecided[0]
        return Choice(
            None, f"The validation cases lack the outcomes or the groups to judge {undecided} by."
        )
    if not development.past_tolerance:
        return Choice(
            None, "No estimate is past its tolerance on the cases that remedies are chosen by."
        )
    if not development.breached:
        past = development.past_tolerance[0]
        return Choice(
            None, f"On the validation cases {past} is past its tolerance, but that could be chance."
        )
    gaps = " and ".join(map(str, development.breached))
    trials = [trial for each in attempts for trial in each.trials]
    luck = Luck(attempts)
    finalists = [
        replace(
            each.best, size=rank, objection=each.best.objection or luck.objection(each.best, each)
        )
        for rank, each in enumerate(attempts)
    ]
    if (chosen := choose(finalists)) is not None:
        reason = (
            f"It was chosen among {len(trials)} candidates, on the validation cases. There its gain"
            f" in {gaps} is too large to be chance, it keeps accuracy and the other tolerances,"
            " and no simpler remedy does about as well."
        )
        return Choice(attempts[chosen], reason)
    if any(t.objection and not luck.objection(t, each) for each in attempts for t in each.trials):
        reason = (
            f"Each candidate that clearly improves {gaps} costs too much, in accuracy or in"
            " another gap."
        )
        return Choice(None, reason)
    return Choice(None, f"None of {len(trials)} candidates improves {gaps} by more than chance.")


class Luck:
    """What the best of many candidates would seem to gain if none of them helped.

    A gain must pass the mean of that over all the candidates and, in standard errors, nine in ten
    of it over its own remedy's.
    """

    def __init__(self, attempts: list[Attempt]) -> None:
        drawn = {each: np.array([trial.gain[1:] for trial in each.trials]) for each in attempts}
        errors = {each: gains - gains.mean(axis=1, keepdims=True) for each, gains in drawn.items()}
        self._overall = np.vstack(list(errors.values())).max(axis=0).mean()
        self._own = {
            each: np.quantile(
                (own / np.maximum(own.std(axis=1, keepdims=True), 1e-9)).max(axis=0), 0.9
            )
            for each, own in errors.items()
        }

    def objection(self, trial: Trial, among: Attempt) -> str | None:
        least = max(self._overall, self._own[among] * noise(trial.gain), 0)
        if trial.gain[0] > least:
            return None
        return f"Its gain of {100 * trial.gain[0]:.1f} points in validation could be chance."
