"""One column of a user's table, read as text, categories or numbers.

A cell that was stored as a number or a truth value stays one. Only text is ever parsed.
"""

import contextlib
import datetime
import numbers
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
from pyarrow import compute

from auditor.codes import NONE
from auditor.errors import InputError, suggestion
from auditor.notes import Note

LARGEST = 1e37  # leaves room below the limit of single precision
BLANKS = ("n/a", "#n/a", "null", "nan", "\\n")  # missing even among words, where NA may be a region
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", "–", "—", ".", "\\n")
DASHES = ("-", "--", "–", "—", "−")
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?"
SPACES = "[ '’\u00a0\u202f]"
SPACED_THOUSANDS = rf"[+-]?[1-9]\d{{0,2}}({SPACES}\d{{3}})+([.,]\d+)?"
DECIMAL_COMMA = rf"[+-]?(\d*|[1-9]\d{{0,2}}((\.|{SPACES})\d{{3}})+),\d+([eE][+-]?\d{{1,3}})?"
DECIMAL_POINT = r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
DATE = r"\d{1,2}\.\d{1,2}\.(\d{2}|\d{4})|\d{4}\.\d{1,2}\.\d{1,2}"
TRUTH_VALUES = {"false": "0", "true": "1"}
DRESSED_NUMBER = (
    "[$€£¥(+−-]{0,2} ?[0-9.,][0-9.,'’ \u00a0\u202f]*([eE][+-]?[0-9]+)?[%$€£)-]?|[+-]?(?i:inf)"
)
THOUSANDS_OR_DECIMAL = r"[+-]?[1-9]\d{0,2},\d{3}"


def identity(text: str) -> str:
    """What two spellings of one value share: `Female` and `female.`, or `1` and `1.0`."""
    text = unicodedata.normalize("NFKC", text)
    if re.fullmatch(r"[+-]?\d+,0{1,2}", text):
        text = text.replace(",", ".")
    if re.fullmatch(NUMBER, text) and not re.match(r"0\d", text) and len(text) < 28:
        return format(Decimal(text).normalize() + 0, "f")
    return re.sub(r"(?<=\w)\.$", "", " ".join(text.casefold().split()))


def same_value(text: str) -> str:
    """As `identity`, but true is also 1 and false 0, as writers store either."""
    folded = identity(text)
    return TRUTH_VALUES.get(folded, folded)


def find(value: str, names: list[str], key: str) -> int:
    """The position of the name that a spec's value means."""
    identities = [identity(name) for name in names]
    wanted = identity(value)
    if wanted not in identities:  # true and 1 are one value, as writers store either
        identities = [TRUTH_VALUES.get(each, each) for each in identities]
        wanted = TRUTH_VALUES.get(wanted, wanted)
    if wanted not in identities:
        raise InputError(f"{key}: there is no value {value!r}. {suggestion(value, names)}")
    return identities.index(wanted)


def matches(texts: pd.Series, pattern: str) -> np.ndarray:
    """Flags the texts that are wholly of this form. pandas takes far longer over a few."""
    cells = pyarrow.array(texts, "large_string", from_pandas=True)
    return np.asarray(compute.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False))


def is_missing(texts: pd.Series) -> np.ndarray:
    """Flags the texts that stand for no value."""
    return matches(texts, f"(?i:{'|'.join(map(re.escape, MISSING))})")


def _as_text(value: Any) -> str:
    """A stored value as it would be typed: 12.0 is `12`, and midnight is just its day."""
    if isinstance(value, bytes):
        return value.hex()
    if pd.isna(value):
        return ""
    if isinstance(value, Decimal):
        return format(value.normalize() if len(str(value)) < 28 else value, "f")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).removesuffix(".0") if _is_number(value) else str(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | Decimal | np.bool_)


