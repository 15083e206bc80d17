"""Links that a table lists in several rows, which a model may get once or once for each row."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.source import Source

QUESTION = (
    "Some links are listed in more than one row. Set data.repeated_links to keep, if the model was"
    " given every row, or to merge, if it was given each link once."
)
SAME_WITHIN = 1e-5


def repeat_counts(source: Source) -> np.ndarray:
    """Returns how often each link is listed. A table with each one both ways counts half."""
    links = source.links
    if source.row_links is None or not source.listed:
        return np.ones(links.count, dtype=int)
    rows = source.row_links != NONE
    link = source.row_links[rows]
    starts = np.concatenate([each.ends[0] for each in source.listed])[rows]
    counts = np.bincount(link, minlength=links.count)
    forwards = np.bincount(link[starts == links.edges[0, link]], minlength=links.count)
    lopsided = np.bincount(links.link_type, 2 * forwards != counts, len(source.listed)) > 0
    return np.where(lopsided[links.link_type], counts, forwards)


def keeping_repeats(source: Source) -> Source:
    """Returns the source with a message for every listed row, in each direction that it runs."""
    arcs = source.declared
    if arcs is not None:
        counts = np.append(repeat_counts(source), 1)[arcs.edge]
        arcs = arcs.taking(np.repeat(np.arange(len(counts)), counts))
    note = "The model was given a repeated link once for each row. It counts once towards degree."
    return replace(source, declared=arcs, keeps_repeats=True, notes=[*source.notes, note])


def as_the_model_reads(
    source: Source,
    stated: str | None,
    scores_on: Callable[[Source], np.ndarray],
    reproduces: Callable[[np.ndarray], bool] | None = None,
) -> Source:
    """Returns the source with repeats merged or kept, or asks which if that changes the scores.

    `stated` is `data.repeated_links`. `reproduces` says whether some scores are the owner's own.
    Dated rows were kept apart, or merged, as they were read.
    """
    if stated == "merge" or source.decided is not None or repeat_counts(source).max(initial=1) == 1:
        return source
    kept = keeping_repeats(source)
    if stated == "keep":
        return kept
    merged_scores = scores_on(source)
    kept_scores = scores_on(kept)
    if np.allclose(merged_scores, kept_scores, rtol=0, atol=SAME_WITHIN):
        return source
    if reproduces is None:
        raise InputError(f"{QUESTION} The two give different outputs.")
    return kept if reproduces(kept_scores) else source
