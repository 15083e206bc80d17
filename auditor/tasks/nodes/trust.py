"""Whether a classifier's test proves anything, from what the results record of it."""

from auditor.graph.encoder import column_of
from auditor.results.scope import RevealingFeature, Usefulness
from auditor.statistics.trust import Trust
from auditor.statistics.usefulness import is_shown_useful


def trust_in(
    attested: list[str],
    leaks: list[RevealingFeature],
    usefulness: Usefulness | None,
    *,
    useless: bool,
    trained_here: bool,
    is_log: bool,
    split_supplied: bool,
) -> Trust:
    """A log records decisions that were made before their outcomes, so it needs no split."""
    return Trust(
        attested=tuple(attested),
        may_have_trained=not (trained_here or is_log or split_supplied),
        leaks=tuple(column_of(leak.feature) for leak in leaks),
        useful=is_shown_useful(usefulness, useless),
    )
