"""The model without a feature, for amounts, whose mean is then put back where it was."""

from typing import Self

import numpy as np

from auditor.remedies.amounts.moving import Move
from auditor.remedies.amounts.remedy import AmountRemedy
from auditor.remedies.nodes.without_feature import Held, WithoutFeature
from auditor.tasks.amounts.system import amounts_of, giving
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System


class HeldAndLevelled(Held):
    """Every amount then makes the `move`."""

    move: Move = Move()

    def apply(self, system: System) -> System:
        return giving(system, self.move.of(amounts_of(super().apply(system))))

    def describe(self, changed: System) -> str:
        level = f" Then, so that the mean amount stays, {self.move.in_words} for everybody."
        return super().describe(changed) + level * bool(self.move.in_words)

    def levelled(self, system: System, development: Development) -> Self:
        """The mean is not put back if that harms a group, as sharing out a surcharge does."""
        cases = development.validation
        held = amounts_of(self.apply(system))[cases.nodes]
        fall = np.average(amounts_of(system)[cases.nodes] - held, weights=cases.weight)
        levelled = self.model_copy(update={"move": Move.by(float(fall), held, cases.weight)})
        judge = AmountWithoutFeature().judge(development)
        return self if judge.harms(levelled.apply(system)) else levelled


class AmountWithoutFeature(AmountRemedy, WithoutFeature):
    candidate = HeldAndLevelled
