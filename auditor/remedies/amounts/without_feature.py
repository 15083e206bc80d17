"""The model without a feature, for amounts, whose mean is then put back where it was."""

from typing import Self

import numpy as np

from auditor.remedies.amounts.remedy import AmountRemedy
from auditor.remedies.nodes.without_feature import Held, WithoutFeature
from auditor.tasks.amounts.system import amounts_of, giving
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System


class HeldAndLevelled(Held):
    """`plus` is then added to every amount."""

    plus: float = 0

    def apply(self, system: System) -> System:
        return giving(system, amounts_of(super().apply(system)) + self.plus)

    def describe(self, changed: System) -> str:
        level = f" Then add {self.plus:,g} to every amount, so that their mean stays."
        return super().describe(changed) + level * bool(self.plus)

    def levelled(self, system: System, development: Development) -> Self:
        cases = development.validation
        fall = (amounts_of(system) - amounts_of(self.apply(system)))[cases.nodes]
        return self.model_copy(
            update={"plus": float(f"{np.average(fall, weights=cases.weight):.3g}")}
        )


class AmountWithoutFeature(AmountRemedy, WithoutFeature):
    candidate = HeldAndLevelled
