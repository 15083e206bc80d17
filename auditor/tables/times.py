"""A column of dates or numbers, as moments that can be put in order."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.tables.column import MISSING, Column

TIME_NAME = r"(?i)time|date|(^|[_ ])(at|on|day|when|ts|step)$"
WRITTEN_DATE = r"\d{4}[-/.]\d\d?([-/.]\d\d?)?([ T].*)?|\d\d?[-/.]\d\d?[-/.]\d{4}([ T].*)?"
LOCAL_DATE = r"^(\d\d?)([-/.])(\d\d?)[-/.](\d{4})"
EPOCH = (1e8, 1e11)  # seconds since 1970: the years from 1973 on
PACKED_DAYS = (19000101, 22001231)
LOOKED_AT = 200  # rows, to tell whether a column holds dates
ADVICE = "Write dates as 2026-01-31 or 2026-01-31 14:05, or give numbers."


@dataclass(frozen=True, eq=False)
class Times:
    """Seconds since 1970 where they `are_dates`, and else the column's own numbers."""

    values: np.ndarray
    are_dates: bool
    place: str


def read_times(column: Column) -> Times:
    """Returns every row's time. One with no zone is taken as UTC."""
    is_stored = pd.api.types.is_datetime64_any_dtype(column.cells)
    if not is_stored and column.looks_numeric():
        return _of_numbers(column)
    dates = pd.to_datetime(column.cells, utc=True) if is_stored else _of_texts(column)
    column.refuse(dates.isna().to_numpy(), f"is not a time, which every row needs. {ADVICE}")
    return Times(_seconds(dates), True, column.place)


def _seconds(dates: pd.Series) -> np.ndarray:
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def _of_numbers(column: Column) -> Times:
    """Times since 1970 may be in seconds or finer, and 20260131 is a day."""
    values = column.numbers(ADVICE)
    column.refuse(np.isnan(values), f"is not a time, which every row needs. {ADVICE}")
    usual = np.median(values) if len(values) else 0
    if PACKED_DAYS[0] <= usual <= PACKED_DAYS[1]:
        days = pd.to_datetime(pd.Series(column.text), format="%Y%m%d", errors="coerce", utc=True)
        if days.notna().all():
            return Times(_seconds(days), True, column.place)
    for unit in (1, 1e3, 1e6, 1e9):
        if EPOCH[0] <= usual / unit < EPOCH[1]:
            return Times(values / unit, True, column.place)
    return Times(values, False, column.place)


def _of_texts(column: Column) -> pd.Series:
    """A day and a month may come in either order, if only one order fits every row."""
    codes, texts = column.distinct
    texts = texts.str.replace(r" ?(UTC|GMT)$", "Z", regex=True)
    readings = [texts.str.replace(LOCAL_DATE, r"\4-\3-\1", regex=True)]
    if texts.str.match(r"\d\d?[-/]\d\d?[-/]\d{4}").any():  # with dots, the day comes first
        readings.append(texts.str.replace(LOCAL_DATE, r"\4-\1-\3", regex=True))
    first, *others = sorted(
        (pd.to_datetime(each, format="ISO8601", errors="coerce", utc=True) for each in readings),
        key=lambda dates: dates.isna().sum(),
    )
    if others and others[0].notna().all():
        differ = (first != others[0]).to_numpy()[codes]
        column.refuse(differ, f"could have its day or its month first. {ADVICE}")
    return first.iloc[codes]


def looks_dated(column: Column) -> bool:
    """Returns whether it holds dates, or numbers under a name such as `timestamp`."""
    if pd.api.types.is_datetime64_any_dtype(column.cells):
        return True
    if column.holds_lists:
        return False
    first = Column(column.file, column.name, column.cells.iloc[:LOOKED_AT], column.decimal)
    texts = first.distinct[1]
    texts = texts[~texts.str.casefold().isin(MISSING)]
    if len(texts) and texts.str.fullmatch(WRITTEN_DATE).all():
        return True
    return len(texts) > 2 and first.looks_numeric() and bool(re.search(TIME_NAME, column.name))


def check_comparable(columns: list[Times]) -> None:
    """Refuses dates beside plain numbers."""
    kinds = {each.are_dates: each.place for each in columns if len(each.values)}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]} holds dates, and {kinds[False]} holds plain numbers. Write every time"
            " in the same way."
        )
