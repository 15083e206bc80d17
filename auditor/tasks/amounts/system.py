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
    without_overrides = None

    def shares(self, logits: np.ndarray | None = None) -> np.ndarray:
        high = expit(standardised(self, self.logits() if logits is None else logits))
        return np.stack([1 - high, high], axis=1)


def amounts_of(system: System) -> np.ndarray:
    """Returns the amount that a system gives each node, or NaN."""
    return system.outputs.scores[:, 0]


def standardised(system: System, logits: np.ndarray | None = None) -> np.ndarray:
    """Returns its amounts, or those of other logits, less the usual one and over their spread."""
    scale = system.model.scale
    outputs = system.outputs if logits is None else system.model.rule.outputs(logits)
    return np.nan_to_num((outputs.scores[:, 0] - scale.centre) / scale.width)


def giving(system: System, amounts: np.ndarray) -> System:
    """Returns the system with other amounts, for those who have one."""
    amounts = np.where(system.outputs.decisions == NONE, np.nan, amounts)
    return system.answering(Outputs(system.outputs.decisions, amounts[:, None]))
