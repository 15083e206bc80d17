"""A commented first spec for a folder of tables, with its keys guessed from names and values."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.population.split import SPELLINGS
from auditor.scaffold.draft import (
    ATTRIBUTE_NAME,
    BIRTH_NAME,
    CLOSING,
    LABEL_NAME,
    OPENING,
    has_few_values,
    is_free_text,
    listed_values,
    our_words,
    quoted,
    relative,
)
from auditor.tables import parquet, workbook
from auditor.tables.column import Column
from auditor.tables.ids import lookup
from auditor.tables.table import read_table
from auditor.tables.times import looks_dated

SUFFIXES = (".csv", ".tsv", ".gz", *parquet.SUFFIXES, *workbook.SUFFIXES)
KEY_NAME = r"(?i)(.*[_ .])?(id|key|no|number|code)|.*[a-z](?-i:Id|ID)"


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table, under the name that its nodes or links would have."""

    name: str
    file: Path
    columns: list[Column]

    @property
    def time(self) -> Column | None:
        """Its first column that looks like the time of each row, and not of a birth."""
        dated = filter(looks_dated, self.columns)
        return next((each for each in dated if not re.search(BIRTH_NAME, each.name)), None)

    @property
    def key(self) -> Column | None:
        """A column without repeats or blanks that is named for the table, or else the first."""
        unique = [
            column
            for column in self.columns
            if len(column.distinct[1]) == len(column.cells) and (column.distinct[1] != "").all()
        ]
        named = [each for each in unique if _stem(each.name) in ("", self.name)]
        return next(iter(named or [each for each in unique if each is self.columns[0]]), None)


@dataclass(frozen=True, eq=False)
class Link:
    """`ends` holds each end's node table, and its column in `sheet`."""

    name: str
    sheet: Sheet
    ends: list[tuple[Sheet, Column]]


def draft_typed(folder: Path, tables: Path) -> str:
    """The spec's text, to be kept in `folder`."""
    sheets = _sheets(tables)
    keys = _keys(sheets)
    references = {sheet: _references(sheet, keys) for sheet in sheets}
    referred = {target for found in references.values() for target, _ in found}
    label = _label(sheets, keys, references)
    scored = label[0] if label else None
    scores_links = bool(scored and scored not in referred and _joins_peers(references[scored]))
    nodes = [
        sheet
        for sheet in keys
        if sheet in referred
        or len(references[sheet]) == 1
        or (sheet is scored and not scores_links)
    ]
    links = _links(references, nodes, keys)
    if not links:
        raise InputError(
            f"No column in {tables} holds the ids of another table, so no link was found. For one"
            " node table and one edge table, give --nodes and --edges."
        )
    scored = scored or nodes[0]
    used = {*nodes, *(link.sheet for link in links)}
    taken = [*keys.values(), *(column for found in references.values() for _, column in found)]
    lines = [
        *OPENING,
        *our_words(scored.name.removesuffix("s"), label[1] if label else None),
        "data:",
        "  nodes:  # every id is a guess",
        *(_node_line(sheet, keys[sheet], taken, folder, sheet is scored) for sheet in nodes),
        "  edges:  # every link is a guess, from columns that hold another table's ids",
        *(_link_line(link, folder, _link_keys(link, scored, nodes, keys, taken)) for link in links),
        *(f"  # {sheet.file.name} was linked to nothing" for sheet in sheets if sheet not in used),
        f"  scored: {quoted(scored.name)}  # a guess",
        f"  label: {quoted(label[1].name)}  # a guess; its values: {listed_values(label[1])}"
        if label
        else "  label:  # the scored type's column of true outcomes",
        "  # favourable:  the label value that people want; it decides who is worse off",
        *(f"  split: {quoted(each.name)}  # a guess" for each in _splits(scored)),
        "  # keep_links: []  # the link types that no remedy may remove",
        "groups:  # mitigation targets the first",
        *_group_lines(scored, nodes, links),
        "model:  # as it stands, this trains a baseline",
        "  architecture: rgcn",
        *CLOSING,
    ]
    return "\n".join(lines) + "\n"


def _sheets(tables: Path) -> list[Sheet]:
    if not tables.is_dir():
        raise InputError(f"--tables: there is no folder {tables}.")
    files = sorted(file for file in tables.iterdir() if file.suffix.lower() in SUFFIXES)
    if len(files) < 2:
        raise InputError(f"--tables: {tables} needs two tables or more, and has {len(files)}.")
    sheets: dict[str, Sheet] = {}
    for file in files:
        table = read_table(file).with_header()
        columns = [table.column(name, "--tables") for name in table.names]
        name = _singular(re.sub(r"\W+", "_", file.name.partition(".")[0]).casefold())
        if name in sheets:
            raise InputError(f"--tables: keep one of {sheets[name].file.name} and {file.name}.")
        sheets[name] = Sheet(name, file, [each for each in columns if not each.holds_lists])
    return list(sheets.values())


def _singular(word: str) -> str:
    return re.sub(r"(?<=\w[^sui])s$", "", re.sub("ies$", "y", re.sub("sses$", "ss", word)))


def _stem(name: str) -> str:
    """`customer` for `customer_id` or `customerId`, and nothing for `id`."""
    return _singular(re.sub(r"(?i)[_ .]?id$|[_ .](key|no|number|code)$", "", name).casefold())


def _keys(sheets: list[Sheet]) -> dict[Sheet, Column]:
    """A first column that is named for another table is a reference, however unique."""
    names = {sheet.name for sheet in sheets}
    keys = {sheet: sheet.key for sheet in sheets}
    return {
        sheet: key
        for sheet, key in keys.items()
        if key is not None and _stem(key.name) not in names - {sheet.name}
    }


