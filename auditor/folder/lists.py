"""A recommender's evidence and remedy: writing them, and recomputing its findings from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save
from scipy import sparse

from auditor.errors import InputError
from auditor.folder.digests import PSEUDONYM_KEY
from auditor.folder.evidence import write_key, write_state
from auditor.folder.tables import as_text, group_column, read_csv, write_csv
from auditor.graph.graph import NONE
from auditor.graph.groups import Grouping
from auditor.remedies.rerank import NAME
from auditor.results.lists import ItemGrouping, ListResults, UserGrouping
from auditor.results.record import Record, Subject
from auditor.spec.data import GroupSpec
from auditor.spec.schema import Spec
from auditor.statistics.means import mean
from auditor.tasks.recommendation import measuring
from auditor.tasks.recommendation.catalogue import Catalogue, id_hashes
from auditor.tasks.recommendation.lightgcn import LightGCN
from auditor.tasks.recommendation.measuring import Shown
from auditor.tasks.recommendation.panel import Panel
from auditor.tasks.recommendation.task import Recommending, criteria_of, group_specs, requirements

BASELINE = "remedy/baseline.safetensors"


class SavedBonuses(Record):
    """The remedy: what to add to the scores of each group of items."""

    group: GroupSpec
    bonuses: dict[str, float]
    k: int


@dataclass(frozen=True, eq=False)
class ListEvidence:
    """`remedy_rows` are the users on whom the remedy is measured.

    `popular` is popularity's NDCG.
    """

    task: Recommending
    submitted: Shown
    recommended: Shown | None
    remedy_rows: np.ndarray
    popular: np.ndarray
    bonuses: np.ndarray | None
    trained: LightGCN | None

    def write(self, folder: Path) -> None:
        """Writes evidence/ and remedy/."""
        for name in ("evidence", "remedy"):
            (folder / name).mkdir()
        hidden = self.task.pseudonyms
        for name, columns in self._tables().items():
            if hidden:  # rows in the data's own order would give the pseudonyms away
                keys = [columns[key] for key in ("item", "rank", "node") if key in columns]
                order = np.lexsort(keys)
                columns = {key: values[order] for key, values in columns.items()}
            write_csv(folder / "evidence" / name, columns)
        if hidden:
            write_key(folder / PSEUDONYM_KEY, hidden.ids, self.task.source.ids)
        self._write_remedy(folder)

    def _tables(self) -> dict[str, dict[str, np.ndarray]]:
        catalogue = self.task.catalogue
        panel = self.submitted.panel
        user_ids = as_text(catalogue.user_ids[panel.users])
        item_ids = np.append(as_text(catalogue.item_ids), "")
        shown = {"submitted": self.submitted, "recommended": self.recommended or self.submitted}
        users = {"node": user_ids, **_groups(catalogue.user_groupings, panel.users)}
        for subject, each in shown.items():
            users[f"{subject}:ndcg"] = panel.ndcg(each.lists)
            users[f"{subject}:recall"] = panel.recall(each.lists)
        users["popular:ndcg"] = self.popular
        users["degree"] = self.submitted.degree
        users["measures_remedy"] = np.isin(np.arange(len(user_ids)), self.remedy_rows).astype(int)
        row, place = np.nonzero(self.submitted.lists != NONE)
        wanted = panel.wanted.nonzero()
        items = np.arange(catalogue.items.size)
        return {
            "users.csv": users,
            "items.csv": {"node": item_ids[items], **_groups(catalogue.item_groupings, items)},
            "lists.csv": {
                "node": user_ids[row],
                "rank": place + 1,
                **{subject: item_ids[each.lists[row, place]] for subject, each in shown.items()},
            },
            "test_links.csv": {"node": user_ids[wanted[0]], "item": item_ids[wanted[1]]},
        }

    def _write_remedy(self, folder: Path) -> None:
        task = self.task
        catalogue = task.catalogue
        if self.bonuses is not None:
            group = group_specs(task.spec, catalogue.users.type, catalogue.items.type)[1][0]
            names = catalogue.item_groupings[0].names
            values = dict(zip(names, self.bonuses.tolist(), strict=True))
            saved = SavedBonuses(group=group, bonuses=values, k=task.k).model_dump_json(indent=1)
            (folder / f"remedy/{NAME}.json").write_text(saved + "\n", encoding="utf-8")
        if self.trained:
            write_state(folder / "evidence/model.pt", self.trained.state)
        if self.trained and not task.pseudonyms:  # an id can be guessed from its hash
            keys = {"keys": _keys(catalogue), "layers": np.array([self.trained.layers])}
            (folder / BASELINE).write_bytes(save({"weight": self.trained.weight, **keys}))


def _groups(groupings: list[Grouping], nodes: np.ndarray) -> dict[str, np.ndarray]:
    return {group_column(g.key): as_text([*g.names, ""])[g.codes[nodes]] for g in groupings}


def _keys(catalogue: Catalogue) -> np.ndarray:
    sides = [catalogue.users] if catalogue.one_type else [catalogue.users, catalogue.items]
    return np.concatenate([id_hashes(f"{nodes.type} " + nodes.ids) for nodes in sides]).view("i8")


def read_bonuses(folder: Path) -> SavedBonuses:
    file = folder / f"remedy/{NAME}.json"
    if not file.exists():
        raise InputError("This audit found no re-ranking to save, so its one remedy is none.")
    return SavedBonuses.model_validate_json(file.read_bytes())


def read_baseline(folder: Path, catalogue: Catalogue) -> LightGCN:
    """The audit's own model on other data. A new node has only what its links bring it."""
    if not (folder / BASELINE).exists():
        raise InputError(
            "This audit kept no model, as it was of the team's own or was pseudonymised, so the"
            " spec must name one under `model`."
        )
    saved = load_file(folder / BASELINE)
    rows = pd.Index(saved["keys"]).get_indexer(_keys(catalogue))
    if (rows == NONE).all():
        raise InputError("The audited model knows none of these users and items.")
    return LightGCN(saved["weight"][rows] * (rows != NONE)[:, None], int(saved["layers"][0]))


