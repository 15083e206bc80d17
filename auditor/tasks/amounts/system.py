"""A model that gives amounts, with its graph: the thing that a remedy for amounts changes."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from auditor.codes import NONE
from auditor.models.model import AmountRule, Outputs
from auditor.models.scale import Scale
from auditor.models.submitted import Submitted
from auditor.tasks.nodes.system import System


def in_units(submitted: Submitted, scale: Scale) -> Submitted:
    """Returns the model with its usual amount and spread. A baseline answers in those."""
    if submitted.weights is None:
        return replace(submitted, scale=scale)
    rule = AmountRule(centre=scale.centre, spread=scale.width)
    return replace(
        submitted, rule=rule, outputs=rule.outputs(submitted.outputs.scores), scale=scale
    )


class AmountSystem(System):
    @property
    def amounts(self) -> np.ndarray:
        return self.outputs.scores[:, 0]

    def standardised(self, logits: np.ndarray | None = None) -> np.ndarray:
        """Its amounts, or those of other logits, less the usual one and over the usual spread."""
        scale = self.submitted.scale
        amounts = (
            self.amounts if logits is None else self.submitted.rule.outputs(logits).scores[:, 0]
        )
        return np.nan_to_num((amounts - scale.centre) / scale.width)

    def shares(self, logits: np.ndarray | None = None) -> np.ndarray:
        high = expit(self.standardised(self.logits() if logits is None else logits))
        return np.stack([1 - high, high], axis=1)

    def giving(self, amounts: np.ndarray) -> "AmountSystem":
        """The system with other amounts, for those who have one."""
        amounts = np.where(self.outputs.decisions == NONE, np.nan, amounts)
        return replace(self, outputs=Outputs(self.outputs.decisions, amounts[:, None]))
