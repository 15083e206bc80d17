"""The rows that `data.where` picks."""

import numpy as np

from auditor.errors import InputError
from auditor.graph.column import Categories, find, identity
from auditor.graph.graph import NONE
from auditor.graph.periods import read_periods
from auditor.graph.source import Source
from auditor.spec.data import DataSpec


def picked_rows(source: Source, spec: DataSpec) -> np.ndarray | None:
    """Flags the scored nodes that have a listed value in every column named. None for all."""
    if not spec.where:
        return None
    picked = np.ones(source.scored.size, dtype=bool)
    for name, values in spec.where.items():
        picked &= _having(source, name, values, is_period=name == spec.period)
    if not picked.any():
        raise InputError("data.where: no row has a listed value in every one of those columns.")
    return picked


def _having(source: Source, name: str, values: list[str], *, is_period: bool) -> np.ndarray:
    """A period is named as the report names it, so a month picks all of its dates."""
    column = source.attributes.spelled_like([name]).column(name, "data.where")
    codes, texts = column.distinct
    names = list(texts)
    if is_period and not set(map(identity, values)) <= set(map(identity, names)):
        periods = read_periods(column)
        codes, names = periods.codes, periods.names
    wanted = {identity(names[find(value, names, f"data.where.{name}")]) for value in values}
    return np.isin(codes, [at for at, each in enumerate(names) if identity(each) in wanted])


def narrowed(found: Categories, picked: np.ndarray | None) -> Categories:
    """The categories of the picked rows alone, in the same order."""
    if picked is None:
        return found
    present = np.unique(found.codes[picked & (found.codes != NONE)])
    codes = np.where(picked & (found.codes != NONE), np.searchsorted(present, found.codes), NONE)
    return Categories(codes, [found.names[at] for at in present], found.notes)
