"""What a column held when it was audited, and whether new values are of the same kind."""

import warnings
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.special import bdtrc

from auditor.errors import InputError
from auditor.tables.column import MISSING, Column, same_value

TAIL = 0.01  # of the audited values, at each end, which lie outside the range
QUARTER = 0.25
FAULT_LEVEL = 1e-6
DRIFT_LEVEL = 1e-3
SMALLER_BY = 5  # well under 12, so that monthly amounts do not pass for yearly ones
LEAST_GROUP = 5


class ColumnRange(BaseModel, frozen=True):
    """A column's `categories` or else its numbers' range, and the share that was `blank`.

    Of the numbers other than zero, 1% are smaller in size than `smallest`, and a quarter than
    `small`. All are rounded quantiles, so none is one person's value.
    """

    name: str
    node_type: str = ""
    categories: list[str] | None = None
    low: float = 0
    high: float = 0
    smallest: float = 0
    small: float = 0
    blank: float = 0

    @classmethod
    def of_numbers(cls, name: str, values: np.ndarray, node_type: str = "") -> Self:
        """Returns the range of some numbers, in which NaN is a blank."""
        filled = values[~np.isnan(values)]
        sizes = np.abs(filled[filled != 0])
        low, high = np.quantile(filled, [TAIL, 1 - TAIL]) if len(filled) else (0, 0)
        if low == high and len(filled):  # nearly constant, as a rare flag is
            low, high = filled.min(), filled.max()
        smallest, small = np.quantile(sizes, [TAIL, QUARTER]) if len(sizes) else (0, 0)
        ends = {"low": low, "high": high, "smallest": smallest, "small": small}
        rounded = {key: float(f"{value:.3g}") for key, value in ends.items()}
        blank = round(1 - len(filled) / max(len(values), 1), 4)
        return cls(name=name, node_type=node_type, blank=blank, **rounded)

    def check(self, column: Column, *, as_spelled: bool = False) -> None:
        """Refuses a column that is of another kind than the audited one, and warns of drift.

        With `as_spelled`, `North` is not `north`, as it need not be to the team's own code.
        """
        if self.categories is None:
            self.check_numbers(column.numbers(), column.place)
            return
        blank, unseen = self._blank_and_unseen(column, [])
        if as_spelled:
            unseen = ~blank & (column.text != "") & ~np.isin(column.text, self.categories)
        self._check_blanks(blank, column.place)
        if unseen.any():
            _judge(unseen[~blank], TAIL, self._never_seen(column, unseen), always=True)

    def strays_among_groups(self, column: Column, unknown: list[str]) -> list[str]:
        """Returns a column of groups' few new values. More are a group under another name."""
        blank, unseen = self._blank_and_unseen(column, unknown)
        self._check_blanks(blank, column.place)
        if not unseen.any():
            return []
        message = self._never_seen(column, unseen)
        if unseen.sum() >= LEAST_GROUP:
            raise InputError(f"{message} Rename them with data.recode, or audit again.")
        warnings.warn(f"{message} Their group is taken as unknown.", stacklevel=1)
        return sorted(set(column.text[unseen]))

    def _blank_and_unseen(self, column: Column, also: list[str]) -> tuple[np.ndarray, np.ndarray]:
        codes, texts = column.distinct
        values = [same_value(each) for each in texts]
        seen = {same_value(name) for name in (*(self.categories or ()), *also)}
        known = np.array([each in seen for each in values])[codes]
        blank = np.array([each in MISSING for each in values])[codes] & ~known
        return blank, ~known & ~blank

    def _never_seen(self, column: Column, unseen: np.ndarray) -> str:
        first = unseen.argmax()
        return (
            f"{column.place} has values that the audit never saw, such as"
            f" {column.text[first][:40]!r} in row {column.cells.index[first]}, and"
            f" {unseen.sum():,} in all. It saw: {', '.join((self.categories or [])[:8])}."
        )

    def check_numbers(self, values: np.ndarray, where: str, *, strictly: bool = False) -> None:
        """As `check`. `strictly` refuses even a single number that is on another scale."""
        self._check_blanks(np.isnan(values), where)
        values = values[~np.isnan(values)]
        # A range that was made from a mean and a spread says nothing of the rare non-zeros alone.
        is_by_spread = self.small == 0 and self.low < self.high
        sized = values if is_by_spread else values[values != 0]
        if not len(sized):
            return
        width = self.high - self.low + abs(self.high) / 100  # the ends were rounded
        foreign = (sized < self.low - width) | (sized > self.high + width)
        if not self.low < 0 < self.high:
            foreign |= np.abs(sized) < self.smallest / SMALLER_BY
        fractions = (sized > 0) & (sized < 1)
        if strictly and self.high > 2 and (self.low >= 1 or (len(sized) >= 5 and fractions.all())):
            foreign |= fractions  # probabilities, where points were audited
        now = f"{where} runs from {values.min():.4g} to {values.max():.4g}"
        message = f"{now}, and the audited values from about {self.low:g} to {self.high:g}."
        if strictly and foreign.mean() > 0.5:
            raise InputError(f"{message} They are on another scale.")
        shrunk = np.abs(sized) < self.small / SMALLER_BY  # a column about zero stays in its range
        in_tails = min(2 * TAIL * len(values) / len(sized), 0.5)  # the zeros are never among them
        _refuse_if_most(foreign, in_tails, message)
        _refuse_if_most(shrunk, QUARTER, message)
        warned = _warn_if_many(foreign, 0 if foreign.mean() > 0.5 else in_tails, message)
        if not warned and not _warn_if_many(shrunk, QUARTER, message):
            outside = (values < self.low - width / 100) | (values > self.high + width / 100)
            _warn_if_many(outside, 4 * TAIL, message)

    def _check_blanks(self, blank: np.ndarray, where: str) -> None:
        message = (
            f"{where} is blank in {blank.sum():,} of {len(blank):,} rows, and was in"
            f" {self.blank:.0%} when it was audited."
        )
        _judge(blank, min(2 * self.blank + TAIL, (1 + self.blank) / 2), message)


def _refuse_if_most(odd: np.ndarray, usual: float, message: str) -> None:
    if odd.any() and odd.mean() > 0.5 and _chance(odd, usual) < FAULT_LEVEL:
        raise InputError(f"{message} The audit does not cover such data.")


def _judge(odd: np.ndarray, usual: float, message: str, *, always: bool = False) -> None:
    """Refuses if most rows are odd beyond any chance, and warns if fewer are."""
    _refuse_if_most(odd, usual, message)
    _warn_if_many(odd, 0 if always else usual, message)


def _warn_if_many(odd: np.ndarray, usual: float, message: str) -> bool:
    if many := bool(odd.any() and _chance(odd, usual) < DRIFT_LEVEL):
        warnings.warn(f"{message} Every row was used.", stacklevel=1)
    return many


def _chance(odd: np.ndarray, usual: float) -> float:
    return float(bdtrc(int(odd.sum()) - 1, len(odd), usual))
