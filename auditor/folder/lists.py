"""A recommender's evidence and remedy: writing them, and reading the remedy back."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save

from auditor.errors import InputError
from auditor.folder.digests import PSEUDONYM_KEY
from auditor.folder.evidence import write_key, write_state
from auditor.folder.input_signature import InputSignature, of_source
from auditor.folder.tables import as_text, group_column, unpooled_column, write_csv
from auditor.graph.column import same_value
from auditor.graph.graph import NONE
from auditor.graph.groups import Grouping
from auditor.graph.ranges import ColumnRange
from auditor.remedies.rerank import NAME
from auditor.results.record import Record
from auditor.spec.data import GroupSpec
from auditor.tasks.recommendation.catalogue import Catalogue, id_hashes
from auditor.tasks.recommendation.lightgcn import LightGCN
from auditor.tasks.recommendation.measuring import Shown
from auditor.tasks.recommendation.ranking import Shortlists
from auditor.tasks.recommendation.submitted import Recommender
from auditor.tasks.recommendation.task import Recommending, group_specs

OTHER_USERS = "other_users.csv"
BASELINE = "remedy/baseline.safetensors"


class SavedBonuses(Record):
    """The remedy: what to add to the scores of each group of items."""

    group: GroupSpec
    bonuses: dict[str, float]
    k: int

    def of_groups(self, names: list[str]) -> np.ndarray:
        """Returns each group's bonus. One that the audit never saw gets none, but not all may."""
        if self.group.protected:  # the second group is all the others, whatever they are called
            return np.array(list(self.bonuses.values()))
        known = {same_value(name): bonus for name, bonus in self.bonuses.items()}
        if unseen := [name for name in names if same_value(name) not in known]:
            message = f"The remedy has no bonus for {', '.join(unseen[:8])}, in {self.group.by[0]}"
            if len(unseen) == len(names):
                raise InputError(f"{message}. It has them for {', '.join([*self.bonuses][:8])}.")
            warnings.warn(f"{message}, so those items get none.", stacklevel=1)
        return np.array([known.get(same_value(name), 0) for name in names])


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
    signature: InputSignature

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
        self.signature.write(folder)

    def _tables(self) -> dict[str, dict[str, np.ndarray]]:
        catalogue = self.task.catalogue
        panel = self.submitted.panel
        user_ids = as_text(catalogue.user_ids[panel.users])
        tested = np.isin(np.arange(len(user_ids)), panel.tested)
        item_ids = np.append(as_text(catalogue.item_ids), "")
        shown = {"submitted": self.submitted, "recommended": self.recommended or self.submitted}
        named = {"node": user_ids, **_groups(catalogue.user_groupings, panel.users)}
        users = {name: values[tested] for name, values in named.items()}
        for subject, each in shown.items():
            users[f"{subject}:ndcg"] = panel.ndcg(each.lists)
            users[f"{subject}:recall"] = panel.recall(each.lists)
        users["popular:ndcg"] = self.popular
        measures_remedy = np.isin(np.arange(len(user_ids)), self.remedy_rows).astype(int)
        counts = {"degree": self.submitted.degree, "measures_remedy": measures_remedy}
        users |= {name: values[tested] for name, values in counts.items()}
        row, place = np.nonzero(self.submitted.lists != NONE)
        wanted = panel.wanted.nonzero()
        items = np.arange(catalogue.items.size)
        return {
            "users.csv": users,
            OTHER_USERS: {name: values[~tested] for name, values in (named | counts).items()},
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


def signature_of(task: Recommending, model: Recommender, shortlists: Shortlists) -> InputSignature:
    """Returns what new data and the model must be like, for the bonuses to mean the same."""
    scores = ColumnRange.of_numbers("score", shortlists.top_scores(task.k))
    found = {"scores": scores, "keeps_repeats": model.keeps_repeats}
    return of_source(task.source, model.parameter_rows).model_copy(update=found)


def _groups(groupings: list[Grouping], nodes: np.ndarray) -> dict[str, np.ndarray]:
    columns = {group_column(each.key): each for each in groupings}
    columns |= {unpooled_column(each.key): each.unpooled for each in groupings if each.unpooled}
    return {name: as_text([*each.names, ""])[each.codes[nodes]] for name, each in columns.items()}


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
