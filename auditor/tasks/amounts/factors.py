"""The factors that a comparison of amounts allows for, read from their columns."""

import numpy as np

from auditor.codes import NONE
from auditor.graph.source import Source
from auditor.population.groups import BLANK, Stratification, blanks_of
from auditor.tables.column import Categories, Column
from auditor.tasks.requirement import Factors

FEW_VALUES = 12  # a column with no more numbers than this is taken as categories
MOST_LEVELS = 200
MOST_CROSSED = 60


def factors_of(source: Source, names: list[str]) -> tuple[Factors, Stratification]:
    """Returns these columns, and the strata in which a breach could hide from their average."""
    table = source.attributes.spelled_like(names)
    read = [_factor(table.column(name, "criteria.given")) for name in names]
    values = np.stack([source.padded(own, np.nan) for own, _, _ in read], axis=1)
    parts = [part for _, _, part in read]
    while len(parts) > 1 and np.prod([len(part.names) for part in parts]) > MOST_CROSSED:
        parts.pop()
    combinations, codes = np.unique([part.codes for part in parts], axis=1, return_inverse=True)
    unsplit = ["any"] * (len(names) - len(parts))
    named = [
        [part.names[code] for part, code in zip(parts, each, strict=True)] + unsplit
        for each in combinations.T
    ]
    return Factors(values, tuple(is_number for _, is_number, _ in read)), Stratification(
        source.padded(codes.ravel()), named
    )


def _factor(column: Column) -> tuple[np.ndarray, bool, Categories]:
    """Returns a column's values, whether they are numbers, and its levels or else its thirds."""
    if column.looks_numeric() and len(column.distinct[1]) > FEW_VALUES:
        numbers = column.numbers()
        low, high = np.nanquantile(numbers, [1 / 3, 2 / 3])
        names = [
            f"under {low:.3g}",
            f"{low:.3g} to under {high:.3g}",
            f"{high:.3g} and over",
            BLANK,
        ]
        return (
            numbers,
            True,
            Categories(
                np.where(np.isnan(numbers), 3, np.digitize(numbers, [low, high])), names, []
            ),
        )
    found = column.categories(
        blank=blanks_of(column), limit=MOST_LEVELS, advice="Give wider categories."
    )
    codes = np.where(found.codes == NONE, len(found.names), found.codes)
    return (
        codes.astype(float),
        False,
        Categories(codes, [*found.names, BLANK][: codes.max() + 1], []),
    )
