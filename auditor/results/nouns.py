"""The owner's words for the things that an audit is about."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from pydantic import PrivateAttr

from auditor.plurals import plural
from auditor.results.record import Record

SCORED_LINK = "scored link"  # the name of a type of link is a verb, and no noun


def readable(column: str) -> str:
    """Returns a column's name as it is read. A matrix's features have only their places."""
    if unnamed := re.fullmatch(r"feature (\d+)", column):
        return f"unnamed input no. {int(unnamed[1]) + 1:,}"
    return column.replace("_", " ")


class Worded(Protocol):
    """A spec's or an audit's `about`."""

    @property
    def nouns(self) -> Mapping[Any, Sequence[str]]: ...
    @property
    def decisions(self) -> Mapping[str, str]: ...


class Nouns(Record):
    """Each thing in the singular and in the plural."""

    case: str = "case"
    cases: str = "cases"
    link: str = "link"
    links: str = "links"
    user: str = "user"
    users: str = "users"
    item: str = "item"
    items: str = "items"
    decisions: dict[str, str] = {}  # what deciding each outcome is called
    degree_at: str | None = None  # of a scored link, the end whose links are counted

    @classmethod
    def of(cls, about: Worded, **types: str | None) -> "Nouns":
        """The stated words, or else a typed graph's names for its `types`, or else plain ones."""
        named = {thing: name.replace("_", " ") for thing, name in types.items() if name}
        forms = {
            thing: (name, name if name.endswith("s") and not name.endswith("ss") else plural(name))
            for thing, name in named.items()
        }
        words: dict[str, str] = {}
        for thing, (one, many) in {**forms, **about.nouns}.items():
            words |= {thing: one, f"{thing}s": many}
        return cls(**words, decisions=dict(about.decisions))

    def decision(self, outcome: str | None) -> str | None:
        """Returns the owner's word for deciding this outcome, such as "approved", if any."""
        stated = {name.casefold(): word for name, word in self.decisions.items()}
        return stated.get((outcome or "").casefold())

    def some_links(self, count: int) -> str:
        return f"{count:,} {self.link if count == 1 else self.links}"

    def of_type(self, source: str, name: str, target: str, *, is_only: bool) -> str:
        """Returns the links of one type in a typed graph, which `is_only` if no other is real."""
        if self.degree_at and name in ("source", "target"):
            return f"the {source} that is its {name}"
        if self.degree_at:
            return f"the two parties’ {self.links}" + f" of the kind “{name}”" * (not is_only)
        return f"the “{name}” {self.links}, which join {plural(source)} to {plural(target)}"

    def by_degree(self, threshold: float, low: bool) -> str:
        """Returns a group by degree, as it follows the word "with"."""
        most = int(threshold)
        where = f" at the {self.degree_at}" if self.degree_at else ""
        if not low:
            return f"{most + 1:,} or more {self.links}{where}"
        return f"at most {self.some_links(most)}{where}" if most else f"no {self.links}{where}"

    def members(
        self, by: list[str], threshold: float | None, group: str, things: str | None = None
    ) -> str:
        """Returns a group's members as a sentence names them: as cases, or as other `things`."""
        things = things or self.cases
        if by != ["degree"] or threshold is None or group not in ("low", "high"):
            return f"{things} whose {readable(' and '.join(by))} is “{group}”"
        return f"{things} with {self.by_degree(threshold, group == 'low')}"


class Named(Record):
    """A record whose groups are named in the audit's nouns, which the audit gives it."""

    _nouns: Nouns = PrivateAttr(default_factory=Nouns)

    @property
    def nouns(self) -> Nouns:
        return self._nouns

    def use(self, nouns: Nouns) -> None:
        self._nouns = nouns
