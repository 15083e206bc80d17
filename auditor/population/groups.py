"""Groups of nodes: by degree, by an attribute, by bands, or by an intersection."""

import itertools
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from auditor.codes import BLANK, NONE
from auditor.errors import InputError
from auditor.graph.source import Source
from auditor.notes import Note
from auditor.population.owners import Owners, owners_of
from auditor.spec.data import GroupSpec
from auditor.tables.column import BLANKS, MISSING, Categories, Column, find, identity, same_value
from auditor.tables.table import Table

MAX_GROUPS = 100
MANY_NUMBERS = 12
MAX_STRATA = 1_000


@dataclass(frozen=True, eq=False)
class Grouping:
    """`codes` gives each node's position in `names`, or NONE where its attribute is unknown."""

    by: list[str]
    codes: np.ndarray
    names: list[str]
    protected: int | None = None
    threshold: float | None = None
    notes: list[str] = field(default_factory=list)
    unpooled: "Grouping | None" = None  # every value on its own, where `protected` merged some
    banded: bool = False  # whether the names are the spec's own bands, and hold no cell's value
    degree: np.ndarray | None = None  # as it was counted, if the groups depend on it
    reference: int | None = None  # the group that each other is set against
    is_unpooled: bool = False  # whether this is another grouping's `unpooled`
    # (nodes, groups): each node's chance of being in each group, or NaN, if groups are estimated.
    # Then `codes` has only the nodes whose group is really known.
    chances: np.ndarray | None = None

    @property
    def key(self) -> str | list[str]:
        return self.by[0] if len(self.by) == 1 else self.by

    @property
    def reference_name(self) -> str | None:
        return None if self.reference is None else self.names[self.reference]

    @cached_property
    def likeliest(self) -> np.ndarray:
        """Each node's group or, where that is only estimated, the one with the highest chance."""
        if self.chances is None:
            return self.codes
        guessed = np.where(np.isnan(self.chances[:, 0]), NONE, self.chances.argmax(axis=1))
        return np.where(self.codes == NONE, guessed, self.codes)

    def name_of(self, node: int) -> str | None:
        return None if self.codes[node] == NONE else self.names[self.codes[node]]


@dataclass(frozen=True, eq=False)
class Stratification:
    """Each node's position in `values`, which are the combinations of some columns' values."""

    codes: np.ndarray
    values: list[list[str]]


def by_degree(degree: np.ndarray, threshold: float) -> Grouping:
    return Grouping(["degree"], (degree > threshold).astype(int), ["low", "high"], 0, threshold)


def degree_of(source: Source, spec: GroupSpec | None) -> np.ndarray:
    """Returns each node's number of links, as a grouping counts them, when it was decided.

    That of a scored link is its source's, unless the grouping goes through its target.
    """
    links = source.links
    if spec and spec.links:
        counted = [links.schema.link_type(name, "groups.links") for name in spec.links]
        links = links.keeping(np.isin(links.link_type, counted))
    if source.neighbourhoods is None:
        return links.degree
    end = int(spec is not None and spec.through[:1] == ["target"])
    return source.padded(source.neighbourhoods.degree(links, end), 0)


def grouping_of(
    source: Source, spec: GroupSpec, among: np.ndarray | None = None, *, as_audited: bool = False
) -> Grouping:
    """The groups that the spec asks for, of the scored nodes or of those flagged in `among`.

    Groups that are `as_audited` are for a new batch, in which any of them may be empty.
    """
    if "degree" in spec.by and not source.linked:
        raise InputError(
            "groups: the data has no links, so there is no degree to group by, which is the"
            " default. Name a column of groups, as in groups: [{by: sex}]."
        )
    degree = degree_of(source, spec) if "degree" in spec.by else None
    owners = owners_of(source, spec.through) if spec.through else None
    for name in spec.by if owners is None else ():
        holders = [nodes.type for nodes in source.nodes if name in nodes.table.names]
        if holders and name != "degree" and source.scored.type not in holders:
            route = "[source] or [target]" if source.links.schema.anchors else "[first, second]"
            raise InputError(
                f"groups.by: {name!r} is a column of {holders[0]}, and {source.scored.type} is"
                " scored. List the link types that lead there, as through: {route}."
            )
    degrees = np.empty(0) if degree is None else degree[: source.scored.size]
    found = group_nodes(spec, degrees, source.attributes, owners, among, as_audited=as_audited)
    unpooled = found.unpooled and replace(found.unpooled, codes=source.padded(found.unpooled.codes))
    notes = list(found.notes)
    if spec.links:
        notes.append(f"Degree counts only these links: {', '.join(spec.links)}.")
    if owners:
        route = ", then ".join(spec.through)
        notes.append(f"{' and '.join(spec.by)} is that of the {owners.nodes.type}, by {route}.")
    codes = source.padded(found.codes)
    return replace(found, codes=codes, unpooled=unpooled, degree=degree, notes=notes)


