"""How well one value tells some rows from the others."""

import numpy as np


def auc_of(values: np.ndarray, members: np.ndarray) -> float:
    """In whichever direction is the stronger."""
    others = np.sort(values[~members])
    inside = values[members]
    below = np.searchsorted(others, inside, "left") + np.searchsorted(others, inside, "right")
    auc = float(below.mean() / 2 / len(others))
    return max(auc, 1 - auc)
