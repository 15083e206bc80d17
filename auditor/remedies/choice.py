"""The one rule that chooses among candidates, and the recommendation that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, cast

import numpy as np

from auditor.models.failures import unless_model_fails
from auditor.remedies.candidate import Proposal
from auditor.remedies.judge import MARGIN, Trial, noise
from auditor.remedies.remedy import Remedy
from auditor.results.record import Skipped
from auditor.results.remedies import Grounds, Objection
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentCases, DevelopmentT

NOTHING_FOUND = Skipped(reason="it found no change to make")


def choose(trials: Sequence[Trial]) -> int | None:
    """The position of the smallest change that is within noise of the best, if any is allowed."""
    allowed = [at for at, trial in enumerate(trials) if trial.objection is None]
    if not allowed:
        return None
    best = max((trials[at].merit for at in allowed), key=lambda merit: merit[0])

    def keeps_up(trial: Trial) -> bool:
        behind = best - trial.merit
        return behind[0] <= max(trial.tie, MARGIN * noise(behind))

    return min((at for at in allowed if keeps_up(trials[at])), key=lambda at: trials[at].size)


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


def _best_of_kind(trials: list[Trial]) -> int | None:
    """The best allowed or, if it gains little, one that only a side effect rules out."""
    chosen = choose(trials)
    if chosen is not None and trials[chosen].narrows_clearly:
        return chosen
    tolerated = choose(
        [
            replace(each, objection=None)
            if each.objection and each.objection.kind == "side_effect"
            else each
            for each in trials
        ]
    )
    return tolerated if tolerated is not None and trials[tolerated].narrows_clearly else chosen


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
    chosen = remedy.shown(trials, _best_of_kind(rated), development)
    if chosen is None:  # the mildest is shown, with what ruled it out
        chosen = min(range(len(trials)), key=lambda at: trials[at].size)
    return Attempt(remedy, proposal, trials, trials[chosen], development)


@dataclass(frozen=True, eq=False)
class Choice(Generic[SystemT, DevelopmentT]):
    """The recommended remedy's attempt, or None, and why."""

    attempt: Attempt[SystemT, DevelopmentT] | None
    grounds: Grounds


def recommend(
    outcomes: list[Attempt[SystemT, DevelopmentT] | Skipped], development: DevelopmentT
) -> Choice[SystemT, DevelopmentT]:
    """One choice among the remedies' best candidates. `outcomes` has the simplest first."""
    attempts = [e for e in outcomes if isinstance(e, Attempt) and not e.development.in_sample]
    if not attempts and NOTHING_FOUND not in outcomes:
        return Choice(None, Grounds(kind="not_tried" if outcomes else "not_asked"))
    if grounds := _without_need(development):
        return Choice(None, grounds)
    if not attempts:
        return Choice(None, Grounds(kind="not_tried"))
    chance = ChanceGain(attempts)
    lifting = [each for each in attempts if not each.best.objection and _lifts(each, development)]
    narrowing = [
        each
        for each in attempts
        if development.breached
        and not each.best.objection
        and not chance.objection(each.best, each)
    ]
    informed = [each for each in narrowing if each.remedy.adds_information and each not in lifting]
    finalists = [*lifting, *informed] if lifting else narrowing
    finalists.sort(key=lambda each: not each.remedy.adds_information)
    chosen = choose([replace(each.best, size=rank) for rank, each in enumerate(finalists)])
    about = [each.matter for each in development.breached or development.suspected]
    count = sum(len(each.trials) for each in attempts)
    if chosen is not None:
        grounds = Grounds(
            kind="lifts" if finalists[chosen] in lifting else "chosen",
            about=about,
            candidates=count,
        )
        return Choice(finalists[chosen], grounds)
    if not development.breached:
        return Choice(None, Grounds(kind="chance", about=about[:1]))
    costly = any(t.objection and not chance.objection(t, e) for e in attempts for t in e.trials)
    return Choice(
        None, Grounds(kind="costly" if costly else "no_gain", about=about, candidates=count)
    )


def _without_need(development: DevelopmentCases) -> Grounds | None:
    if development.breached or development.suspected:
        return None
    if development.past_tolerance:
        return Grounds(kind="chance", about=[development.past_tolerance[0].matter])
    if development.undecided:
        return Grounds(kind="undecided", about=[development.undecided[0].matter])
    return Grounds(kind="no_need")


def _allowed(attempt: Attempt) -> list[Trial]:
    """The candidates that could have been chosen, and so could have been lucky."""
    return [each for each in attempt.trials if each.objection is None] or attempt.trials


def _lifts(attempt: Attempt, development: DevelopmentCases) -> bool:
    """Whether its best narrows the gap, and does more for the worse-served than chance could.

    Where the gap itself is beyond doubt, its fall counts as evidence too.
    """
    best = attempt.best
    if best.lift is None or min(best.gain[0], best.lift[0]) <= 0:
        return False
    for share in (0, 1) if development.breached else (0,):
        drawn = [t.lift + share * t.gain for t in _allowed(attempt) if t.lift is not None]
        own = best.lift + share * best.gain
        if own[0] > _best_by_chance(np.array(drawn)[:, 1:]) * noise(own):
            return True
    return False


def _best_by_chance(drawn: np.ndarray) -> float:
    """The standard errors that the best row of these resamples passes one time in ten."""
    errors = drawn - drawn.mean(axis=1, keepdims=True)
    spread = np.maximum(errors.std(axis=1, keepdims=True), 1e-9)
    return float(np.quantile((errors / spread).max(axis=0), 0.9))


class ChanceGain:
    """What the best of many candidates would seem to gain if none of them helped.

    A gain must pass the mean of that over all the candidates and, in standard errors, nine in ten
    of it over its own remedy's.
    """

    def __init__(self, attempts: list[Attempt]) -> None:
        drawn = {each: np.array([trial.gain[1:] for trial in _allowed(each)]) for each in attempts}
        errors = [gains - gains.mean(axis=1, keepdims=True) for gains in drawn.values()]
        self._overall = np.vstack(errors).max(axis=0).mean()
        self._own = {each: _best_by_chance(gains) for each, gains in drawn.items()}

    def objection(self, trial: Trial, among: Attempt) -> Objection | None:
        least = max(self._overall, self._own[among] * noise(trial.gain), 0)
        return None if trial.gain[0] > least else Objection(kind="chance", after=trial.gain[0])
