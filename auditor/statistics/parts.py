"""Ways to divide the rows into parts, in any of which a breach could hide from their average."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditor.codes import NONE
from auditor.results.doubts import Division
from auditor.statistics import copies as tallied

FEW_VALUES = 12  # a column with no more numbers than this is taken as categories
BANDS = (6, 12, 24)  # of a number. The outermost are among its tails.
LEAST_TAIL = 40  # rows: a thinner tail has too few of the smaller group to be judged


@dataclass(frozen=True, eq=False)
class Parts:
    """`codes` gives each row's position in `names`, or NONE.

    `among` is the one column or grouping whose values they are, if they are. `inner` are the
    strata within which groups are still compared inside each part.
    """

    division: Division
    codes: np.ndarray
    names: list[str]
    inner: np.ndarray | None = None
    among: str | None = None

    def each(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yields each part that has rows: its position in `names`, and theirs."""
        order = np.argsort(self.codes, kind="stable")
        codes, starts = np.unique(self.codes[order], return_index=True)
        for code, rows in zip(codes.tolist(), np.split(order, starts[1:]), strict=False):
            if code != NONE:
                yield code, rows


def ranges_of(
    column: str, numbers: np.ndarray, in_play: np.ndarray | bool, copies: np.ndarray | None
) -> Iterator[Parts]:
    """Yields both ends of a number, from a sixth of the rows and halving, and then its bands.

    Only the rows that are `in_play` set their edges.
    """
    is_number = ~np.isnan(numbers)
    known = is_number & in_play
    size = tallied.count(known, copies)
    own = None if copies is None else copies[known]
    share = 1 / 6
    while share * size >= LEAST_TAIL:
        low, high = tallied.quantiles(numbers[known], np.array([share, 1 - share]), own)
        codes = np.select([numbers <= low, numbers >= high], [0, 1], NONE)
        names = [f"the {end} {100 * share:.2g}%" for end in ("lowest", "highest")]
        yield Parts("stratum", codes, names, among=column)
        share /= 2
    for count in (each for each in BANDS if size / each >= LEAST_TAIL):
        edges = np.unique(tallied.quantiles(numbers[known], np.arange(1, count) / count, own))
        codes = np.searchsorted(edges, numbers, side="right") - 1
        names = [f"{low} to under {high}" for low, high in itertools.pairwise(_short(edges))]
        codes = np.where(is_number & (codes < len(names)), codes, NONE)
        yield Parts("stratum", codes, names, among=column)


def _short(edges: np.ndarray) -> list[str]:
    """Returns the numbers with the fewest digits, from three, that tell them all apart."""
    for digits in range(3, 18):
        texts = [np.format_float_positional(e, digits, False, False, "-") for e in edges]
        if len(set(texts)) == len(texts):
            break
    return texts
