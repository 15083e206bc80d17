"""The list task: a recommender's system, and its split into choosing and measuring."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from auditor.graph.source import Source
from auditor.population.pseudonyms import Pseudonyms
from auditor.spec.schema import Spec
from auditor.tables.ranges import ColumnRange
from auditor.tasks.lists import lightgcn
from auditor.tasks.lists.catalogue import Catalogue
from auditor.tasks.lists.data import ListData
from auditor.tasks.lists.evaluation_users import EvaluationUsers, ListRequirement
from auditor.tasks.lists.ranking import Shortlists
from auditor.tasks.lists.submitted import Recommender, built_in, supplied
from auditor.tasks.signature import InputSignature, of_source
from auditor.work import Work

USERS_PROBED = 500


@dataclass(frozen=True, eq=False)
class ListSystem:
    """A recommender, with any `bonuses` on the scores of each group of items."""

    model: Recommender
    catalogue: Catalogue
    bonuses: np.ndarray | None = None
    _ranked: dict[EvaluationUsers, Shortlists] = field(default_factory=dict)

    @property
    def whole(self) -> "ListSystem":
        return self

    def shortlists(self, users: EvaluationUsers) -> Shortlists:
        """The model's own ranking, which is worked out once for all bonuses."""
        if users not in self._ranked:
            ranker = self.model.ranker
            self._ranked[users] = ranker.shortlists(users.users, users.had, users.k, self.catalogue)
        return self._ranked[users]

    def lists(self, users: EvaluationUsers) -> np.ndarray:
        """(users, k) of items."""
        return self.shortlists(users).lists(users.k, self.bonuses)


@dataclass(frozen=True, eq=False)
class ListDevelopment:
    """All that a remedy may learn from. `validation` is None if no users are apart from the test.

    `on_links` says that it has validation links, and not half of the users' test links.
    """

    spec: Spec
    validation: EvaluationUsers | None
    on_links: bool
    requirements: list[ListRequirement]
    submitted: ListSystem
    work: Work
    in_sample: bool = False
    undecided: tuple[()] = ()

    def gaps(self, system: ListSystem, requirement: ListRequirement) -> np.ndarray:
        """One less the ratio, then the same in each resample of the users."""
        assert self.validation is not None
        compared = self.validation.compared(system.lists(self.validation), requirement)
        return 1 - compared.resampled(self.spec.seed)

    @cached_property
    def past_tolerance(self) -> list[ListRequirement]:
        """Of the requirements that a remedy can serve, which is the first on exposure."""
        served = [each for each in self.requirements if each.of_items][:1]
        return [each for each in served if self.gaps(self.submitted, each)[0] > each.allowed_gap]

    @property
    def breached(self) -> list[ListRequirement]:
        return self.past_tolerance

    @property
    def suspected(self) -> list[ListRequirement]:
        return self.past_tolerance


@dataclass(frozen=True, eq=False)
class HeldOutUsers:
    """Every user with any test links. `remedy_rows` are those who had no say in the remedy."""

    everyone: EvaluationUsers
    remedy_rows: np.ndarray


@dataclass(frozen=True, eq=False)
class ListTask:
    """`trained` stands in for training the built-in model."""

    data: ListData
    trained: lightgcn.LightGCN | None = None
    _imported: list[Path] = field(default_factory=list)

    @property
    def source(self) -> Source:
        return self.data.source

    @property
    def pseudonyms(self) -> Pseudonyms | None:
        return self.data.pseudonyms

    def submit(self, work: Work) -> ListSystem:
        data = self.data
        if (model := supplied(data)) is None:
            arguments = (data.catalogue, data.validating(), data.spec.model, data.spec.seed)
            model = built_in(self.trained or work.run(lightgcn.train, *arguments), data.catalogue)
        self._imported.extend(model.code_files)
        return ListSystem(model, data.catalogue)

    def split(self, system: ListSystem, work: Work) -> tuple[ListDevelopment, HeldOutUsers]:
        data = self.data
        everyone = data.held_out
        rows = np.arange(len(everyone.users))
        validation = data.validating()
        on_links = validation is not None and _holds_any(system, validation)
        if not on_links:
            choosing, rows = data.halves(everyone)
            validation = None if data.shares_links else everyone.among(choosing)
        development = ListDevelopment(
            data.spec, validation, on_links, data.requirements, system, work
        )
        return development, HeldOutUsers(everyone, rows)

    def signature(self, system: ListSystem) -> InputSignature:
        top = system.shortlists(self.data.held_out).top_scores(self.data.k)
        model = system.model
        found = {
            "scores": ColumnRange.of_numbers("score", top),
            "keeps_repeats": model.keeps_repeats,
        }
        return of_source(self.source, model.parameter_rows).model_copy(update=found)

    def code_files(self) -> list[Path]:
        return self._imported


def _holds_any(system: ListSystem, users: EvaluationUsers) -> bool:
    """False for lists that leave these users' links out, in which no cost could be seen."""
    some = users.among(np.arange(min(len(users.users), USERS_PROBED)))
    return bool(some.ndcg(system.lists(some)).any())
