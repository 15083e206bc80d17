"""A recommender's data: its catalogue, its criteria, and the split of its links."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from auditor.errors import InputError
from auditor.graph.graph import TEST, TRAIN, UNUSED, VALIDATION
from auditor.graph.source import NodeTable, Source
from auditor.measures.recommendation import EXPOSURE_RATIO, NDCG_RATIO
from auditor.population.groups import Grouping, group_nodes
from auditor.population.pseudonyms import Pseudonyms
from auditor.readers.reading import read_source
from auditor.spec.data import GroupSpec
from auditor.spec.loader import Request
from auditor.spec.schema import Criterion, Spec
from auditor.tasks.lists.catalogue import POPULAR, Catalogue
from auditor.tasks.lists.evaluation_users import EvaluationUsers
from auditor.tasks.lists.split import split_links
from auditor.tasks.requirement import Requirement

DEFAULT_LENGTH = 10
MOST_VALIDATING = 5_000


@dataclass(frozen=True, eq=False)
class ListData:
    """`parts` has the part of each listed row of the recommended links."""

    request: Request
    source: Source
    catalogue: Catalogue
    parts: np.ndarray
    validation_links: sparse.csr_array
    test: sparse.csr_array
    split: dict[str, int]
    notes: list[str]
    pseudonyms: Pseudonyms | None

    @classmethod
    def of(cls, request: Request, *, to_audit: bool = True) -> "ListData":
        """Reads the spec's data. Unless `to_audit`, it is a batch whose users have every link."""
        spec = request.spec
        source = _source(request)
        if not source.links.schema.typed:
            raise InputError("data.recommend names a type of link, so it needs a typed graph.")
        code = source.links.schema.link_type(str(spec.data.recommend), "data.recommend")
        users, items = (source.nodes[end] for end in source.links.schema.ends_of(code))
        listed = source.listed[code]
        ends = listed.ends - np.array([[users.start], [items.start]])
        unordered = np.sort(listed.ends, axis=0)
        pair = np.unique(unordered[0] * len(source.ids) + unordered[1], return_inverse=True)[1]
        parts = np.full(len(pair), TRAIN)
        notes: list[str] = []
        if to_audit:
            parts, notes = split_links(listed, spec.data, pair, spec.seed)
        parts = np.where(listed.ends[0] == listed.ends[1], UNUSED, parts)
        both_ways = users is items and not source.links.directed

        def matrix(part: int) -> sparse.csr_array:
            own = ends[:, parts == part]
            own = np.hstack([own, own[::-1]]) if both_ways else own
            return sparse.csr_array((np.ones(own.shape[1], bool), own), (users.size, items.size))

        hidden = Pseudonyms(source) if spec.report.pseudonymise else None
        catalogue = _catalogue(spec, users, items, listed.columns, matrix(TRAIN), hidden, to_audit)
        groupings = (*catalogue.user_groupings, *catalogue.item_groupings)
        notes = [*source.notes, *notes, *(note for each in groupings for note in each.notes)]
        names = {"train": TRAIN, "validation": VALIDATION, "test": TEST}
        return cls(
            request,
            source,
            catalogue,
            parts,
            matrix(VALIDATION),
            matrix(TEST),
            {name: len(np.unique(pair[parts == part])) for name, part in names.items()},
            [hidden.note(note) if hidden else note for note in dict.fromkeys(notes)],
            hidden,
        )

    @property
    def spec(self) -> Spec:
        return self.request.spec

    @property
    def requirements(self) -> list[Requirement]:
        """In the order of the findings."""
        catalogue = self.catalogue
        return requirements(
            criteria_of(self.spec), catalogue.user_groupings, catalogue.item_groupings
        )

    @property
    def k(self) -> int:
        return next((each.k for each in self.spec.criteria if each.k), DEFAULT_LENGTH)

    def trains_in(self, source: Source) -> np.ndarray:
        """Flags the links that a model may be given, in any reading of the same tables."""
        code = source.links.schema.link_type(str(self.spec.data.recommend), "data.recommend")
        return _training_links(source, code, self.parts)

    @cached_property
    def held_out(self) -> EvaluationUsers:
        """Every user, with any test links."""
        return EvaluationUsers.of(self.test, self.catalogue.had(self.validation_links), self.k)

    def validating(self) -> EvaluationUsers | None:
        """Some users with a validation link, if there are any."""
        if not self.validation_links.nnz:
            return None
        evaluation = EvaluationUsers.of(self.validation_links, self.catalogue.had(), self.k)
        return evaluation.among(
            evaluation.tested[self._drawn(len(evaluation.tested))[:MOST_VALIDATING]]
        )

    def halves(self, held_out: EvaluationUsers) -> tuple[np.ndarray, np.ndarray]:
        """The rows that choose a remedy where no link validates, and those that measure it."""
        tested = held_out.tested
        choosing = np.sort(np.array_split(tested[self._drawn(len(tested))], 2)[0][:MOST_VALIDATING])
        return choosing, np.delete(np.arange(len(held_out.users)), choosing)

    @property
    def shares_links(self) -> bool:
        """Whether each test link belongs to both of its ends, so that no halves are apart."""
        return self.catalogue.one_type and not self.source.links.directed

    def _drawn(self, count: int) -> np.ndarray:
        return np.random.default_rng(self.spec.seed).permutation(count)