def strata_of(source: Source, names: list[str], among: np.ndarray | None = None) -> Stratification:
    """Each scored node's combination of these columns' values. A blank is a value too."""
    key = "criteria.given"
    table = source.attributes.spelled_like(names)
    advice = "Give a column of bands, with few values."
    parts = []
    for name in names:
        column = table.column(name, key)
        found = column.categories(blank=blanks_of(column), limit=MAX_STRATA, advice=advice)
        codes = np.where(found.codes == NONE, len(found.names), found.codes)
        parts.append(Categories(codes, [*found.names, BLANK], []))
    codes, values = _intersect(parts, f"{key}: {' and '.join(names)}", MAX_STRATA, among)
    return Stratification(source.padded(codes), values)


def group_nodes(
    spec: GroupSpec,
    degree: np.ndarray,
    attributes: Table,
    owners: Owners | None = None,
    among: np.ndarray | None = None,
    *,
    as_audited: bool = False,
) -> Grouping:
    """The groups of a table's rows. A column is looked for first among any owners'."""
    threshold = None
    notes = []
    parts = []
    for name in spec.by:
        if name == "degree" and not spec.bands_of(name):
            threshold, remarks = (
                (spec.threshold, [])
                if as_audited and spec.threshold is not None
                else _threshold(spec, degree if among is None else degree[among])
            )
            parts.append(Categories(by_degree(degree, threshold).codes, ["low", "high"], remarks))
        elif name == "degree":
            parts.append(_bands(degree.astype(float), spec.bands_of(name)))
        elif owners and (name in owners.nodes.table.names or name not in attributes.names):
            column = owners.nodes.table.column(name, "groups.by")
            parts.append(owners.carried(_attribute(column, spec)))
        else:
            parts.append(_attribute(attributes.column(name, "groups.by"), spec))
        notes += parts[-1].notes
    if "degree" in spec.by and "degree" in attributes.names:
        notes.append("Degree was counted from the edges, not read from the column of that name.")
    codes, combinations = _intersect(
        parts, f"groups.by: {' and '.join(spec.by)}", MAX_GROUPS, among
    )
    names = [" & ".join(values) for values in combinations]
    if as_audited:
        return _of_batch(spec, codes, combinations, threshold)
    present = set(map(same_value, names))
    names += [name for name in spec.audited if same_value(name) not in present]
    if len(names) < 2:
        raise InputError(f"groups.by: {' and '.join(spec.by)} has fewer than two known values.")
    banded = all(spec.bands_of(name) for name in spec.by)
    if not spec.protected:
        protected = 0 if spec.by == ["degree"] else None
        reference = next(iter(_named(spec.reference, parts, names, "groups.reference")), None)
        grouping = Grouping(spec.by, codes, names, protected, threshold, notes, banded=banded)
        return replace(grouping, reference=reference)
    chosen = _named(spec.protected, parts, names, "groups.protected")
    others = [name for code, name in enumerate(names) if code not in chosen]
    if not others:
        raise InputError("groups.protected lists every value, which leaves nobody to compare with.")
    pair = [" or ".join(names[c] for c in chosen), others[0] if len(others) == 1 else "all others"]
    unpooled = (
        Grouping(spec.by, codes, names, banded=banded, is_unpooled=True) if len(names) > 2 else None
    )
    if unpooled and len(others) > 1:
        opening = f"For {' and '.join(spec.by)}, “all others” pools "
        notes.append(Note(opening, others[:12], ", …." if len(others) > 12 else "."))
    codes = np.where(codes == NONE, NONE, ~np.isin(codes, chosen))
    return Grouping(spec.by, codes, pair, 0, threshold, notes, unpooled, banded)


