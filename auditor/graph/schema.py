"""The types of a graph's nodes and links. A plain graph has one of each."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from auditor.errors import InputError, suggestion


class Relation(NamedTuple):
    """One direction of one link type. It equals PyG's key for it."""

    source: str
    name: str
    target: str

    def reversed(self, name: str | None = None) -> "Relation":
        return Relation(self.target, name or f"rev_{self.name}", self.source)

    def __str__(self) -> str:
        return f"({', '.join(self)})"


@dataclass(frozen=True)
class LinkType:
    """`forwards` and `backwards` are positions in the schema's relations.

    They are equal where a link has no reverse, or where both directions are one relation.
    `columns` are this type's columns in the links' features. `flat` says that the one column was
    stored as a vector.
    """

    name: str
    forwards: int = 0
    backwards: int = 0
    columns: tuple[int, ...] = ()
    removable: bool = True
    flat: bool = False


@dataclass(frozen=True)
class Schema:
    """Node types and relations are in the user's order. `scored` is a node type's position.

    `whole` names the node types whose features were stored as integers.

    Where links are scored, `scored_link` is their type. Each is then also a case: a node of the
    last type, tied to its source and its target by the last two types of link, its anchors.
    `mirrored` says that the model gets each such link in both directions.
    """

    node_types: tuple[str, ...] = ("",)
    scored: int = 0
    relations: tuple[Relation, ...] = (Relation("", "", ""),)
    link_types: tuple[LinkType, ...] = (LinkType(""),)
    whole: tuple[str, ...] = ()
    scored_link: int | None = None
    mirrored: bool = False

    @property
    def anchors(self) -> list[int]:
        """The link types that tie a scored link to its source and its target, if any do."""
        count = len(self.link_types)
        return [] if self.scored_link is None else [count - 2, count - 1]

    @property
    def model_relations(self) -> list[int]:
        """The relations that a supplied model knows of: all but the anchors'."""
        anchors = [self.link_types[each].forwards for each in self.anchors]
        return [code for code in range(len(self.relations)) if code not in anchors]

    @property
    def typed(self) -> bool:
        return self.node_types != ("",)

    def link_type(self, name: str, key: str) -> int:
        """The position of the link type that the spec's `key` names."""
        names = [link.name for link in self.link_types]
        if not self.typed:
            raise InputError(f"{key} names link types, and this graph has none.")
        if name not in names:
            raise InputError(f"{key}: there is no link type {name!r}. {suggestion(name, names)}")
        return names.index(name)

    def ends_of(self, link_type: int) -> tuple[int, int]:
        """The node types at a link type's source and target."""
        return self.ends_by(self.link_types[link_type].forwards)

    def ends_by(self, relation: int) -> tuple[int, int]:
        """The node types that send and receive by a relation."""
        source, _, target = self.relations[relation]
        return self.node_types.index(source), self.node_types.index(target)

    def link_type_of(self, relation: int) -> LinkType:
        return next(link for link in self.link_types if relation in (link.forwards, link.backwards))

    def keeping_links(self, names: list[str]) -> "Schema":
        """The schema with these link types protected from removal."""
        kept = {self.link_type(name, "data.keep_links") for name in names} | {*self.anchors}
        types = (replace(link, removable=at not in kept) for at, link in enumerate(self.link_types))
        return replace(self, link_types=tuple(types))