def criteria_of(spec: Spec) -> list[Criterion]:
    """The spec's, or else one for users and one for items."""
    if "criteria" in spec.model_fields_set:
        return spec.criteria
    return [Criterion(metric=NDCG_RATIO.name), Criterion(metric=EXPOSURE_RATIO.name)]


def requirements(
    criteria: list[Criterion], of_users: list[Grouping], of_items: list[Grouping]
) -> list[Requirement]:
    """Each criterion under each grouping of its own side."""
    sides = [of_items if criterion.measure.of_items else of_users for criterion in criteria]
    return [
        Requirement(grouping, criterion, criterion.measure, groupings=side, audiences=of_users)
        for criterion, side in zip(criteria, sides, strict=True)
        for grouping in side
    ]


def group_specs(spec: Spec, users: str, items: str) -> tuple[list[GroupSpec], list[GroupSpec]]:
    """For users and for items. A side that the spec leaves out is grouped by degree."""
    for group in spec.groups:
        if group.of not in (None, users, items):
            raise InputError(f"groups.of is {group.of!r}, but {items} is recommended to {users}.")
    of_items = [group for group in spec.groups if group.of == items]
    of_users = [group for group in spec.groups if group.of != items] or [GroupSpec(by=["degree"])]
    for side in (of_users, of_items):
        if len({tuple(group.by) for group in side}) < len(side):
            raise InputError("groups: the same grouping is listed twice")
    popular = [GroupSpec(by=["degree"], quantile=POPULAR)]
    return of_users, of_items or (of_users if users == items else popular)


def _source(request: Request) -> Source:
    """The typed graph, with users as the scored type."""
    data = request.spec.data
    supplied = bool(request.spec.model.factory) or request.module is not None
    if request.data is not None or not isinstance(data.edges, dict):
        if data.where:
            raise InputError("data.where picks rows of a table. Take them out of the graph first.")
        return read_source(request, supplied=supplied, labelled=False)
    link = data.edges[str(data.recommend)]
    if data.split in link.features:
        raise InputError(f"data.split: {data.split!r} cannot be a feature of the links.")
    update: dict[str, Any] = {"scored": link.source.partition(".")[0]}
    if not supplied:  # only a module reads features
        types = data.node_types.items()
        update["nodes"] = {name: own.model_copy(update={"features": []}) for name, own in types}
    request = request.changed(data=data.model_copy(update=update))
    return read_source(request, supplied=supplied, labelled=False)


def _catalogue(
    spec: Spec,
    users: NodeTable,
    items: NodeTable,
    columns: list[str],
    train: sparse.csr_array,
    hidden: Pseudonyms | None,
    to_audit: bool,
) -> Catalogue:
    def shown(nodes: NodeTable) -> np.ndarray:
        return hidden.ids[nodes.start : nodes.start + nodes.size] if hidden else nodes.ids

    def grouped(group: GroupSpec, degree: np.ndarray, nodes: NodeTable) -> Grouping:
        found = group_nodes(group, degree, nodes.table, as_audited=not to_audit)
        return hidden.grouping(found) if hidden else found

    bare = Catalogue(users, items, columns, train, shown(users), shown(items), [], [])
    of_users, of_items = group_specs(spec, users.type, items.type)
    if to_audit and of_users[0] not in spec.groups and not np.ptp(bare.user_degree):
        raise InputError(
            f"groups has none of {users.type}, so those are split by degree, and each has"
            f" {bare.user_degree[0]}. Add a grouping of them by an attribute."
        )
    return replace(
        bare,
        user_groupings=[grouped(group, bare.user_degree, users) for group in of_users if to_audit],
        item_groupings=[grouped(group, bare.item_degree, items) for group in of_items],
    )


def _training_links(source: Source, code: int, parts: np.ndarray) -> np.ndarray:
    """No link of any type may join the two ends of one that is held out."""
    links = source.links
    ends = (links.edges, source.listed[code].ends)
    pairs, listed = (np.array([links.size, 1]) @ np.sort(each, axis=0) for each in ends)
    trains = (links.link_type != code) | np.isin(pairs, listed[parts == TRAIN])
    return trains & ~np.isin(pairs, listed[np.isin(parts, (VALIDATION, TEST))])
