"""Re-ranking a recommender's lists: a bonus on the scores of each group of items."""

import warnings
from dataclasses import replace

import numpy as np

from auditor.errors import InputError
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.remedy import Remedy
from auditor.remedies.trial import MARGIN, Trial, breaks, noise
from auditor.results.record import Skipped
from auditor.results.remedies import Objection
from auditor.spec.data import GroupSpec
from auditor.tables.column import same_value
from auditor.tasks.lists.data import group_specs
from auditor.tasks.lists.evaluation_users import EvaluationUsers, ListRequirement
from auditor.tasks.lists.ranking import Shortlists
from auditor.tasks.lists.task import ListDevelopment, ListSystem

TARGETS = 16
ROUNDS = 36


class Bonuses(Candidate):
    """What to add to the scores of each group of items. `size` is the ratio that it aims at."""

    name: str = "bonuses"
    group: GroupSpec
    bonuses: dict[str, float]
    k: int

    def apply(self, system: ListSystem) -> ListSystem:
        return replace(system, bonuses=self._of_groups(system.catalogue.item_groupings[0].names))

    def _of_groups(self, names: list[str]) -> np.ndarray:
        """Returns each group's bonus. One that the audit never saw gets none, but not all may."""
        if self.group.protected:  # the second group is all the others, whatever they are called
            return np.array(list(self.bonuses.values()))
        known = {same_value(name): bonus for name, bonus in self.bonuses.items()}
        if unseen := [name for name in names if same_value(name) not in known]:
            message = f"The remedy has no bonus for {', '.join(unseen[:8])}, in {self.group.by[0]}"
            if len(unseen) == len(names):
                raise InputError(f"{message}. It has them for {', '.join([*self.bonuses][:8])}.")
            warnings.warn(f"{message}, so those items get none.", stacklevel=1)
        return np.array([known.get(same_value(name), 0) for name in names])


class Rerank(Remedy):
    name = "rerank"
    title = "Re-ranking"
    candidate = Bonuses

    def unmet_need(self, development: ListDevelopment) -> Skipped | None:
        exposure = next((each for each in development.requirements if each.of_items), None)
        of_people = development.submitted.catalogue.one_type
        if exposure is None:
            reason = "re-ranking serves exposure_ratio or demand_ratio, and neither is a criterion"
        elif (
            of_people
            and exposure.grouping.by != ["degree"]
            and not development.spec.remedies.may_use_group
        ):
            reason = (
                "re-ranking would read the suggested people’s attribute, which"
                " remedies.may_use_group does not allow"
            )
        elif development.validation is None:
            reason = "links that run both ways need validation links to choose a remedy by"
        elif len(development.validation.users) < 2:
            reason = "there are too few users to choose by"
        else:
            return None
        return Skipped(reason=reason)

    def propose(self, system: ListSystem, development: ListDevelopment) -> Proposal:
        """Solves for exposure ratios from the present one to the tolerance."""
        if not development.past_tolerance:
            return Proposal([])
        (exposure,) = development.past_tolerance
        users = development.validation
        assert users is not None
        catalogue = system.catalogue
        group = group_specs(development.spec, catalogue.users.type, catalogue.items.type)[1][0]
        ratio = 1 - development.gaps(system, exposure)[0]
        # A little past the tolerance, as a ratio right at it can never be shown to be within it.
        highest = (1 + 3 * exposure.criterion.limit) / 4
        candidates: list[Candidate] = []
        for target in np.geomspace(max(ratio, 0.002), highest, TARGETS + 1)[1:]:
            values = _solved(system.shortlists(users), users, exposure, target)
            bonuses = dict(zip(exposure.grouping.names, values, strict=True))
            candidates.append(Bonuses(size=target, group=group, bonuses=bonuses, k=users.k))
        return Proposal(candidates)

    def trials(self, candidates: list[Candidate], development: ListDevelopment) -> list[Trial]:
        return [_trial(candidate, development) for candidate in candidates]


def _solved(
    shortlists: Shortlists, users: EvaluationUsers, requirement: ListRequirement, target: float
) -> np.ndarray:
    """The least bonuses that give each group that share of the best group's exposure.

    All groups move at once, and each one's step is halved whenever it overshoots.
    """
    widest = float(np.ptp(shortlists.scores[np.isfinite(shortlists.scores)])) or 1
    count = len(requirement.grouping.names)
    bonuses, direction = np.zeros((2, count))
    steps = np.full(count, widest / 8)
    for _ in range(ROUNDS):
        exposure = users.compared(shortlists.lists(users.k, bonuses), requirement).means
        short = exposure < target * np.nanmax(exposure)
        wanted = np.where(short, 1, -np.sign(bonuses))
        steps *= np.where(wanted * direction < 0, 0.5, np.where(wanted * direction > 0, 1.2, 1))
        direction = wanted
        bonuses = np.clip(bonuses + direction * steps, 0, 1.01 * widest)
    return np.where(bonuses > 0, bonuses + 2 * steps * (steps < widest / 100), 0)


def _trial(candidate: Candidate, development: ListDevelopment) -> Trial:
    users = development.validation
    assert users is not None
    systems = (development.submitted, candidate.apply(development.submitted))
    gaps = {r: [development.gaps(each, r) for each in systems] for r in development.requirements}
    gain = np.nan_to_num(np.subtract(*gaps[development.past_tolerance[0]]))
    objections = [breaks(requirement, *pair) for requirement, pair in gaps.items()]
    was, now = (users.ndcg(each.lists(users)).mean() for each in systems)
    budget = development.spec.remedies.max_usefulness_loss
    if was - now > budget * was:
        lost = Objection(kind="loses_share", about="NDCG", before=was, after=now, limit=budget)
        objections.insert(0, lost)
    if gain[0] <= 2 * MARGIN * noise(gain):
        objections.append(Objection(kind="chance", after=gain[0]))
    objection = next(filter(None, objections), None)
    return Trial(candidate, systems[1], gain, objection, gain, candidate.size)


REMEDIES: dict[str, Remedy] = {Rerank.name: Rerank()}
