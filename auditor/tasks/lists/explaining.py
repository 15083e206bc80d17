"""Representative users, and the paths behind a LightGCN's suggestions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.results.lists import ListPath, RepresentativeUser, Suggestion
from auditor.spec.schema import ExplanationSpec
from auditor.tasks.lists.catalogue import Catalogue, id_hashes
from auditor.tasks.lists.lightgcn import LightGCN, adjacency, smoothed
from auditor.tasks.lists.measuring import RankedLists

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
    submitted: RankedLists,
    recommended: RankedLists | None,
    trained: LightGCN | None,
) -> tuple[list[RepresentativeUser], dict[str, str]]:
    """The representatives, and why they or their paths are missing."""
    off = "the spec turns these explanations off"
    if not spec.enabled:
        return [], {"representatives": off, "paths": off}
    tracer = tracer_for(trained, catalogue, spec)
    lacking = "paths are traced only for the built-in LightGCN, with two layers or more"
    remarks = {} if tracer else {"paths": lacking if spec.paths else off}
    return representatives(catalogue, submitted, recommended, tracer), remarks


def tracer_for(
    trained: LightGCN | None, catalogue: Catalogue, spec: ExplanationSpec
) -> PathTracer | None:
    if trained and trained.layers > 1 and spec.paths:
        return PathTracer(trained, catalogue, spec.paths)
    return None


def representatives(
    catalogue: Catalogue,
    submitted: RankedLists,
    recommended: RankedLists | None,
    tracer: PathTracer | None,
) -> list[RepresentativeUser]:
    """The users at a few quantiles of NDCG, in each group of the first grouping."""
    users = submitted.evaluation.users
    grouping = catalogue.user_groupings[0]
    ndcg = submitted.evaluation.ndcg(submitted.lists)
    order = np.lexsort((id_hashes(catalogue.users.ids[users]), ndcg))
    found = []
    for code in range(min(len(grouping.names), MOST_GROUPS)):
        rows = order[grouping.codes[users[order]] == code]
        chosen = {rows[int(share * len(rows))]: share for share in QUANTILES if len(rows)}
        for row, share in chosen.items():
            user = one_user(row, catalogue, submitted, recommended, tracer)
            found.append(user.model_copy(update={"quantile": share}))
    return found


def one_user(
    row: int,
    catalogue: Catalogue,
    submitted: RankedLists,
    recommended: RankedLists | None,
    tracer: PathTracer | None,
) -> RepresentativeUser:
    """The list in one row, how good it is, and the paths behind its first item."""
    alone = submitted.evaluation.among(np.array([row]))
    user = alone.users[0]
    items = submitted.lists[row]

    def named(own: RankedLists) -> list[str]:
        return catalogue.item_ids[own.lists[row][own.lists[row] != NONE]].tolist()

    def ndcg(own: RankedLists) -> float | None:
        return next(iter(alone.ndcg(own.lists[[row]])), None)

    return RepresentativeUser(
        user=catalogue.user_ids[user],
        group=catalogue.user_groupings[0].name_of(user),
        quantile=None,
        degree=submitted.degree[row],
        test_links=alone.wanted.nnz,
        ndcg=ndcg(submitted),
        items=named(submitted),
        hits=alone.hits(items[None])[0][items != NONE].tolist(),
        recommended_items=recommended and named(recommended),
        recommended_ndcg=recommended and ndcg(recommended),
        suggestion=tracer.suggestion(user, items[0]) if tracer and items[0] != NONE else None,
    )
