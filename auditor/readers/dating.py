"""When each case was decided, and dates that a spec says nothing of."""

import contextlib
from dataclasses import replace

import numpy as np

from auditor.errors import InputError
from auditor.graph.link_table import LinkTable
from auditor.graph.source import Source
from auditor.spec.data import DataSpec
from auditor.tables.table import Table
from auditor.tables.times import DATES, Times, check_comparable, looks_dated, read_times


def dated(
    source: Source, decided: Times, of_nodes: dict[str, Times], of_links: list[Times]
) -> Source:
    """Returns the source with its cases' times. A link exists only once both its ends do."""
    check_comparable([decided, *of_nodes.values(), *of_links])
    links = source.links
    if not of_nodes and not of_links:
        raise InputError(f"{decided.place} dates the cases, so data.time must date the links.")
    since = np.full(links.size, -np.inf)
    for nodes in source.nodes:
        if nodes.type in of_nodes:
            since[nodes.start : nodes.start + nodes.size] = of_nodes[nodes.type].values
    times = since[links.edges].max(axis=0, initial=-np.inf)
    notes = list(source.notes)
    if links.times is not None:
        if count := (np.isfinite(links.times) & (links.times < times)).sum():
            notes.append(
                f"Links that are dated before one of their ends, and count from then: {count:,}."
            )
        times = np.maximum(times, links.times)
    if _has_hours(decided) and not all(map(_has_hours, of_links)):
        notes.append("Some links have only a day, so a case sees all that are of its own day.")
    if (own := times[~links.anchors]).size and own.min() > decided.values.max():
        raise InputError(f"Every link is later than every case in {decided.place}. Check its unit.")
    return replace(source, links=replace(links, times=times), decided=decided.values, notes=notes)


def _has_hours(times: Times) -> bool:
    return times.kind == DATES and bool((times.values % 86_400).any())


def with_table_times(source: Source, spec: DataSpec, listed: list[LinkTable]) -> Source:
    """Returns the source with the times that the spec names, and any that it overlooks."""
    if spec.recommend:
        return source
    source = replace(source, undeclared_times=_undeclared(source, spec, listed))
    if not (name := spec.decision_time):
        return source
    of_nodes = {
        nodes.type: read_times(nodes.table.column(own, f"data.nodes.{nodes.type}.time"))
        for nodes in source.nodes
        if (own := spec.node_types[nodes.type].time)
    }
    decided = of_nodes.get(source.scored.type)
    if spec.decided_at or decided is None:
        decided = read_times(source.attributes.column(name, "data.decided_at"))
    return dated(source, decided, of_nodes, [each.times for each in listed if each.times])


def dated_columns(table: Table) -> list[str]:
    """Returns the names of the columns that look like times."""
    return [name for name in table.names if looks_dated(table.column(name, "data"))]


def _undeclared(source: Source, spec: DataSpec, listed: list[LinkTable]) -> tuple[str, ...]:
    """Returns a column of undated links, and one of the cases, by which a link may be later.

    A link in a node's own row is dated by that node. One in a case's row leads to no other case,
    unless cases share its far end.
    """
    cases = source.attributes
    dated_files = [each.table.file for each in source.nodes if spec.node_types[each.type].time]
    for own in listed[: -2 if spec.scored_link else None]:
        is_shared = any(len(np.unique(ends)) < len(ends) for ends in own.ends)
        is_private = own.table.file == cases.file and not is_shared and not spec.scored_link
        if own.times or is_private or (source.links.schema.typed and own.table.file in dated_files):
            continue
        for of_link in dated_columns(own.table):
            for of_case in dated_columns(cases):
                if _may_be_later(own.table, of_link, cases, of_case):
                    return of_link, of_case
    return ()


def _may_be_later(links: Table, of_link: str, cases: Table, of_case: str) -> bool:
    with contextlib.suppress(InputError):
        first, second = read_times(links.column(of_link, "")), read_times(cases.column(of_case, ""))
        return first.kind != second.kind or first.values.max() > second.values.min()
    return True