def _references(sheet: Sheet, keys: dict[Sheet, Column]) -> list[tuple[Sheet, Column]]:
    """The columns whose values are all ids of some table, each with that table.

    Small numbers match many tables by chance, so those must also be named for it.
    """
    found = []
    for column in sheet.columns:
        values = column.distinct[1][column.distinct[1] != ""]
        if column is keys.get(sheet) or values.empty:
            continue
        holders = [
            other
            for other, key in keys.items()
            if (lookup(values[:2000], pd.Index(key.distinct[1])) != NONE).all()
        ]
        named = [
            other
            for other in holders
            if other.name in _stem(column.name).split("_")
            or _stem(column.name) == other.name
            or column.name.casefold() == keys[other].name.casefold()
        ]
        telling = not column.looks_numeric() or re.fullmatch(KEY_NAME, column.name)
        if named or (telling and len(holders) == 1):
            found.append(((named or holders)[0], column))
    return found


def _links(
    references: dict[Sheet, list[tuple[Sheet, Column]]],
    nodes: list[Sheet],
    keys: dict[Sheet, Column],
) -> list[Link]:
    """A link for each reference in a node table, and for each other table that has two."""
    links = []
    for sheet, found in references.items():
        if sheet in nodes:
            for target, column in found:
                name = f"{_stem(column.name) or target.name}_of_{sheet.name}"
                links.append(Link(name, sheet, [(target, column), (sheet, keys[sheet])]))
        elif len(found) >= 2:
            links.append(Link(sheet.name, sheet, found[:2]))
    return links


def _joins_peers(references: list[tuple[Sheet, Column]]) -> bool:
    """Returns whether a table's rows join two rows of one other table, as payments do."""
    return len(references) == 2 and references[0][0] is references[1][0]


def _label(
    sheets: list[Sheet],
    keys: dict[Sheet, Column],
    references: dict[Sheet, list[tuple[Sheet, Column]]],
) -> tuple[Sheet, Column] | None:
    holders = [each for each in sheets if each in keys or _joins_peers(references[each])]
    few = [(sheet, each) for sheet in holders for each in sheet.columns if has_few_values(each)]
    named = (
        each for name in (LABEL_NAME, "(?i)status") for each in few if re.search(name, each[1].name)
    )
    return next(named, None)


def _splits(sheet: Sheet) -> list[Column]:
    few = filter(has_few_values, sheet.columns)
    return [each for each in few if set(each.distinct[1].str.casefold()) <= set(SPELLINGS)][:1]


def _node_line(
    sheet: Sheet, key: Column, taken: list[Column], folder: Path, is_scored: bool
) -> str:
    time = sheet.time if is_scored else None
    taken = [*taken, time] if time else taken
    text = [quoted(each.name) for each in sheet.columns if each not in taken and is_free_text(each)]
    excluded = f", exclude: [{', '.join(text)}]" if text else ""
    dated = f", time: {quoted(time.name)}" if time else ""
    keys = f"file: {relative(sheet.file, folder)}, id: {quoted(key.name)}{dated}{excluded}"
    return f"    {quoted(sheet.name)}: {{{keys}}}  # {len(key.cells):,} rows"


def _link_keys(
    link: Link, scored: Sheet, nodes: list[Sheet], keys: dict[Sheet, Column], taken: list[Column]
) -> str:
    """Returns its time, if the cases have one too, and its id and features if it is scored."""
    sheet = link.sheet
    is_dated = scored.time and sheet.time and (sheet is not scored or sheet not in nodes)
    found = f", time: {quoted(sheet.time.name)}" if is_dated and sheet.time else ""
    if sheet is not scored or sheet in nodes:
        return found
    numbers = [
        quoted(each.name)
        for each in sheet.columns
        if each not in taken and each is not sheet.time and each.looks_numeric()
        if not re.search(LABEL_NAME, each.name)
    ]
    own = f", id: {quoted(keys[sheet].name)}" if sheet in keys else ""
    return f"{found}{own}, features: [{', '.join(numbers)}]"


def _link_line(link: Link, folder: Path, more: str) -> str:
    source, target = (quoted(f"{sheet.name}.{column.name}") for sheet, column in link.ends)
    keys = f"file: {relative(link.sheet.file, folder)}, source: {source}, target: {target}{more}"
    return f"    {quoted(link.name)}: {{{keys}}}"


def _group_lines(scored: Sheet, nodes: list[Sheet], links: list[Link]) -> list[str]:
    """A grouping for each likely attribute, by a shortest route to its table, then degree."""
    routes: dict[Sheet, list[str]] = {scored: []}
    if scored not in nodes:
        routes[next(link.ends[0][0] for link in links if link.sheet is scored)] = ["source"]
    for _ in nodes:
        for start, route in list(routes.items()):
            for link in links:
                ends = [sheet for sheet, _ in link.ends]
                if start in ends:
                    routes.setdefault(ends[1 - ends.index(start)], [*route, quoted(link.name)])
    lines: dict[str, str] = {}
    for sheet, route in routes.items():
        through = f", through: [{', '.join(route)}]" if route else ""
        for column in filter(has_few_values, sheet.columns):
            if re.search(ATTRIBUTE_NAME, column.name):
                line = f"  - {{by: {quoted(column.name)}{through}}}"
                lines.setdefault(column.name, f"{line}  # a guess; {listed_values(column)}")
    found = list(lines.values())[:4]
    # A link in the scored table's own rows gives every one of them the same degree.
    if scored not in nodes or any(e.sheet is not scored and scored in dict(e.ends) for e in links):
        found.append("  - by: degree")
    return found or ["  - by:  # a column; for another type's, list the links to it under through"]
