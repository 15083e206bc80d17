"""Which nodes train, which choose, and which are measured."""

import numpy as np

from auditor.data.column import Column
from auditor.data.graph import TEST, TRAIN, UNLABELLED, UNUSED, VALIDATION
from auditor.errors import InputError

SPELLINGS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "val", "valid", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing"), TEST),
    **dict.fromkeys(("", "unlabelled", "unused"), UNUSED),
}


def random_split(labelled: np.ndarray, seed: int) -> np.ndarray:
    """60:20:20 of the labelled nodes. It is not stratified, so no label can influence it."""
    nodes = np.random.default_rng(seed).permutation(np.flatnonzero(labelled))
    if len(nodes) < 10:
        raise InputError(f"Only {len(nodes)} nodes have a label, and a split needs at least 10.")
    split = np.full(len(labelled), UNLABELLED)
    parts = np.split(nodes, [round(0.6 * len(nodes)), round(0.8 * len(nodes))])
    for part, members in zip((TRAIN, VALIDATION, TEST), parts, strict=True):
        split[members] = part
    return split


def supplied_split(column: Column, labelled: np.ndarray, seed: int) -> tuple[np.ndarray, list[str]]:
    codes, values = column.distinct
    split = values.str.casefold().map(SPELLINGS).fillna(-1).to_numpy(dtype=np.int64)[codes]
    column.refuse(split < 0, "is not train, validation, test or blank.")
    notes = []
    if dropped := int((~labelled & (split != UNUSED)).sum()):
        notes.append(
            f"Nodes that the split names but that have no label were left out: {dropped:,}."
        )
    split[~labelled] = UNLABELLED
    if not (split == TEST).any():
        raise InputError(f"{column.file}: {column.name!r} marks no labelled node as test.")
    train = np.flatnonzero(split == TRAIN)
    if len(train) >= 4 and not (split == VALIDATION).any():
        split[np.random.default_rng(seed).permutation(train)[: len(train) // 4]] = VALIDATION
        notes.append("The split has no validation nodes, so a quarter of the training nodes serve.")
    return split, notes
