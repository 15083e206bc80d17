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
PACKED = "%Y%m%d%H%M%S"  # or its start, down to the day
DATES, MONTHS, NUMBERS = "dates", "months", "plain numbers"
LOOKED_AT = 200  # rows, to tell whether a column holds dates
ADVICE = "Write dates as 2026-01-31 or 2026-01-31 14:05, or give numbers."


@dataclass(frozen=True, eq=False)
class Times:
    """Seconds since 1970, unless their `kind` is plain numbers."""

    values: np.ndarray
    kind: str
    place: str


def read_times(column: Column) -> Times:
    """Returns every row's time. One with no zone is taken as UTC."""
    is_stored = pd.api.types.is_datetime64_any_dtype(column.cells)
    if not is_stored and column.looks_numeric():
        return _of_numbers(column)
    dates = pd.to_datetime(column.cells, utc=True) if is_stored else _of_texts(column)
    column.refuse(dates.isna().to_numpy(), f"is not a time, which every row needs. {ADVICE}")
    is_monthly = not is_stored and column.distinct[1].str.fullmatch(r"\d{4}[-/.]\d\d?").all()
    return Times(_seconds(dates), MONTHS if is_monthly else DATES, column.place)


def _seconds(dates: pd.Series) -> np.ndarray:
    return dates.dt.tz_localize(None).to_numpy().astype("datetime64[us]").astype(np.int64) / 1e6


def _of_numbers(column: Column) -> Times:
    """Times since 1970 may be in seconds or finer, and 20260131 is a day."""
    values = column.numbers(ADVICE)
    column.refuse(np.isnan(values), f"is not a time, which every row needs. {ADVICE}")
    usual = np.median(values) if len(values) else 0
    digits = str(int(usual))
    if len(digits) in (8, 10, 12, 14) and digits[:2] in ("19", "20"):
        form = PACKED[: len(digits) - 2]
        dates = pd.to_datetime(pd.Series(column.text), format=form, errors="coerce", utc=True)
        if dates.notna().all():
            return Times(_seconds(dates), DATES, column.place)
        if len(digits) in (8, 14):  # which are no times since 1970
            column.refuse(dates.isna().to_numpy() & (dates.notna().mean() > 0.5), "is no date.")
    for unit in (1, 1e3, 1e6, 1e9):
        if EPOCH[0] <= usual / unit < EPOCH[1]:
            return Times(values / unit, DATES, column.place)
    return Times(values, NUMBERS, column.place)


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
    if others and first.isna().any() and (first.notna() | others[0].notna()).all():
        column.refuse(first.isna().to_numpy()[codes], "has its day and month the other way round.")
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
    """Refuses dates beside months or plain numbers."""
    kinds = {each.kind: each.place for each in columns if len(each.values)}
    if len(kinds) > 1:
        told = ", and ".join(f"{place} holds {kind}" for kind, place in kinds.items())
        raise InputError(f"{told}. Write every time in the same way.")