def _of_batch(
    spec: GroupSpec, codes: np.ndarray, combinations: list[list[str]], threshold: float | None
) -> Grouping:
    if not spec.protected:
        return Grouping(spec.by, codes, list(map(" & ".join, combinations)), None, threshold)
    wanted = [spec.protected] if len(spec.by) > 1 else [[value] for value in spec.protected]
    protected = [list(map(same_value, values)) for values in wanted]
    others = [list(map(same_value, values)) not in protected for values in combinations]
    names = [" or ".join(map(" & ".join, wanted)), "all others"]
    return Grouping(spec.by, np.array([*others, NONE])[codes], names, 0, threshold)


def _named(wanted: list[str], parts: list[Categories], names: list[str], key: str) -> list[int]:
    """The groups that a key names. In an intersection it has one value for each column."""
    if len(parts) > 1 and " & ".join(wanted) in names:
        return [names.index(" & ".join(wanted))]
    if wanted and len(parts) > 1:
        values = zip(wanted, parts, strict=True)
        wanted = [" & ".join(part.names[find(value, part.names, key)] for value, part in values)]
    return sorted({find(value, names, key) for value in wanted})


def _threshold(spec: GroupSpec, degree: np.ndarray) -> tuple[float, list[str]]:
    if degree.min() == degree.max():
        raise InputError(
            f"Every node has degree {degree[0]}, so no degree split exists. "
            "Group by an attribute instead."
        )
    if spec.threshold is not None:
        if not degree.min() <= spec.threshold < degree.max():
            raise InputError(
                f"groups.threshold: {spec.threshold:g} leaves a group empty, as degrees run from "
                f"{degree.min()} to {degree.max()}."
            )
        return spec.threshold, []
    threshold = float(np.quantile(degree, spec.quantile or 0.5, method="lower"))
    if threshold < degree.max():
        return threshold, []
    lower = float(degree[degree < threshold].max())
    return lower, [f"No degree is above {threshold:g}, so the threshold was lowered to {lower:g}."]


def _attribute(column: Column, spec: GroupSpec) -> Categories:
    if cuts := spec.bands_of(column.name):
        return _bands(banded_numbers(column, spec), cuts)
    advice = "For a numeric column, give bands, such as bands: [25, 60]."
    blank = [*spec.unknown, *blanks_of(column)]
    found = column.categories(blank=blank, limit=MAX_GROUPS, advice=advice)
    meaning = " was read as a group. If it means unknown, list it under groups.unknown."
    notes: list[str] = [
        Note(f"In {column.name}, ", [name], meaning)
        for name in found.names
        if identity(name) in (*MISSING, "unknown")
    ]
    if column.looks_numeric() and len(found.names) > MANY_NUMBERS:
        notes.append(f"Each of the {len(found.names)} values of {column.name} is a group. {advice}")
    return replace(found, notes=found.notes + notes)


def banded_numbers(column: Column, spec: GroupSpec) -> np.ndarray:
    """Returns the numbers that are put in bands, with NaN for those that mean unknown."""
    codes, values = column.distinct
    unknown = values.map(identity).isin([identity(v) for v in spec.unknown]).to_numpy()[codes]
    known = Column(column.file, column.name, column.cells.mask(unknown), column.decimal)
    return known.decimals("Bands need numbers.")


def blanks_of(column: Column) -> tuple[str, ...]:
    """Among numbers, NA can only mean missing; among words it may be a region."""
    return MISSING if column.looks_numeric() else BLANKS


def _bands(numbers: np.ndarray, cuts: list[float]) -> Categories:
    between = [f"{low:g} to under {high:g}" for low, high in itertools.pairwise(cuts)]
    names = [f"under {cuts[0]:g}", *between, f"{cuts[-1]:g} and over"]
    return Categories(np.where(np.isnan(numbers), NONE, np.digitize(numbers, cuts)), names, [])


def _intersect(
    parts: list[Categories], what: str, limit: int, among: np.ndarray | None
) -> tuple[np.ndarray, list[list[str]]]:
    """The combinations that occur. A node unknown in any part is unknown in the whole."""
    stacked = np.stack([part.codes for part in parts])
    known = (stacked != NONE).all(axis=0) & (True if among is None else among)
    shape = [max(len(part.names), 1) for part in parts]
    present, inverse = np.unique(
        np.ravel_multi_index(tuple(stacked[:, known]), shape), return_inverse=True
    )
    if len(present) > limit:
        raise InputError(f"{what} makes {len(present):,} groups, and the limit is {limit:,}.")
    codes = np.full(len(known), NONE)
    codes[known] = inverse
    names = [
        [part.names[code] for part, code in zip(parts, combination, strict=True)]
        for combination in zip(*np.unravel_index(present, shape), strict=True)
    ]
    return codes, names
