"""Stand-ins for node ids, and taking real ids out of any other text that the audit prints."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from auditor.graph.column import identity

WORD = r"[^\s,;:=&()“”'\"]+"
# Codes such as 0 and 1 for sex coincide with row numbers, and name nobody.
LARGEST_CODE = 20


class Pseudonyms:
    """Stable stand-ins for the ids, in an order that only a holder of the data can rebuild."""

    def __init__(self, ids: np.ndarray, edges: np.ndarray) -> None:
        secret = hashlib.sha256("\0".join(ids).encode() + edges.tobytes()).digest()
        order = np.random.default_rng(int.from_bytes(secret)).permutation(len(ids)) + 1
        self.ids = np.array([f"P{rank:0{len(str(len(ids)))}d}" for rank in order], dtype=object)
        self._real = {name.casefold() for name in ids}
        self._withheld: dict[str, str] = {}

    def value(self, text: str) -> str:
        """A cell's text with any id in it withheld.

        The node's own pseudonym is not used: a value that only coincides with an id, and that a
        reader can guess, would give that pseudonym away.
        """
        whole = self._replaced(text)
        return whole if whole != text else re.sub(WORD, lambda word: self._replaced(word[0]), text)

    def groups(self, names: list[str]) -> list[str]:
        """Group names, unless every number in them is a small code."""
        found = [word for name in names for word in re.findall(WORD, name) if self._is_id(word)]
        if found and all(word.isdigit() and int(word) <= LARGEST_CODE for word in found):
            return names
        return [self.value(name) for name in names]

    def features(self, names: Iterable[str]) -> list[str]:
        """Feature names, in which a category stands after ` = `."""
        parts = (name.partition(" = ") for name in names)
        return [column + mark + self.value(value) for column, mark, value in parts]

    def note(self, text: str) -> str:
        """A note, in which values stand in quotation marks."""
        return re.sub("“(.*?)”", lambda quoted: f"“{self.groups([quoted[1]])[0]}”", text)

    def spec(self, values: Any, *, of_cells: bool = False) -> Any:
        """A spec, some of whose keys list the values of cells."""
        if isinstance(values, dict):
            return {
                self.spec(key, of_cells=of_cells): self.spec(
                    value, of_cells=of_cells or key in ("protected", "unknown", "recode")
                )
                for key, value in values.items()
            }
        if isinstance(values, list):
            return [self.spec(value, of_cells=of_cells) for value in values]
        return self.groups([values])[0] if of_cells and isinstance(values, str) else values

    def _is_id(self, text: str) -> bool:
        return bool({text.casefold(), identity(text), f"{text}.0"} & self._real)

    def _replaced(self, text: str) -> str:
        if not self._is_id(text):
            return text
        return self._withheld.setdefault(identity(text), f"[id {len(self._withheld) + 1}]")
