"""Users, items and the links that a model may know of. No held-out link is in here."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from auditor.graph.source import NodeTable
from auditor.population.groups import Grouping

POPULAR = 0.8  # the quantile of degree above which an item is popular, unless the spec says


def id_hashes(ids: np.ndarray) -> np.ndarray:
    """A number for each id, which owes nothing to its row."""
    return pd.util.hash_array(np.asarray(ids, dtype=object), categorize=False)


@dataclass(frozen=True, eq=False)
class Catalogue:
    """`train` is (users, items). `columns` are the link table's names for the two ends.

    `user_ids` and `item_ids` are those that may be printed.
    """

    users: NodeTable = field(compare=False)
    items: NodeTable = field(compare=False)
    columns: list[str]
    train: sparse.csr_array
    user_ids: np.ndarray
    item_ids: np.ndarray
    user_groupings: list[Grouping]
    item_groupings: list[Grouping]

    @property
    def behaviour(self) -> list[object]:
        """Stands for the two tables in cache keys."""
        return [self.one_type, self.items.ids]

    @property
    def one_type(self) -> bool:
        return self.users.type == self.items.type

    @cached_property
    def user_degree(self) -> np.ndarray:
        return np.diff(self.train.indptr)

    @cached_property
    def item_degree(self) -> np.ndarray:
        return np.bincount(self.train.indices, minlength=self.items.size)

    @cached_property
    def tie_rank(self) -> np.ndarray:
        """Each item's place among items of equal score."""
        return np.argsort(np.argsort(id_hashes(self.items.ids)))

    def had(self, *others: sparse.csr_array) -> sparse.csr_array:
        """What no list may hold: the training links, these others, and the users themselves."""
        had = sum(others, self.train)
        return (
            had + sparse.eye_array(self.users.size, dtype=bool, format="csr")
            if self.one_type
            else had
        )