def recomputed(folder: Path, results: ListResults) -> Iterator[tuple[Any, Any, str]]:
    """Each stored value, the same from the lists and the test links, and where it stands."""
    users, items, lists, links = (
        read_csv(folder / f"evidence/{name}.csv")
        for name in ("users", "items", "lists", "test_links")
    )
    shown = _shown(users, items, lists, links, results.scope.k)
    for subject, each in shown.items():
        for name, values in (("ndcg", each.panel.ndcg), ("recall", each.panel.recall)):
            error = np.abs(users[f"{subject}:{name}"].astype(float) - values(each.lists)).max()
            yield 0.0, float(error), f"the largest error in users.csv's {subject}:{name}"
    submitted = shown["submitted"]
    recommended = shown["recommended"] if results.recommendation.remedy == NAME else None
    rows = np.flatnonzero(users["measures_remedy"] == "1")
    of_users, of_items = (
        [_grouping(table, each) for each in stored if each.subject == "submitted"]
        for table, stored in ((users, results.user_groupings), (items, results.item_groupings))
    )
    spec = Spec.model_validate(results.provenance.spec)
    required = requirements(criteria_of(spec), of_users, of_items)
    subjects = measuring.both_subjects(submitted, recommended, rows)
    fresh: dict[str, list[Any]] = {
        "findings": measuring.findings(submitted, recommended, rows, required, spec.seed),
        "user_groupings": [each.user_grouping(g) for each in subjects for g in of_users],
        "item_groupings": [each.item_grouping(g) for each in subjects for g in of_items],
        "spread": [each.spread() for each in subjects],
    }
    # Crossing needs the training links, and resamples depend on the order of the rows.
    unchecked: dict[str, Any] = {"crossing_suggestions": True, "crossing_links": True}
    unchecked |= {"change": {"interval"}}
    for name, records in fresh.items():
        stored = [each.model_dump(exclude=unchecked) for each in getattr(results, name)]
        yield stored, [each.model_dump() for each in records], name
    ndcg = submitted.panel.ndcg(submitted.lists)
    lead = mean(ndcg - users["popular:ndcg"].to_numpy(dtype=float), (-1, 1))
    assert lead is not None
    yield results.model.ndcg.value, float(ndcg.mean()), "model.ndcg"
    yield results.model.lead.model_dump(), lead.model_dump(), "model.lead"
    yield results.model.useless, lead.interval[0] <= 0, "model.useless"


def _shown(
    users: pd.DataFrame, items: pd.DataFrame, lists: pd.DataFrame, links: pd.DataFrame, k: int
) -> dict[Subject, Shown]:
    def rows(table: pd.DataFrame, ids: pd.Series) -> np.ndarray:
        found = pd.Index(table["node"]).get_indexer(ids)
        if (found == NONE).any():
            raise KeyError(ids[found == NONE].iloc[0])
        return found

    cells = (np.ones(len(links), bool), (rows(users, links["node"]), rows(items, links["item"])))
    wanted = sparse.csr_array(cells, shape=(len(users), len(items)))
    panel = Panel(np.arange(len(users)), wanted, wanted, k)
    slots = (rows(users, lists["node"]), lists["rank"].to_numpy(dtype=int) - 1)
    shown: dict[Subject, Shown] = {}
    for subject in ("submitted", "recommended"):
        filled = np.full((len(users), k), NONE)
        filled[slots] = rows(items, lists[subject])
        shown[subject] = Shown(subject, panel, filled, users["degree"].to_numpy(dtype=int))
    return shown


def _grouping(table: pd.DataFrame, stored: UserGrouping | ItemGrouping) -> Grouping:
    names = [each.group for each in stored.groups]
    by = [stored.grouping] if isinstance(stored.grouping, str) else stored.grouping
    codes = pd.Index(names).get_indexer(table[group_column(stored.grouping)])
    return Grouping(by, codes, names, threshold=stored.threshold)
