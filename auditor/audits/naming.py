"""Finding the node that a user names, by its id or its alias."""

from pathlib import Path

import numpy as np

from auditor.errors import InputError
from auditor.folder.digests import ALIASES
from auditor.folder.tables import read_csv
from auditor.results.aliases import private
from auditor.results.audit import Audit


def position_of(
    name: str, shown: np.ndarray, real: np.ndarray, folder: Path, results: Audit
) -> int:
    """Returns a node's row. `shown` are the ids as the results have them, and `real` as written."""
    matches = np.flatnonzero((shown == name) | (real[: len(shown)] == name))
    if not len(matches):
        matches = np.flatnonzero(shown == _behind_alias(folder, results, name))
    if not len(matches):
        raise InputError(
            f"There is no {results.things[0]} {name!r} in this audit. Give an id as the data has"
            " it, or an alias from the report."
        )
    return int(matches[0])


def _behind_alias(folder: Path, results: Audit, alias: str) -> str | None:
    """An older folder has no list, and its aliases are those that `audit render` gives."""
    if (folder / ALIASES).exists():
        rows = read_csv(folder / ALIASES)
        return dict(zip(rows["alias"], rows["node"], strict=True)).get(alias)
    return next((node for node, own in private(results)[1].items() if own == alias), None)
