"""Which nodes train, which choose, and which are measured."""

import numpy as np

from auditor.errors import InputError
from auditor.graph.graph import TEST, TRAIN, UNLABELLED, UNUSED, VALIDATION
from auditor.tables.column import Column

SPELLINGS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "val", "valid", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
    **dict.fromkeys(("", "unlabelled", "unused"), UNUSED),
}


def random_split(labelled: np.ndarray, seed: int, clusters: np.ndarray | None = None) -> np.ndarray:
    """60:20:20, of the labelled nodes and of the others, whose 60 have nothing to train on.

    It is not stratified by class, so no label can influence it. A cluster stays whole.
    """
    random = np.random.default_rng(seed)
    nodes = random.permutation(np.flatnonzero(labelled))
    if len(nodes) < 10:
        raise InputError(f"Only {len(nodes)} nodes have a label, and a split needs at least 10.")
    split = np.full(len(labelled), UNLABELLED)
    for drawn in (nodes, random.permutation(np.flatnonzero(~labelled))):
        parts = np.split(drawn, [round(0.6 * len(drawn)), round(0.8 * len(drawn))])
        for part, members in zip((TRAIN, VALIDATION, TEST), parts, strict=True):
            split[members] = part
    if clusters is not None:
        split = _by_cluster(labelled, clusters, random)
    split[~labelled & (split == TRAIN)] = UNLABELLED
    return split


def split_by_time(labelled: np.ndarray, times: np.ndarray) -> np.ndarray | None:
    """The earliest 60% of the labelled cases train, and the latest 20% are tested.

    Cases of one moment stay together. Returns None if there are too few moments for that.
    """
    moments, sizes = np.unique(times[labelled], return_counts=True)
    if len(moments) < 3 or sizes.sum() < 10:
        return None
    shares = np.cumsum(sizes)[:-1] / sizes.sum()
    first = int(np.abs(shares[:-1] - 0.6).argmin())
    second = first + 1 + int(np.abs(shares[first + 1 :] - 0.8).argmin())
    split = np.array([TRAIN, VALIDATION, TEST])[np.searchsorted(moments[[first, second]], times)]
    return np.where(~labelled & (split == TRAIN), UNLABELLED, split)


def _by_cluster(
    labelled: np.ndarray, clusters: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Whole clusters in random order, cut where their rows come nearest to 60% and 80%."""
    sizes = np.bincount(clusters)
    has_label = np.bincount(clusters, labelled) > 0
    parts = np.empty(len(sizes), dtype=np.int64)
    for members in (has_label, ~has_label):
        order = random.permutation(np.flatnonzero(members))
        middles = (np.cumsum(sizes[order]) - sizes[order] / 2) / max(sizes[order].sum(), 1)
        parts[order] = np.array([TRAIN, VALIDATION, TEST])[np.digitize(middles, [0.6, 0.8])]
    if len(set(parts[has_label])) < 3:
        raise InputError(
            f"data.cluster makes {has_label.sum():,} labelled clusters, too few or too uneven to"
            " split into train, validation and test. Give data.split, or finer clusters."
        )
    return parts[clusters]


def parts_in(column: Column) -> np.ndarray:
    """Each row's part, as a split column writes it."""
    codes, values = column.distinct
    split = values.str.casefold().map(SPELLINGS).fillna(-1).to_numpy(dtype=np.int64)[codes]
    column.refuse(split < 0, "is not train, validation, test or blank.")
    return split


def supplied_split(column: Column, labelled: np.ndarray, seed: int) -> tuple[np.ndarray, list[str]]:
    split = parts_in(column)
    notes = []
    if not ((split == TEST) & (labelled if labelled.any() else True)).any():
        raise InputError(f"{column.file}: {column.name!r} marks no labelled node as test.")
    train = np.flatnonzero(labelled & (split == TRAIN))
    if len(train) >= 4 and not (labelled & (split == VALIDATION)).any():
        random = np.random.default_rng(seed)
        for nodes in (train, np.flatnonzero(~labelled & (split == TRAIN))):
            split[random.permutation(nodes)[: len(nodes) // 4]] = VALIDATION
        notes.append("The split has no validation nodes, so a quarter of the training nodes serve.")
    split[~labelled & np.isin(split, (TRAIN, UNUSED))] = UNLABELLED
    return split, notes
