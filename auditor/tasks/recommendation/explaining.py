"""Representative users, and the paths behind a LightGCN's suggestions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from auditor.graph.graph import NONE
from auditor.results.lists import ListPath, RepresentativeUser, Suggestion
from auditor.spec.schema import ExplanationSpec
from auditor.tasks.recommendation.catalogue import Catalogue, id_hashes
from auditor.tasks.recommendation.lightgcn import LightGCN, adjacency, smoothed
from auditor.tasks.recommendation.measuring import Shown

QUANTILES = (0.25, 0.5, 0.9)
MOST_GROUPS = 6


@dataclass(frozen=True, eq=False)
class PathTracer:
    """A score is linear in the user's embedding, which is a sum over walks from the user."""

    model: LightGCN
    catalogue: Catalogue
    count: int

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        return adjacency(self.catalogue).astype(float)

    @cached_property
    def _beyond(self) -> np.ndarray:
        """What a node passes on when it is reached in two steps."""
        return smoothed(self._matrix, self.model.weight.astype(float), self.model.layers - 2)

    @cached_property
    def _final(self) -> np.ndarray:
        return smoothed(self._matrix, self.model.weight.astype(float), self.model.layers)

    def suggestion(self, user: int, item: int) -> Suggestion:
        """The paths shown are the strongest whose other user has the suggested item."""
        matrix = self._matrix
        first_item = matrix.shape[0] - self.catalogue.items.size
        towards = self._final[first_item + item] / (self.model.layers + 1) ** 2
        near = matrix[[user]]
        steps = sparse.coo_array(sparse.diags_array(near.data) @ matrix[near.indices])
        terms = steps.data * (self._beyond @ towards)[steps.col]
        holders = np.flatnonzero(np.isin(steps.col, matrix[[first_item + item]].indices))
        shown = holders[np.argsort(-terms[holders], kind="stable")[: self.count]]
        return Suggestion(
            item=self.catalogue.item_ids[item],
            score=self._final[user] @ towards,
            paths=[
                ListPath(
                    item=self.catalogue.item_ids[near.indices[steps.row[at]] - first_item],
                    neighbour=self.catalogue.user_ids[steps.col[at]],
                    contribution=terms[at],
                )
                for at in shown
            ],
            own=self.model.weight[user] @ towards,
            items=near.data @ self.model.weight[near.indices] @ towards,
            other_paths=np.delete(terms, shown).sum(),
        )


def explained(
    spec: ExplanationSpec,
    catalogue: Catalogue,
    submitted: Shown,
    recommended: Shown | None,
    trained: LightGCN | None,
) -> tuple[list[RepresentativeUser], dict[str, str]]:
    """The representatives, and why they or their paths are missing."""
    off = "the spec turns these explanations off"
    if not spec.enabled:
        return [], {"representatives": off, "paths": off}
    tracer = None
    remarks = {"paths": "paths are traced only for the built-in LightGCN, with two layers or more"}
    if not spec.paths:
        remarks = {"paths": off}
    elif trained and trained.layers > 1:
        tracer = PathTracer(trained, catalogue, spec.paths)
        remarks = {}
    return representatives(catalogue, submitted, recommended, tracer), remarks


def representatives(
    catalogue: Catalogue, submitted: Shown, recommended: Shown | None, tracer: PathTracer | None
) -> list[RepresentativeUser]:
    """The users at a few quantiles of NDCG, in each group of the first grouping."""
    panel = submitted.panel
    grouping = catalogue.user_groupings[0]
    ndcg = panel.ndcg(submitted.lists)
    hits = panel.hits(submitted.lists)
    after = panel.ndcg(recommended.lists) if recommended else None
    order = np.lexsort((id_hashes(catalogue.users.ids[panel.users]), ndcg))

    def named(items: np.ndarray) -> list[str]:
        return catalogue.item_ids[items[items != NONE]].tolist()

    found = []
    for code, name in enumerate(grouping.names[:MOST_GROUPS]):
        rows = order[grouping.codes[panel.users[order]] == code]
        chosen = {rows[int(share * len(rows))]: share for share in QUANTILES if len(rows)}
        for row, share in chosen.items():
            user = panel.users[row]
            items = submitted.lists[row]
            found.append(
                RepresentativeUser(
                    user=catalogue.user_ids[user],
                    group=name,
                    quantile=share,
                    degree=submitted.degree[row],
                    test_links=panel.wanted[[row]].nnz,
                    ndcg=ndcg[row],
                    items=named(items),
                    hits=hits[row][items != NONE].tolist(),
                    recommended_items=named(recommended.lists[row]) if recommended else None,
                    recommended_ndcg=None if after is None else after[row],
                    suggestion=tracer.suggestion(user, items[0])
                    if tracer and items[0] != NONE
                    else None,
                )
            )
    return found
