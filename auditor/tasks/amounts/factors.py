"""The factors that a comparison of amounts allows for, read from their columns."""

import numpy as np

from auditor.codes import BLANK, NONE
from auditor.graph.source import Source
from auditor.population.groups import Stratification, blanks_of
from auditor.statistics.covariates import cells_of
from auditor.statistics.parts import FEW_VALUES
from auditor.tables.column import Categories, Column, identity
from auditor.tasks.requirement import Factors

MOST_LEVELS = 200


def factors_of(source: Source, names: list[str]) -> tuple[Stratification, Factors]:
    """Returns the strata in which a breach could hide from their average, and these columns."""
    table = source.attributes.spelled_like(names)
    coded = set(map(identity, source.scored.categorical))
    read = [
        _factor(table.column(name, "criteria.given"), identity(name) in coded) for name in names
    ]
    values = np.stack([source.padded(own, np.nan) for own, _, _ in read], axis=1)
    parts = [part for _, _, part in read]
    codes = cells_of(np.transpose([part.codes for part in parts]))
    firsts = np.unique(codes, return_index=True)[1]
    named = [[part.names[part.codes[row]] for part in parts] for row in firsts]
    numeric = tuple(is_number for _, is_number, _ in read)
    return Stratification(source.padded(codes), named), Factors(values, numeric)


def _factor(column: Column, is_coded: bool) -> tuple[np.ndarray, bool, Categories]:
    """Returns a column's values, whether they are numbers, and its levels or else its thirds."""
    if not is_coded and column.looks_numeric() and len(column.distinct[1]) > FEW_VALUES:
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
