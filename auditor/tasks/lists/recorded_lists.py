"""A table of recorded lists: a row for each slot, or a row for each user and a column a rank."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.tables.ids import is_blank, resolve
from auditor.tables.table import Table
from auditor.tasks.lists.catalogue import Catalogue
from auditor.tasks.lists.ranking import Listed

PADDING = ("-1", "-1.0")
NUMBERED = r"(\D*)(\d{1,4})"


def read_lists(table: Table, catalogue: Catalogue, key: str) -> Listed:
    """Returns the lists, without any slots that only pad them."""
    user, item = catalogue.columns
    table = table.spelled_like([user, item, "score", "rank"])
    if item not in table.names:
        table = _a_row_for_each_slot(table, user, item, key)
    padding = is_blank(table.column(item, key), catalogue.items.ids, PADDING)
    table = replace(table, frame=table.frame[~padding], saved_index=None)
    ends = []
    for name, nodes in ((user, catalogue.users), (item, catalogue.items)):
        column = table.column(name, key)
        advice = f"Ids must match those in {nodes.table.file}."
        ends.append(resolve(column, pd.Index(nodes.ids, dtype="str"), advice))
    repeated = pd.Index(ends[0] * catalogue.items.size + ends[1]).duplicated()
    column.refuse(repeated, "is in this user's list twice.")
    return Listed(ends[0], ends[1], _scores(table, ends[0], key))


def _a_row_for_each_slot(table: Table, user: str, item: str, key: str) -> Table:
    """Columns such as `item_1` and `item_2` hold the items, if no other columns are numbered."""
    found = [match for name in table.names if (match := re.fullmatch(NUMBERED, name))]
    if len(found) < 2 or len({match[1] for match in found}) > 1:
        return table
    users = table.column(user, key).text
    slots = [
        pd.DataFrame(
            {user: users, item: table.column(match[0], key).text, "rank": int(match[2])},
            index=table.frame.index,
        )
        for match in found
    ]
    return replace(table, frame=pd.concat(slots))


def _scores(table: Table, users: np.ndarray, key: str) -> np.ndarray:
    """Higher is nearer the top. Ranks and scores must agree, and ranks settle ties."""
    values = {}
    for name in {"score", "rank"} & set(table.names):
        values[name] = table.column(name, key).numbers()
        table.column(name, key).refuse(np.isnan(values[name]), "is blank.")
    if not values:
        raise InputError(f"{key}: {table.file} needs a column `rank` or `score`.")
    if len(values) == 1:
        return values["score"] if "score" in values else -values["rank"]
    order = np.lexsort((-values["score"], values["rank"], users))
    steps = np.where(np.diff(users[order]) == 0, np.diff(values["score"][order]), -1)
    rising = np.zeros(len(users), dtype=bool)
    rising[order[1:]] = steps > 0
    table.column("score", key).refuse(
        rising,
        "is above the score of the rank before it, so `rank` and `score` give different orders."
        " Keep only the column that users were shown by.",
    )
    return values["score"] if (steps < 0).all() else -values["rank"]
