"""Re-ranking a recommender's lists: a bonus on the scores of each group of items."""

import warnings
from dataclasses import replace

import numpy as np

from auditor.errors import InputError
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.judge import Judge, Start
from auditor.remedies.remedy import Remedy
from auditor.results.nouns import Nouns
from auditor.results.record import Skipped
from auditor.results.remedies import Objection
from auditor.spec.data import GroupSpec
from auditor.spec.schema import Spec
from auditor.statistics.population import are_small
from auditor.tables.column import same_value
from auditor.tasks.lists.data import group_specs
from auditor.tasks.lists.evaluation_users import UserCases
from auditor.tasks.lists.system import ListDevelopment, ListSystem
from auditor.tasks.requirement import Requirement

TARGETS = 16
ROUNDS = 36
MOST_DESCRIBED = 4


class Bonuses(Candidate[ListSystem]):
    """What to add to the scores of each group of items. `size` is the ratio that it aims at."""

    name: str = "bonuses"
    group: GroupSpec
    bonuses: dict[str, float]
    k: int

    def apply(self, system: ListSystem) -> ListSystem:
        return replace(system, bonuses=self._of_groups(system.catalogue.item_groupings[0].names))

    @property
    def reads_attribute(self) -> bool:
        return self.group.by != ["degree"]

    def describe(self, changed: ListSystem) -> str:
        threshold = changed.catalogue.item_groupings[0].threshold
        return bonuses_text(self.bonuses, self.group.by, threshold, changed.nouns)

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


def bonuses_text(
    bonuses: dict[str, float], by: list[str], threshold: float | None, nouns: Nouns
) -> str:
    """Returns what to do, for items that are grouped `by` these columns."""
    added = [
        f"{bonus:.3g} to the scores of {nouns.members(by, threshold, name, nouns.items)}"
        for name, bonus in bonuses.items()
        if bonus
    ]
    rest = f", with {len(added) - MOST_DESCRIBED} more" if len(added) > MOST_DESCRIBED else ""
    return (
        f"Choose each list after adding {' and '.join(added[:MOST_DESCRIBED]) or 'nothing'}{rest}."
    )


class ListJudge(Judge[ListSystem, ListDevelopment]):
    """The budget is the share of NDCG that may be lost."""

    def cost(self, judged: ListSystem) -> float:
        return 1 - (self.development.validation.quality(judged) or 0)

    def over_budget(self, start: Start, outputs: ListSystem) -> Objection | None:
        was, now = map(start.cases.quality, (start.outputs, outputs))
        if was is None or now is None or was - now <= self.budget * was:
            return None
        return Objection(
            kind="loses_share", about="list quality", before=was, after=now, limit=self.budget
        )


class Rerank(Remedy[ListSystem, ListDevelopment]):
    name = "rerank"
    title = "Re-rank the lists"
    candidate = Bonuses

    def budget(self, spec: Spec) -> float:
        return spec.remedies.max_usefulness_loss or 0

    def judge(self, development: ListDevelopment) -> ListJudge:
        return ListJudge(development, self.budget(development.spec))

    def unmet_need(self, development: ListDevelopment) -> Skipped | None:
        exposure = next(iter(development.served), None)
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
        elif not len(development.validation):
            reason = "links that run both ways need validation links to choose a remedy by"
        elif len(development.validation) < 2:
            reason = "there are too few users to choose by"
        else:
            return None
        return Skipped(reason=reason)

    def propose(self, system: ListSystem, development: ListDevelopment) -> Proposal[ListSystem]:
        """Solves for exposure ratios from the present one to the tolerance."""
        if not development.past_tolerance:
            return Proposal([])
        (exposure,) = development.past_tolerance
        users = development.validation
        catalogue = system.catalogue
        group = group_specs(development.spec, catalogue.users.type, catalogue.items.type)[1][0]
        ratio = 1 - development.gap(exposure)
        # A little past the tolerance, as a ratio right at it can never be shown to be within it.
        highest = (1 + 3 * exposure.criterion.limit) / 4
        candidates: list[Bonuses] = []
        for target in np.geomspace(max(ratio, 0.002), highest, TARGETS + 1)[1:]:
            values = _solved(system, users, exposure, target)
            bonuses = dict(zip(exposure.grouping.names, values, strict=True))
            candidates.append(
                Bonuses(size=target, group=group, bonuses=bonuses, k=users.everyone.k)
            )
        return Proposal(candidates)


def _solved(
    system: ListSystem, users: UserCases, requirement: Requirement, target: float
) -> np.ndarray:
    """The least bonuses that give each group that share of the best group's exposure.

    All groups move at once, and each one's step is halved whenever it overshoots.
    """
    shortlists = system.shortlists(users.everyone)
    widest = float(np.ptp(shortlists.scores[np.isfinite(shortlists.scores)])) or 1
    count = len(requirement.grouping.names)
    bonuses, direction = np.zeros((2, count))
    steps = np.full(count, widest / 8)
    for _ in range(ROUNDS):
        rows = users.rows(replace(system, bonuses=bonuses), requirement)
        is_small = are_small(rows.sizes(), rows.reference)
        exposure = np.where(is_small, np.nan, rows.sums(requirement.measure).means)
        short = exposure < target * np.nanmax(exposure)
        wanted = np.where(short, 1, -np.sign(bonuses))
        steps *= np.where(wanted * direction < 0, 0.5, np.where(wanted * direction > 0, 1.2, 1))
        direction = wanted
        bonuses = np.clip(bonuses + direction * steps, 0, 1.01 * widest)
    return np.where(bonuses > 0, bonuses + 2 * steps * (steps < widest / 100), 0)


REMEDIES: dict[str, Remedy[ListSystem, ListDevelopment]] = {Rerank.name: Rerank()}
