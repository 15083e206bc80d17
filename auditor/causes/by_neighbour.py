"""Sharing the part of a gap that is from neighbours among their kinds, by changing them in turn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.causes.draws import Estimator, room_in
from auditor.causes.partners import Exchange, Partners
from auditor.causes.pivots import batches_of, pivots
from auditor.causes.trials import Questioner
from auditor.codes import NONE
from auditor.models.model import Outputs
from auditor.results.causes import Part

MOST_NAMED = 8


@dataclass(frozen=True, eq=False)
class NeighbourSplit:
    """Each draw keeps its features and its number of links, and takes the other group's neighbours.

    It takes them one kind at a time, in a random order, and the decisive kind is credited. The kind
    is the link's type or, in a plain graph, the outcome of the worse-served group's neighbour.

    A type of link of which every case has exactly one, as a loan has its account, is looked
    through: that neighbour's own links are exchanged first, and the neighbour itself last.
    """

    questioner: Questioner
    estimator: Estimator
    partners: Partners

    def parts(self) -> list[Part]:
        """The kinds that carry most, the largest first."""
        draws = self.estimator.draws
        everybody = np.arange(len(draws.nodes))
        results = np.zeros(len(everybody))
        for batch in np.unique(draws.batch):
            rows = everybody[draws.batch == batch]
            results[rows] = self._results(rows, self._ask(rows, self._steps[rows]))
        now = self._results(everybody, self.questioner.now(draws.nodes))
        effects = draws.side * (now - results) / 2 * (self._steps > 0)
        credited = np.full(len(everybody), NONE)
        links = self.partners.graph.links
        room = room_in(links.cases or links.size)
        for rows in batches_of(draws.nodes, np.flatnonzero(effects), room):
            step = pivots(
                rows,
                self._steps[rows],
                self._ask,
                lambda some, to: self._results(some, to) != now[some],
            )
            credited[rows] = (self._turns[rows] == step[:, None]).argmax(axis=1)
        parts = [
            self.estimator.part(self._names[kind], effects * (credited == kind))
            for kind in np.unique(credited[credited != NONE])
        ]
        return sorted(parts, key=lambda part: -abs(part.value))[:MOST_NAMED]

    @cached_property
    def _exchange(self) -> Exchange:
        parts = [self.partners.exchange()]
        link_type = self.partners.graph.links.link_type
        for kind, beyond in self._single.items():
            further = beyond.exchange()
            parts.append(further.among(link_type[further.given_up] != kind))
        return Exchange.joined(parts)

    @cached_property
    def _single(self) -> dict[int, Partners]:
        return self.partners.through_single_links()

    @cached_property
    def _names(self) -> list[str]:
        schema = self.partners.graph.links.schema
        nouns = self.questioner.system.nouns
        if schema.typed:
            relations = [schema.relations[each.forwards] for each in schema.link_types]
            is_only = len({name for _, name, _ in relations} - {"source", "target"}) == 1
            return [nouns.of_type(*each, is_only=is_only) for each in relations]
        opening = f"{nouns.links} to {nouns.cases} whose outcome is"
        known = [f"{opening} “{name}”" for name in self.questioner.system.classes]
        return [*known, f"{opening} unknown"]

    @cached_property
    def _kinds(self) -> np.ndarray:
        """Each exchanged link's position in the names."""
        links = self.partners.graph.links
        draws = self.estimator.draws
        exchange = self._exchange
        if links.schema.typed:
            return links.link_type[exchange.given_up]
        nodes = draws.nodes[exchange.owner]
        old = links.edges[:, exchange.given_up].sum(axis=0) - nodes
        new = exchange.ends.sum(axis=0) - nodes
        neighbours = np.where(draws.side[exchange.owner] < 0, old, new)
        if links.cases is not None:  # a copy has the outcome of the case that it is a copy of
            ids = self.partners.graph.ids
            cases = pd.Index(ids[: links.cases]).get_indexer(ids[neighbours])
            return np.where(cases == NONE, NONE, self.questioner.labels[cases]) % len(self._names)
        return self.questioner.labels[neighbours] % len(self._names)

    @cached_property
    def _turns(self) -> np.ndarray:
        """(draws, kinds): the step at which each kind is exchanged. Those it lacks come last."""
        keys = np.full((len(self.estimator.draws.nodes), len(self._names)), np.inf)
        keys[self._exchange.owner, self._kinds] = self.partners.random.random(len(self._kinds))
        keys[:, list(self._single)] += 1
        return np.where(np.isfinite(keys), keys.argsort(axis=1).argsort(axis=1), len(self._names))

    @cached_property
    def _steps(self) -> np.ndarray:
        return (self._turns < len(self._names)).sum(axis=1)

    def _ask(self, rows: np.ndarray, taken: np.ndarray) -> Outputs:
        limit = np.zeros(len(self._steps), dtype=int)
        limit[rows] = taken
        owner = self._exchange.owner
        graph = self.partners.exchanging(
            self._exchange, self._turns[owner, self._kinds] < limit[owner]
        )
        return self.questioner.ask(graph, self.estimator.draws.nodes[rows])

    def _results(self, rows: np.ndarray, outputs: Outputs) -> np.ndarray:
        return self.questioner.results(self.estimator.draws.nodes[rows], outputs)
