"""One column of a user's table, read as text, categories or numbers."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd

from auditor.data.graph import NONE
from auditor.errors import InputError, suggestion

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", ".")
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?"
DECIMAL_COMMA = r"[+-]?\d*,\d+([eE][+-]?\d{1,3})?"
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


def find(value: str, names: list[str], key: str) -> int:
    """The position of the name that a spec's value means."""
    identities = [identity(name) for name in names]
    if identity(value) not in identities:
        raise InputError(f"{key}: there is no value {value!r}. {suggestion(value, names)}")
    return identities.index(identity(value))


@dataclass(frozen=True, eq=False)
class Categories:
    """A code for each row, NONE where blank, and what merging spellings did."""

    codes: np.ndarray
    names: list[str]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` is indexed by the row numbers that the user sees."""

    file: str
    name: str
    cells: pd.Series
    decimal: str | None = None

    def error(self, position: int, problem: str) -> InputError:
        value = self.text[position][:80]
        row = self.cells.index[position]
        return InputError(f"{self.file}, row {row}, column {self.name!r}: {value!r} {problem}")

    def refuse(self, wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            raise self.error(int(np.argmax(wrong)), problem)

    @cached_property
    def distinct(self) -> tuple[np.ndarray, pd.Series]:
        """A code for each row, and the text of each code."""
        codes, values = pd.factorize(self.cells, use_na_sentinel=False)
        return codes, pd.Series(values).astype("str").fillna("").str.strip()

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
        recode, notes = np.full(len(values), NONE), list[str]()
        for position, name in enumerate(kept):
            recode[spellings[name]] = position
            if len(spellings[name]) > 1 and not numeric and len(notes) < 3:
                listed = ", ".join(f"“{values.iloc[code]}”" for code in spellings[name][:4])
                notes.append(f"In {self.name}, {listed} were read as one value.")
        return Categories(recode[codes], [shown[name] for name in kept], notes)

    @property
    def stored_as_numbers(self) -> bool:
        return pd.api.types.is_numeric_dtype(self.cells)

    def looks_numeric(self) -> bool:
        """Whether most filled cells are numbers, perhaps dressed with units or separators."""
        if self.stored_as_numbers:
            return True
        codes, values = self.distinct
        filled = ~values.str.casefold().isin(MISSING).to_numpy()[codes]
        numeric = values.str.fullmatch(DRESSED_NUMBER)
        return bool((numeric.to_numpy()[codes] & filled).sum() >= 0.5 * filled.sum())

    def numbers(self, advice: str = "") -> np.ndarray:
        """float64, with NaN where a value is missing."""
        if self.stored_as_numbers:
            numbers = self.cells.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            codes, values = self.distinct
            missing = values.str.casefold().isin(MISSING).to_numpy()
            plain = self._with_decimal_points(values.str.replace("−", "-"))
            readable = plain.str.fullmatch(NUMBER + "|[+-]?(?i:inf)").to_numpy()
            self.refuse((~readable & ~missing)[codes], f"is not a plain number. {advice}".strip())
            numbers = plain.where(readable).astype("float64").to_numpy()[codes]
        self.refuse(np.abs(numbers) > 1e37, "is infinite or too large. Blank it or replace it.")
        return numbers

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
