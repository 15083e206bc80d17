"""Re-ranking a recommender's lists: a bonus on the scores of each group of items."""

from dataclasses import dataclass

import numpy as np

from auditor.remedies.choice import choose
from auditor.remedies.trial import MARGIN, breaks, noise
from auditor.results.record import Skipped
from auditor.spec.schema import Spec
from auditor.tasks.recommendation.catalogue import Catalogue
from auditor.tasks.recommendation.panel import Panel, Requirement
from auditor.tasks.recommendation.ranking import Ranker, Shortlists

NAME = "rerank"
DEFAULT_BUDGET = 0.02
TARGETS = 16
ROUNDS = 36


@dataclass(frozen=True, eq=False)
class Bonuses:
    """One candidate. `merit` is its gain in the exposure ratio, then that in each resample."""

    target: float
    values: np.ndarray
    merit: np.ndarray
    objection: str | None
    tie: float = 0

    @property
    def size(self) -> float:
        return self.target


@dataclass(frozen=True, eq=False)
class Reranked:
    """The candidates, the recommended one if any, and the reason in whole sentences."""

    candidates: list[Bonuses]
    chosen: Bonuses | None
    reason: str

    @property
    def bonuses(self) -> np.ndarray | None:
        return self.chosen.values if self.chosen else None


@dataclass(frozen=True, eq=False)
class Reranker:
    """Chooses on `judges` alone. `exposure` is the requirement whose groups get the bonuses."""

    judges: Panel
    shortlists: Shortlists
    exposure: Requirement
    requirements: list[Requirement]
    budget: float
    seed: int

    def search(self) -> Reranked:
        """Solves for exposure ratios from the present one to the tolerance, and chooses."""
        ratio = self._ratios(self._lists(None), self.exposure)
        limit = self.exposure.criterion.limit
        if np.isnan(ratio[0]):
            return Reranked([], None, "The lists hold too few items to be re-ranked.")
        if ratio[0] >= limit:
            reason = (
                f"On the links that remedies are chosen by, {self.exposure} is within its"
                " tolerance, and re-ranking serves no other criterion."
            )
            return Reranked([], None, reason)
        # A little past the tolerance, as a ratio right at it can never be shown to be within it.
        targets = np.geomspace(max(ratio[0], 0.002), (1 + 3 * limit) / 4, TARGETS + 1)[1:]
        candidates = [self._rated(target, self._solved(target)) for target in targets.tolist()]
        if (chosen := choose(candidates)) is None:
            reason = f"No re-ranking clearly improves {self.exposure} at a cost that is allowed."
            return Reranked(candidates, None, reason)
        reason = (
            f"Of {len(candidates)} strengths of re-ranking, it is the mildest that does about the"
            f" most for {self.exposure} while it loses at most {self.budget:.0%} of NDCG and keeps"
            " the other tolerances, on links that played no part in measuring it."
        )
        return Reranked(candidates, candidates[chosen], reason)

    def _lists(self, bonuses: np.ndarray | None) -> np.ndarray:
        return self.shortlists.lists(self.judges.k, bonuses)

    def _ratios(self, lists: np.ndarray, requirement: Requirement) -> np.ndarray:
        return self.judges.compared(lists, requirement).resampled(self.seed)

    def _solved(self, target: float) -> np.ndarray:
        """The least bonuses that give each group that share of the best group's exposure.

        All groups move at once, and each one's step is halved whenever it overshoots.
        """
        scores = self.shortlists.scores
        widest = float(np.ptp(scores[np.isfinite(scores)])) or 1
        count = len(self.exposure.grouping.names)
        bonuses, direction = np.zeros((2, count))
        steps = np.full(count, widest / 8)
        for _ in range(ROUNDS):
            exposure = self.judges.compared(self._lists(bonuses), self.exposure).means
            short = exposure < target * np.nanmax(exposure)
            wanted = np.where(short, 1, -np.sign(bonuses))
            steps *= np.where(wanted * direction < 0, 0.5, np.where(wanted * direction > 0, 1.2, 1))
            direction = wanted
            bonuses = np.clip(bonuses + direction * steps, 0, 1.01 * widest)
        return np.where(bonuses > 0, bonuses + 2 * steps * (steps < widest / 100), 0)

    def _rated(self, target: float, bonuses: np.ndarray) -> Bonuses:
        before = self._lists(None)
        after = self._lists(bonuses)
        gain = self._ratios(after, self.exposure) - self._ratios(before, self.exposure)
        was, now = (self.judges.ndcg(lists) for lists in (before, after))
        objections = []
        if (lost := (was - now).mean()) > self.budget * was.mean():
            objections.append(
                f"It loses {lost / was.mean():.1%} of NDCG, and {self.budget:.1%} may be lost."
            )
        for each in self.requirements:
            gaps = (1 - self._ratios(lists, each) for lists in (before, after))
            objections.append(breaks(each, *gaps) or "")
        if gain[0] <= 2 * MARGIN * noise(gain):
            objections.append(f"Its gain of {gain[0]:.3f} in the ratio could be chance.")
        return Bonuses(target, bonuses, gain, next(filter(None, objections), None))


def can_judge(judges: Panel, ranker: Ranker, catalogue: Catalogue) -> bool:
    """False for lists that leave the judges' links out, in which no cost could be seen."""
    some = judges.among(np.arange(min(len(judges.users), 500)))
    shortlists = ranker.shortlists(some.users, some.had, some.k, catalogue)
    return bool(some.ndcg(shortlists.lists(some.k)).any())


def budget_of(spec: Spec) -> float:
    """The share of NDCG that a remedy may lose."""
    stated = "max_usefulness_loss" in spec.remedies.model_fields_set
    return spec.remedies.max_usefulness_loss if stated else DEFAULT_BUDGET


def reranker_for(
    spec: Spec, catalogue: Catalogue, requirements: list[Requirement], judges: Panel, ranker: Ranker
) -> Reranker | Skipped:
    """The search for the first grouping of items, or why there is none."""
    exposure = next((each for each in requirements if each.of_items), None)
    if not spec.remedies.enabled or spec.remedies.tried == []:
        return Skipped(reason="the spec turns remedies off")
    if "remedies" not in spec.model_fields_set and not spec.mitigation.enabled:
        return Skipped(reason="the spec turns mitigation off")
    if exposure is None:
        return Skipped(reason="re-ranking serves exposure_ratio, which is not among the criteria")
    if (
        catalogue.one_type
        and exposure.grouping.by != ["degree"]
        and not spec.remedies.may_use_group
    ):
        return Skipped(
            reason="re-ranking would read the suggested people’s attribute, which"
            " remedies.may_use_group does not allow"
        )
    if len(judges.users) < 2:
        return Skipped(reason="there are too few users to choose by")
    shortlists = ranker.shortlists(judges.users, judges.had, judges.k, catalogue)
    return Reranker(judges, shortlists, exposure, requirements, budget_of(spec), spec.seed)