@dataclass(frozen=True, eq=False)
class Categories:
    """A code for each row, NONE where blank, and what merging spellings did."""

    codes: np.ndarray
    names: list[str]
    notes: list[str]
    amounts: np.ndarray | None = None  # where the column holds numbers, which are all one kind


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` is indexed by the row numbers that the user sees."""

    file: str
    name: str
    cells: pd.Series
    decimal: str | None = None

    @property
    def place(self) -> str:
        return f"{self.file}, column {self.name!r}"

    def error(self, position: int, problem: str) -> InputError:
        value = "a list" if self.holds_lists else self.text[position][:80]
        row = self.cells.index[position]
        return InputError(f"{self.file}, row {row}, column {self.name!r}: {value!r} {problem}")

    def refuse(self, wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            raise self.error(int(np.argmax(wrong)), problem)

    @cached_property
    def distinct(self) -> tuple[np.ndarray, pd.Series]:
        """A code for each row, and the text of each code."""
        if self.holds_lists:
            raise self.error(0, "cannot be used here, where each row needs one value.")
        codes, values = pd.factorize(self.cells, use_na_sentinel=False)
        if pd.api.types.is_integer_dtype(values) or isinstance(values.dtype, pd.StringDtype):
            texts = pyarrow.array(values, from_pandas=True).cast("large_string")
        else:
            texts = pyarrow.array([_as_text(each) for each in np.asarray(values)], "large_string")
        texts = compute.utf8_trim_whitespace(texts.fill_null(""))
        return codes, pd.Series(pd.array(texts, dtype="str"))

    @cached_property
    def holds_lists(self) -> bool:
        """Whether the cells are vectors, such as embeddings, or other nested values."""
        if self.cells.dtype != object:
            return False
        return isinstance(next(iter(self.cells.dropna()), None), list | np.ndarray | dict)

    def spread(self) -> list["Column"]:
        """A column for each position of a column of vectors; otherwise, this column alone."""
        if not self.holds_lists:
            return [self]
        lengths = self.cells.map(len, na_action="ignore").to_numpy(dtype=float)
        width = int(lengths[~np.isnan(lengths)][0])
        self.refuse((lengths != width) & ~np.isnan(lengths), f"does not hold {width} values.")
        self.refuse(self.cells.map(type).to_numpy() == dict, "holds named parts, not a vector.")  # noqa: E721
        blank = np.full(width, np.nan, dtype=np.float32)
        matrix = np.stack([blank if cell is None else cell for cell in self.cells])
        return [
            Column(self.file, f"{self.name}[{at}]", pd.Series(values, index=self.cells.index))
            for at, values in enumerate(matrix.T)
        ]

    @property
    def text(self) -> np.ndarray:
        codes, values = self.distinct
        return values.to_numpy(dtype=object)[codes]

    def categories(self, *, blank: Iterable[str] = (), limit: int, advice: str) -> Categories:
        """Values in sorted order, numbers as numbers, each under its commonest spelling."""
        codes, values = self.distinct
        blanks = {"", *map(identity, blank)}
        spellings: dict[str, list[int]] = {}
        for code in np.argsort(-np.bincount(codes), kind="stable")[: 4 * limit]:
            spellings.setdefault(identity(values.iloc[code]), []).append(code)
        kept = [name for name in spellings if name not in blanks]
        if len(kept) > limit or len(values) > 4 * limit:
            raise InputError(
                f"{self.file}, column {self.name!r} has {len(values):,} distinct values, "
                f"and the limit is {limit:,}. {advice}"
            )
        numeric = all(re.fullmatch(NUMBER, name) for name in kept)
        shown = {name: name if numeric else values.iloc[spellings[name][0]] for name in kept}
        kept.sort(key=lambda name: (float(name) if numeric else 0, shown[name]))
        recode = np.full(len(values), NONE)
        notes: list[str] = []
        for position, name in enumerate(kept):
            recode[spellings[name]] = position
            if len(spellings[name]) > 1 and not numeric and len(notes) < 3:
                listed = [values.iloc[code] for code in spellings[name][:4]]
                notes.append(Note(f"In {self.name}, ", listed, " were read as one value."))
        return Categories(recode[codes], [shown[name] for name in kept], notes)

    @property
    def stored_as_numbers(self) -> bool:
        return pd.api.types.is_numeric_dtype(self.cells)

    def looks_numeric(self) -> bool:
        """Whether most filled cells are numbers, perhaps dressed with units or separators."""
        if self.stored_as_numbers:  # truth values are categories, as they are when typed
            return not pd.api.types.is_bool_dtype(self.cells)
        codes, values = self.distinct
        filled = ~is_missing(values)[codes]
        numeric = matches(values, DRESSED_NUMBER) & ~matches(values, DATE)
        return bool((numeric[codes] & filled).sum() >= 0.5 * filled.sum())

    def numbers(self, advice: str = "") -> np.ndarray:
        """float64, with NaN where a value is missing."""
        if not self.stored_as_numbers:
            codes, texts = self.distinct
            self.refuse(
                texts.isin(DASHES).to_numpy()[codes],
                "is a dash. Does it mean zero, as in accounts, or unknown? Write 0 or leave it"
                " blank, in the file or with data.recode.",
            )
        if self.stored_as_numbers:
            values = self.cells.to_numpy(dtype=np.float64, na_value=np.nan)
        elif self.cells.dtype == object and (stored := self._stored_numbers()).any():
            values = np.empty(len(stored))
            values[stored] = self.cells[stored].to_numpy(dtype=np.float64)
            typed = Column(self.file, self.name, self.cells[~stored], self.decimal)
            values[~stored] = typed._parsed(advice)
        else:
            values = self._parsed(advice)
        self.refuse(np.abs(values) > LARGEST, "is infinite or too large. Blank it or replace it.")
        return values

    def decimals(self, advice: str = "") -> np.ndarray:
        """The numbers as they print, for comparing with a typed threshold.

        The float32 nearest to 0.7 is below the float64 nearest to it, yet it reaches 0.7.
        """
        values = self.numbers(advice)
        if self.cells.dtype in (np.float32, np.float16):
            return self.cells.to_numpy().astype(str).astype(np.float64)
        return values

    def typed(self, *, parse: bool) -> pd.Series:
        """The cells as pandas would hold them: text is parsed if all of it is numbers."""
        cells = self.cells.reset_index(drop=True)
        if isinstance(cells.dtype, pd.ArrowDtype):
            return pyarrow.array(cells).to_pandas()
        if self.holds_lists or not (cells.dtype == object or pd.api.types.is_string_dtype(cells)):
            return cells
        if parse and not self.distinct[1].str.match(r"0\d").any():
            with contextlib.suppress(InputError):
                values = self.numbers()
                if self.distinct[1].str.casefold().isin(TRUTH_VALUES).all():
                    return pd.Series(values.astype(bool))
                whole = self.distinct[1].str.fullmatch(r"-?\d{1,15}").all()
                return pd.Series(values.astype(np.int64) if whole else values)
        return pd.Series(self.text).where(self.text != "")

    def _stored_numbers(self) -> np.ndarray:
        return np.array([_is_number(cell) for cell in self.cells], dtype=bool)

    def _parsed(self, advice: str) -> np.ndarray:
        codes, values = self.distinct
        folded = values.str.casefold()
        missing = folded.isin(MISSING).to_numpy()
        if folded[~missing].isin(TRUTH_VALUES).all():
            return folded.map(TRUTH_VALUES).to_numpy(dtype=np.float64)[codes]
        spaced = values.str.fullmatch(SPACED_THOUSANDS)
        values = values.mask(spaced, values[spaced].str.replace(SPACES, "", regex=True))
        plain = self._with_decimal_points(values.str.replace("−", "-"))
        readable = plain.str.fullmatch(NUMBER + "|[+-]?(?i:inf)").to_numpy()
        unread = ~readable & ~missing
        if self.decimal is None and values[unread].str.fullmatch(DECIMAL_COMMA).all():
            advice = 'If that is a decimal comma, set data.decimal to ",".'
        self.refuse(unread[codes], f"is not a plain number. {advice}".strip())
        return plain.where(readable).astype("float64").to_numpy()[codes]

    def _with_decimal_points(self, values: pd.Series) -> pd.Series:
        codes = self.distinct[0]
        if self.decimal is None:
            self.refuse(
                values.str.fullmatch(THOUSANDS_OR_DECIMAL).to_numpy()[codes],
                'could hold thousands or a decimal comma. Set data.decimal to "." or ",".',
            )
            return values
        thousands = "." if self.decimal == "," else ","
        grouped = values.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([.,]\d+)?")
        if self.decimal == ",":
            stray = values.str.contains(r"\d\.\d") & ~grouped
            self.refuse(stray.to_numpy()[codes], "has a decimal point, among decimal commas.")
        return values.where(~grouped, values.str.replace(thousands, "")).str.replace(
            self.decimal, "."
        )


def as_written(columns: list[Column]) -> tuple[np.ndarray, list[str]]:
    """The numbers unscaled and in order, as a supplied model expects them, and their names."""
    advice = "A supplied model gets the columns unchanged, so encode and fill them first."
    columns = [part for column in columns for part in column.spread()]
    values = [column.numbers(advice) for column in columns]
    for column, numbers_ in zip(columns, values, strict=True):
        column.refuse(np.isnan(numbers_), f"is missing. {advice}")
    return np.stack(values, axis=1), [column.name for column in columns]
