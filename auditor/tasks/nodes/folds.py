"""Splits in which every node is a test node once."""

from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.graph import TEST, TRAIN, UNLABELLED, UNUSED, VALIDATION, KnownLabels
from auditor.population.dataset import Dataset

VALIDATION_SHARE = 0.25  # of the nodes outside the fold


def folded(dataset: Dataset, count: int, seed: int) -> list[KnownLabels]:
    """What each fold's model may know. Declared clusters stay whole."""
    scored = dataset.graph.scored
    units = np.arange(scored) if dataset.clusters is None else dataset.clusters[:scored]
    units = np.unique(units, return_inverse=True)[1]
    labelled = dataset.labels != NONE
    if len(np.unique(units[labelled[:scored]])) < 4 * count:
        raise InputError(f"folds is {count}, which needs {4 * count} labelled nodes or clusters.")
    # Dealt in turn, the labelled first, so that each fold gets its share of them.
    has_label = np.bincount(units, labelled[:scored]) > 0
    order = np.lexsort((np.random.default_rng(seed).random(len(has_label)), ~has_label))
    turn, fold_of = np.divmod(np.argsort(order)[units], count)
    validates = turn % round(1 / VALIDATION_SHARE) == 0
    folds = []
    for fold in range(count):
        split = np.full(len(labelled), UNUSED)
        split[:scored] = np.select([fold_of == fold, validates], [TEST, VALIDATION], TRAIN)
        split[(split == TRAIN) & ~labelled] = UNLABELLED
        if dataset.picked is not None:
            split[:scored][~dataset.picked & (split[:scored] == TEST)] = UNUSED
        labels = np.where(np.isin(split, (TEST, UNUSED)), NONE, dataset.labels)
        folds.append(replace(dataset.known, labels=labels, split=split))
    return folds
