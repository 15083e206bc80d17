"""Pseudonyms for node ids, and taking real ids out of any other text that the audit prints."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from auditor.graph.encoder import Categorical, Encoder, Numeric
from auditor.graph.source import Source
from auditor.notes import Note
from auditor.population.groups import Grouping
from auditor.tables.column import Column, identity

WORD = r"[^\s,;:=&()“”'\"]+"
# Codes such as 0 and 1 for sex coincide with row numbers, and name nobody.
LARGEST_CODE = 20
FEW_IDS = 5
KEYS_OF_CELLS = ("protected", "reference", "unknown", "recode", "where")


class Pseudonyms:
    """Stable pseudonyms for the ids, in an order that only a holder of the data can rebuild."""

    def __init__(self, source: Source) -> None:
        secret = hashlib.sha256("\0".join(source.ids).encode() + source.links.edges.tobytes())
        people, distinct = pd.factorize(source.ids)
        order = np.random.default_rng(int.from_bytes(secret.digest())).permutation(len(distinct))
        digits = len(str(len(distinct)))
        self.ids = np.array([f"P{rank + 1:0{digits}d}" for rank in order], dtype=object)[people]
        for nodes in source.nodes:
            if nodes is not source.scored:
                rows = slice(nodes.start, nodes.start + nodes.size)
                self.ids[rows] = f"{nodes.type} " + self.ids[rows]
        self._real = {name.casefold() for nodes in source.nodes for name in nodes.ids}
        self._withheld: dict[str, str] = {}
        features = source.scored.features
        columns = features if isinstance(features, list) else []
        holding = [column for column in columns if self._holds_ids(column)]
        self.id_columns = tuple(column.name for column in holding)
        self._few_ids = {column.name for column in holding if len(column.distinct[1]) <= FEW_IDS}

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
        if found and all(map(_is_code, found)):
            return names
        return [self.value(name) for name in names]

    def grouping(self, grouping: Grouping) -> Grouping:
        """The grouping, with no id in its groups' names."""
        if grouping.banded:
            return grouping
        unpooled = grouping.unpooled and self.grouping(grouping.unpooled)
        return replace(grouping, names=self.groups(grouping.names), unpooled=unpooled)

    def features(self, names: Iterable[str]) -> list[str]:
        """Feature names, in which a category stands after ` = `."""
        parts = (name.partition(" = ") for name in names)
        return [column + mark + self.value(value) for column, mark, value in parts]

    def encoder(self, encoder: Encoder) -> Encoder:
        """An encoder that may be saved: one whose categories and means give no id away."""
        columns = []
        for column in encoder.columns:
            if isinstance(column, Categorical) and self.groups(column.values) != column.values:
                hidden = {"values": self.groups(column.values), "withheld": True}
                column = column.model_copy(update=hidden)
            elif isinstance(column, Numeric) and self._spans_few_ids(column):
                column = column.model_copy(update={"mean": 0, "spread": 1, "withheld": True})
            columns.append(column)
        return Encoder(columns=columns)

    def note(self, text: str) -> str:
        """A note, with no id in the cells that it quotes."""
        if not isinstance(text, Note):
            return text
        return Note(
            *(p if isinstance(p, str) else [self.groups([c])[0] for c in p] for p in text.parts)
        )

    def spec(self, values: Any, *, of_cells: bool = False) -> Any:
        """A spec, some of whose keys list the values of cells."""
        if isinstance(values, dict):
            return {
                self.spec(key, of_cells=of_cells): self.spec(
                    value, of_cells=of_cells or key in KEYS_OF_CELLS
                )
                for key, value in values.items()
            }
        if isinstance(values, list):
            return [self.spec(value, of_cells=of_cells) for value in values]
        return self.groups([values])[0] if of_cells and isinstance(values, str) else values

    def _spans_few_ids(self, column: Numeric) -> bool:
        """The mean and spread of a handful of ids tell what they are. Those of many do not."""
        return column.name in self._few_ids

    def _holds_ids(self, column: Column) -> bool:
        """Whether most of a column's values are ids, and not just small codes."""
        values = [] if column.holds_lists else [text for text in column.distinct[1][:200] if text]
        found = [text for text in values if self._is_id(text)]
        return 2 * len(found) > len(values) and not all(map(_is_code, found))

    def _is_id(self, text: str) -> bool:
        return bool({text.casefold(), identity(text), f"{text}.0"} & self._real)

    def _replaced(self, text: str) -> str:
        if not self._is_id(text):
            return text
        return self._withheld.setdefault(identity(text), f"[id {len(self._withheld) + 1}]")


def _is_code(text: str) -> bool:
    return text.isdecimal() and int(text) <= LARGEST_CODE
