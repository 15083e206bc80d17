"""Picking each remedy's best candidate, and putting the finalists in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, cast

import numpy as np

from auditor.models.failures import unless_model_fails
from auditor.remedies.candidate import Proposal
from auditor.remedies.judge import Trial, noise
from auditor.remedies.remedy import Remedy
from auditor.results.record import Skipped
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentT

NOTHING_FOUND = Skipped(reason="it found no change to make")
MOST_FINALISTS = 3
LEAST_CUT = 0.2  # of a gap: less is not worth a change to a model, unless it settles everything


def choose(trials: Sequence[Trial]) -> int | None:
    """The position of the smallest allowed change that settles all, or is about the best.

    One that is safely inside the budget comes before any that is not.
    """
    allowed = [at for at, trial in enumerate(trials) if trial.objection is None]
    if not allowed:
        return None
    allowed = [at for at in allowed if trials[at].is_safe and trials[at].gain[0] > 0] or allowed
    if settling := [at for at in allowed if trials[at].settles and trials[at].gain[0] > 0]:
        return min(settling, key=lambda at: trials[at].size)
    best = max(trials[at].merit[0] for at in allowed)
    level = [at for at in allowed if best - trials[at].merit[0] <= trials[at].tie]
    return min(level, key=lambda at: trials[at].size)


@dataclass(frozen=True, eq=False)
class Attempt(Generic[SystemT, DevelopmentT]):
    """One remedy's trials, and the best of them, which may still have an objection."""

    remedy: Remedy[SystemT, DevelopmentT]
    proposal: Proposal[SystemT]
    trials: list[Trial[SystemT]]
    best: Trial[SystemT]
    development: DevelopmentT

    @cached_property
    def applied(self) -> SystemT:
        """The best candidate on the whole graph."""
        tried = cast(SystemT, self.development.submitted)
        return self.best.system if tried.whole is tried else self.best.candidate.apply(tried.whole)


def attempt(
    remedy: Remedy[SystemT, DevelopmentT], development: DevelopmentT
) -> Attempt[SystemT, DevelopmentT] | Skipped:
    """Proposes a remedy's candidates, and picks among them on the development cases."""
    if lacking := remedy.unmet_need(development):
        return lacking
    with development.work.stage(remedy.activity):
        return unless_model_fails(_attempt, remedy, development)


def _attempt(
    remedy: Remedy[SystemT, DevelopmentT], development: DevelopmentT
) -> Attempt[SystemT, DevelopmentT] | Skipped:
    proposal = remedy.propose(cast(SystemT, development.submitted), development)
    if isinstance(proposal, Skipped):
        return proposal
    if not proposal.candidates:
        return NOTHING_FOUND
    if not len(development.validation):
        return Skipped(reason="there are no validation cases to choose by")
    judge = remedy.judge(development)
    trials = [judge.trial(candidate) for candidate in proposal.candidates]
    rated = [remedy.rated(trial, development) for trial in trials]
    chosen = remedy.shown(trials, choose(rated), development)
    if chosen is None:  # the mildest is shown, with what ruled it out
        chosen = min(range(len(trials)), key=lambda at: trials[at].size)
    return Attempt(remedy, proposal, trials, trials[chosen], development)


def finalists(
    attempts: list[Attempt[SystemT, DevelopmentT]],
) -> list[Attempt[SystemT, DevelopmentT]]:
    """Returns those to test, in order. `attempts` has the simplest remedy first.

    First come any that should settle every criterion, then those that do most for the gap and for
    the worse-served. The last place goes to the one whose gain is surest. Each finalist widens
    the others' intervals, so none has under half the merit of the best.
    """
    hopeful = [each for each in attempts if not each.best.objection and each.best.gain[0] > 0]
    hopeful = [each for each in hopeful if each.best.settles or each.best.cut >= LEAST_CUT]
    best = max((_merit(each.best) for each in hopeful), default=0)
    hopeful = [e for e in hopeful if e.best.settles or _merit(e.best) >= min(best / 2, best)]
    hopeful.sort(key=lambda e: -np.inf if e.best.settles and e.best.is_safe else -_merit(e.best))
    first, rest = hopeful[: MOST_FINALISTS - 1], hopeful[MOST_FINALISTS - 1 :]
    rest.sort(key=lambda each: (not each.best.is_safe, noise(each.best.gain) / each.best.gain[0]))
    return first + rest[:1]


def _merit(trial: Trial) -> float:
    """One that comes near the budget may well fail it, so its merit counts half."""
    return float(trial.merit[0] if trial.is_safe else trial.merit[0] / 2)
