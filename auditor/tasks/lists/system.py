"""A recommender as a remedy sees it: the system, and the users that it may learn from."""

from dataclasses import dataclass, field

import numpy as np

from auditor.results.nouns import Nouns
from auditor.tasks.development import DevelopmentCases
from auditor.tasks.lists.catalogue import Catalogue
from auditor.tasks.lists.evaluation_users import EvaluationUsers, Lister, UserCases
from auditor.tasks.lists.ranking import Shortlists
from auditor.tasks.lists.submitted import Recommender
from auditor.tasks.requirement import Requirement


@dataclass(frozen=True, eq=False)
class ListSystem:
    """A recommender, with any `bonuses` on the scores of each group of items."""

    model: Recommender
    catalogue: Catalogue
    nouns: Nouns
    bonuses: np.ndarray | None = None
    _ranked: dict[EvaluationUsers, Shortlists] = field(default_factory=dict)

    @property
    def whole(self) -> "ListSystem":
        return self

    @property
    def outputs(self) -> Lister:
        return self

    @property
    def outputs_in_whole(self) -> Lister:
        return self

    @property
    def links_removed(self) -> int:
        return 0

    def shortlists(self, users: EvaluationUsers) -> Shortlists:
        """The model's own ranking, which is worked out once for all bonuses."""
        if users not in self._ranked:
            ranker = self.model.ranker
            self._ranked[users] = ranker.shortlists(users.users, users.had, users.k, self.catalogue)
        return self._ranked[users]

    def lists(self, users: EvaluationUsers) -> np.ndarray:
        """(users, k) of items."""
        return self.shortlists(users).lists(users.k, self.bonuses)


@dataclass(frozen=True, eq=False, kw_only=True)
class ListDevelopment(DevelopmentCases[Lister]):
    """`validation` has validation links, or else half of the users' test links, or else nobody."""

    validation: UserCases
    submitted: ListSystem

    @property
    def served(self) -> list[Requirement]:
        """The first requirement on exposure."""
        return [each for each in self.requirements if each.measure.of_items][:1]
