"""What a mask or a link rule is fitted to, where the model gives amounts."""

from dataclasses import dataclass

import numpy as np

from auditor.measures.measure import RateKind


@dataclass(frozen=True, eq=False)
class AmountTarget:
    """Every array follows `nodes`, and all amounts are standardised.

    The model's output times `slope` plus `offset` is such an amount. `contrasts` is (nodes,
    groups): its product with any values gives each group's mean, like for like.
    """

    nodes: np.ndarray
    estimates: np.ndarray
    groups: np.ndarray
    bands: np.ndarray
    contrasts: np.ndarray
    kind: RateKind
    slope: float
    offset: float
