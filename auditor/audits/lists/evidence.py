"""A recommender's evidence and its trained baseline."""

from pathlib import Path

import numpy as np
import pandas as pd

from auditor.audits.lists.analyses import ListAudited
from auditor.codes import NONE
from auditor.errors import InputError
from auditor.folder.digests import PSEUDONYM_KEY
from auditor.folder.saved_remedies import read_tensors, write_state, write_tensors
from auditor.folder.tables import (
    as_text,
    group_column,
    named,
    unpooled_column,
    write_csv,
    write_key,
)
from auditor.population.groups import Grouping
from auditor.results.lists import ListResults
from auditor.tasks.lists.catalogue import Catalogue, id_hashes
from auditor.tasks.lists.lightgcn import LightGCN
from auditor.tasks.lists.summary import popular_ndcg

OTHER_USERS = "other_users.csv"
SUBJECTS = ("submitted", "recommended")
BASELINE = "baseline"


def write_evidence(folder: Path, results: ListResults, audited: ListAudited) -> None:
    """Writes evidence/, a trained baseline and, if ids are pseudonymised, their key."""
    data = audited.task.data
    hidden = data.pseudonyms
    for name, columns in _tables(audited).items():
        if hidden:  # rows in the data's own order would give the pseudonyms away
            order = np.lexsort([columns[key] for key in ("item", "rank", "node") if key in columns])
            columns = {key: values[order] for key, values in columns.items()}
        write_csv(folder / "evidence" / name, columns)
    if hidden:
        write_key(folder / PSEUDONYM_KEY, hidden.ids, data.source.ids)
    if trained := audited.development.submitted.model.trained:
        write_state(folder / "evidence/model.pt", trained.state)
    if trained and not hidden:  # an id can be guessed from its hash
        keys = {"keys": _keys(data.catalogue), "layers": np.array([trained.layers])}
        write_tensors(folder, BASELINE, {"weight": trained.weight, **keys})


def _tables(audited: ListAudited) -> dict[str, dict[str, np.ndarray]]:
    data = audited.task.data
    catalogue = data.catalogue
    everyone = data.held_out
    submitted = audited.development.submitted
    systems = {"submitted": submitted, "recommended": submitted} | audited.changed
    lists = {subject: each.lists(everyone) for subject, each in systems.items()}
    user_ids = as_text(catalogue.user_ids)
    item_ids = np.append(as_text(catalogue.item_ids), "")
    tested = np.isin(everyone.users, everyone.tested)
    described = {"node": user_ids, **_groups(catalogue.user_groupings)}
    users = {name: values[tested] for name, values in described.items()}
    for subject in SUBJECTS:
        users[f"{subject}:ndcg"] = everyone.ndcg(lists[subject])
        users[f"{subject}:recall"] = everyone.recall(lists[subject])
    users["popular:ndcg"] = popular_ndcg(data)
    measures_remedy = np.isin(everyone.users, audited.held_out.remedy_cases.measured).astype(int)
    counts = {"degree": catalogue.user_degree, "measures_remedy": measures_remedy}
    users |= {name: values[tested] for name, values in counts.items()}
    row, place = np.nonzero(lists["submitted"] != NONE)
    wanted = everyone.wanted.nonzero()
    return {
        "users.csv": users,
        OTHER_USERS: {name: values[~tested] for name, values in (described | counts).items()},
        "items.csv": {"node": item_ids[:-1], **_groups(catalogue.item_groupings)},
        "lists.csv": {
            "node": user_ids[row],
            "rank": place + 1,
            **{subject: item_ids[each[row, place]] for subject, each in lists.items()},
        },
        "test_links.csv": {"node": user_ids[wanted[0]], "item": item_ids[wanted[1]]},
    }


def _groups(groupings: list[Grouping]) -> dict[str, np.ndarray]:
    columns = {group_column(each.key): each for each in groupings}
    columns |= {unpooled_column(each.key): each.unpooled for each in groupings if each.unpooled}
    return {name: named(each.names, each.codes) for name, each in columns.items()}


def _keys(catalogue: Catalogue) -> np.ndarray:
    sides = [catalogue.users] if catalogue.one_type else [catalogue.users, catalogue.items]
    return np.concatenate([id_hashes(f"{nodes.type} " + nodes.ids) for nodes in sides]).view("i8")


def read_baseline(folder: Path) -> dict[str, np.ndarray]:
    """The weights of the audit's own model, if it kept one."""
    return read_tensors(folder, BASELINE)


def baseline_on(saved: dict[str, np.ndarray], catalogue: Catalogue) -> LightGCN:
    """The audit's own model on other data. A new node has only what its links bring it."""
    if not saved:
        raise InputError(
            "This audit kept no model, as it was of the team's own or was pseudonymised, so the"
            " spec must name one under `model`."
        )
    rows = pd.Index(saved["keys"]).get_indexer(_keys(catalogue))
    if (rows == NONE).all():
        raise InputError("The audited model knows none of these users and items.")
    return LightGCN(saved["weight"][rows] * (rows != NONE)[:, None], int(saved["layers"][0]))
