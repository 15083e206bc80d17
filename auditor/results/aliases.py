"""The results as documents show them: aliases for ids, and nothing that is withheld.

Aliases are numbered in the order in which the results name nodes, so they follow from the results
alone, and say nothing about an id.
"""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel

from auditor.results import explanations
from auditor.results.audit import Audit
from auditor.results.presentation import Style
from auditor.results.withheld import Shown, withholding

Kind = TypeVar("Kind", bound=Audit)
PREFIX = "anon-"
WORD = r"[^\s,;:=&()“”'\"]+"


def private(results: Kind) -> tuple[Kind, dict[str, str]]:
    """Returns the results for documents, and each real id's alias."""
    if results.style.identifies:
        return withholding(results, results), {}
    disguise = _Disguise(results)
    aliased = disguise.of(results.model_copy(update={"ids_in_text": []}))
    return withholding(aliased, aliased), disguise.aliases


def as_shown(record: Shown, results: Audit) -> Shown:
    """Returns another record, which follows from these results, as documents show it."""
    if results.style.identifies:
        return withholding(record, results)
    disguise = _Disguise(results)
    aliased = disguise.of(results.model_copy(update={"ids_in_text": []}))
    return withholding(disguise.of(record), aliased)


def ids_in_text(results: Audit, ids: Iterable[str]) -> list[str]:
    """Returns the ids that stand as words in the results' texts, unless they could be any word.

    A number or a plain word that equals an id is taken to be a coincidence.
    """
    texts: set[str] = set()
    _Disguise(results, texts).of(results)
    found = {word for text in texts for word in (text, *_words(text))}.intersection(ids)
    return sorted(word for word in found if not re.fullmatch(r"[\d.,+-]+|[^\W\d]+|.{1,2}", word))


def _words(text: str) -> list[str]:
    return [word.rstrip(".") for word in re.findall(WORD, text)]


class _Disguise:
    """Copies results without their ids. `texts` collects every other text that it passes."""

    def __init__(self, results: Audit, texts: set[str] | None = None) -> None:
        self.aliases: dict[str, str] = {}
        self._keeps_ids = results.style.pseudonymised
        self._types = results.node_types
        self._in_text = _any_of(results.ids_in_text)
        self._texts = texts

    def of(self, value: Any) -> Any:
        if isinstance(value, Style):
            return value
        if isinstance(value, BaseModel):
            return self._record(value)
        if isinstance(value, dict):
            return {self.of(key): self.of(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.of, value))
        return self._text(value) if isinstance(value, str) else value

    def _record(self, record: BaseModel) -> BaseModel:
        ids = getattr(record, "id_fields", ())
        own: dict[str, Any] = {}
        if isinstance(record, explanations.Bundle):
            parts = [
                self._alias(p) if at % 2 else self._text(p) for at, p in enumerate(record.parts)
            ]
            own |= {"parts": parts, "description": "".join(parts)}
        update = {
            name: self._ids(value) if name in ids else self.of(value)
            for name, value in record
            if name not in own
        }
        return record.model_copy(update=update | own)

    def _ids(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(self._ids, value))
        return value and self._alias(value)

    def _alias(self, node: str) -> str:
        """A node of another type than the scored one keeps its type's name."""
        if self._keeps_ids:
            return node
        kind = next((f"{name} " for name in self._types if node.startswith(f"{name} ")), "")
        return self.aliases.setdefault(node, f"{kind}{PREFIX}{len(self.aliases) + 1}")

    def _text(self, text: str) -> str:
        if self._texts is not None:
            self._texts.add(text)
        return (
            re.sub(self._in_text, lambda id_: self._alias(id_[0]), text) if self._in_text else text
        )


def _any_of(ids: list[str]) -> str:
    """A pattern for any of these as a whole word, or nothing if there are none."""
    choices = "|".join(map(re.escape, sorted(ids, key=len, reverse=True)))
    return choices and rf"(?<![\w@-])(?:{choices})(?![\w@-])"
