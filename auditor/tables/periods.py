"""A column of dates or period names, as periods in date order."""

import re

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.notes import Note
from auditor.tables.column import MISSING, Categories, Column

MAX_PERIODS = 240
DAY_COUNT = r"[3-5]\d{4}(\.\d+)?"
TIME_OF_DAY = r"(?:[ T]|(?<=\d{4}):)\d{1,2}:\d\d.*$"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Each is tried on the text with its separators turned into spaces.
YEAR_FIRST = ("%Y %m %d", "%Y %m", "%Y %b", "%Y %B")
DAY_FIRST = ("%d %m %Y", "%d %m %y", "%d %b %Y", "%d %B %Y", "%d %b %y", "%d%b%Y", "%d%b%y")
UNDOTTED = ("%m %d %Y", "%m %d %y", "%y %m %d")
OTHERS = ("%m %Y", "%b %Y", "%B %Y", "%b %y", "%b %d %Y", "%B %d %Y", "%b%Y", "%b%y")
EPOCH = r"[12]\d{9}(\d{3}){0,3}(\.\d+)?"  # seconds, or a thousandth of them, or less, since 1970
# Where a name such as `Q3 FY25`, `3Q25` or `2025 H1` has its year.
YEAR = (
    r"(?<!\d)(?:19|20)\d\d(?!\d)|(?<=[fc]y)\W?\d\d(?!\d)"
    r"|(?<=\d[qh])\d\d$|(?<=[qh]\d\W)\W?\d\d$|^\d\d(?=\W?[qh]\d$)"
)


def read_periods(column: Column) -> Categories:
    """Dates are grouped by month. Other names are kept, if their order in time is certain."""
    if pd.api.types.is_datetime64_any_dtype(column.cells):
        return _by_month(
            column, (12 * column.cells.dt.year + column.cells.dt.month - 1).to_numpy(float)
        )
    codes, texts = column.distinct
    column.refuse(
        texts.str.fullmatch(DAY_COUNT).to_numpy()[codes],
        "looks like a spreadsheet's count of days. Format the column as dates, and save it again.",
    )
    if (epochs := texts.str.fullmatch(EPOCH)).any() and (epochs | (texts == "")).all():
        dates = pd.to_datetime(pd.to_numeric(texts.str[:10], errors="coerce"), unit="s")
        return _by_month(column, (12 * dates.dt.year + dates.dt.month - 1).to_numpy(float)[codes])
    days, texts = pd.factorize(texts.str.replace(TIME_OF_DAY, "", regex=True))
    texts = pd.Series(texts)
    months = _months(column, texts.mask(texts.str.casefold().isin(MISSING)), days[codes])
    if months is not None:
        return _by_month(column, months[days[codes]])
    advice = "Give dates, such as 2026-01-31, or fewer periods."
    found = column.categories(blank=MISSING, limit=MAX_PERIODS, advice=advice)
    places = [_place_of(name) for name in found.names]
    if len(places) > 1 and not _in_certain_order(places):
        raise InputError(
            f"data.period: the order of {found.names[0]!r} and {found.names[-1]!r}, in"
            f" {column.name!r}, is not certain. Write dates as 2026-01-31, or use data.recode to"
            " give names such as 2026-01 or 2026 Q1."
        )
    order = sorted(range(len(places)), key=lambda at: places[at][1])
    names = [found.names[at] for at in order]
    notes = found.notes
    if not all(re.fullmatch(r"[\d.]+", name) for name in names):
        notes = [
            *notes,
            Note("The periods were ordered by name, from ", names[:1], " to ", names[-1:], "."),
        ]
    return Categories(np.append(np.argsort(order), NONE)[found.codes], names, notes)


def _months(column: Column, texts: pd.Series, codes: np.ndarray) -> np.ndarray | None:
    """Months since year 0 for each text, or None if they are not dates."""
    filled = texts.notna().to_numpy()
    spaced = texts.str.replace(r"^((?:19|20)\d\d)([01]\d)([0-3]\d)?$", r"\1 \2 \3", regex=True)
    spaced = spaced.str.replace(r"[-/., ]+", " ", regex=True).str.strip()
    dotted = texts.str.contains(".", regex=False).any()  # then the day always comes first
    readings = []
    most = np.zeros(len(texts), dtype=bool)
    for form in (*YEAR_FIRST, *DAY_FIRST, *(() if dotted else UNDOTTED), *OTHERS):
        dates = pd.to_datetime(spaced, format=form, errors="coerce")
        months = (12 * dates.dt.year + dates.dt.month - 1).to_numpy(float)
        read = months > 12 * 1800
        most = max(most, read, key=np.sum)
        if filled.any() and (read == filled).all():
            readings.append(months)
    if not readings:
        if most.sum() > filled.sum() / 2:
            column.refuse((filled & ~most)[codes], "is not a date written like the others.")
        return None
    # Days that are read as years spread over more months than any log may have.
    readings = [each for each in readings if np.ptp(each[filled]) < MAX_PERIODS] or readings
    for other in readings[1:]:
        column.refuse(
            ((other != readings[0]) & filled)[codes],
            "could have its day or its month first, or its year. Write the dates as 2026-01-31.",
        )
    return readings[0]


def _by_month(column: Column, months: np.ndarray) -> Categories:
    codes, present = pd.factorize(months, sort=True)
    if len(present) > MAX_PERIODS:
        raise InputError(
            f"data.period: {column.name!r} spans {len(present):,} months, and the limit is"
            f" {MAX_PERIODS}. Give a column of years or quarters."
        )
    return Categories(codes, [f"{int(at) // 12}-{int(at) % 12 + 1:02d}" for at in present], [])


def is_dated(name: str) -> bool:
    """Returns whether a period's name says which year it is in."""
    return bool(re.search(YEAR, name.casefold()))


def place_in_time(name: str) -> tuple[float, ...]:
    """Returns a period's year and number, which put names of one form in order."""
    return _place_of(name)[1]


def _in_certain_order(places: list[tuple[str, tuple[float, ...]]]) -> bool:
    """Months with no year must follow on, as December and January could be either way round."""
    form, *others = {form for form, _ in places}
    months = [place[1] for _, place in places] if form == str([None, "month"]) else [0]
    return bool(form) and not others and max(months) - min(months) < len(places)


def _place_of(name: str) -> tuple[str, tuple[float, ...]]:
    """How a name is written, or nothing if that leaves its order open, and its year and number.

    `Q4 2025` comes before `Q1 2026`, `March` before `April`, and `week 9` before `week 10`.
    """
    text = name.casefold()
    year = re.search(YEAR, text)
    rest = text[: year.start()] + text[year.end() :] if year else text
    numbers = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", rest)]
    words = re.findall(r"[^\W\d_]+", rest)
    if len(words) == 1 and words[0][:3] in MONTHS:
        numbers.append(MONTHS.index(words[0][:3]))
        words = ["month"]
    place = (int(re.sub(r"\D", "", year[0])) if year else 0, *numbers)
    certain = len(numbers) == 1 or (year and not numbers)
    return (str([year and len(year[0]), *words]) if certain else ""), place
