"""The list task: a recommender's system, and its split into choosing and measuring."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from auditor.graph.source import Source
from auditor.models.submitted import LEAST_REPRODUCED
from auditor.population.pseudonyms import Pseudonyms
from auditor.results.lists import ListModel
from auditor.results.nouns import Nouns
from auditor.results.record import Subject
from auditor.tables.ranges import ColumnRange
from auditor.tasks.lists import lightgcn
from auditor.tasks.lists.data import ListData
from auditor.tasks.lists.evaluation_users import EvaluationUsers, UserCases
from auditor.tasks.lists.measuring import HeldOutUsers, RankedLists
from auditor.tasks.lists.ranking import Listed
from auditor.tasks.lists.submitted import built_in, supplied
from auditor.tasks.lists.summary import model_summary, popular_ndcg, trust
from auditor.tasks.lists.system import ListDevelopment, ListSystem
from auditor.tasks.signature import InputSignature, of_source
from auditor.work import Work

USERS_PROBED = 500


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
        catalogue = data.catalogue
        nouns = Nouns.of(data.spec.about, user=catalogue.users.type, item=catalogue.items.type)
        return ListSystem(model, catalogue, nouns)

    def split(self, system: ListSystem, work: Work) -> tuple[ListDevelopment, HeldOutUsers]:
        data = self.data
        everyone = data.held_out
        rows = np.arange(len(everyone.users))
        validation = data.validating()
        if validation is None or not _holds_any(system, validation):
            choosing, rows = data.halves(everyone)
            validation = everyone.among(choosing[:0] if data.shares_links else choosing)
        spec = data.spec
        development = ListDevelopment(
            spec=spec,
            validation=UserCases.of(validation),
            requirements=data.requirements,
            submitted=system,
            seed=spec.seed,
            work=work,
        )
        trusted = trust(self.model_summary(system), bool(spec.data.split), spec.about.attested)
        held_out = HeldOutUsers(
            cases=UserCases.of(everyone, trusted),
            remedy_cases=UserCases(everyone, rows, trusted),
            requirements=data.requirements,
            outputs=system,
            seed=spec.seed,
            degree=data.catalogue.user_degree[everyone.users],
        )
        return development, held_out

    def model_summary(self, system: ListSystem) -> ListModel:
        """Returns the submitted lists' quality, beside that of the most popular items."""
        data, model = self.data, system.model
        found = model_summary(model, ranked(data, system), popular_ndcg(data))
        enough = min(LEAST_REPRODUCED, len(data.held_out.users))
        lacks_proof = model.access == "supplied" and model.reproduced < enough
        return found.model_copy(update={"unreproduced": lacks_proof and bool(data.source.listed)})

    def signature(self, system: ListSystem) -> InputSignature:
        model = system.model
        top = system.shortlists(self.data.held_out).top_scores(self.data.k)
        if isinstance(model.ranker, Listed):  # later links will leave only the lower places
            top = model.ranker.score.astype(float)
        found = {
            "scores": ColumnRange.of_numbers("score", top),
            "keeps_repeats": model.keeps_repeats,
        }
        return of_source(self.source, self.data.spec, model.parameter_rows).model_copy(update=found)

    def code_files(self) -> list[Path]:
        return self._imported


def _holds_any(system: ListSystem, users: EvaluationUsers) -> bool:
    """False for lists that leave these users' links out, in which no cost could be seen."""
    some = users.among(np.arange(min(len(users.users), USERS_PROBED)))
    return bool(some.ndcg(system.lists(some)).any())


def ranked(data: ListData, system: ListSystem, subject: Subject = "submitted") -> RankedLists:
    """Returns one system's lists for every user."""
    users = data.held_out
    return RankedLists(subject, users, system.lists(users), data.catalogue.user_degree[users.users])
