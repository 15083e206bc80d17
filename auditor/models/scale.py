"""The scale of recorded scores, and its place between 0 and 1."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel


class Scale(BaseModel, frozen=True):
    """An increasing map into the unit interval. Points go through an arctangent, `centre` to 0.5.

    That keeps their order however far they range, but does not make them probabilities.
    """

    kind: Literal["probability", "percent", "points"] = "probability"
    centre: float = 0
    width: float = 1

    @property
    def is_probability(self) -> bool:
        """Whether calibration means anything."""
        return self.kind != "points"

    def to_unit(self, scores: Any) -> Any:
        """Scores in the user's units, as values between 0 and 1."""
        if self.kind == "points":
            return 0.5 + np.arctan((scores - self.centre) / self.width) / np.pi
        return scores / 100 if self.kind == "percent" else scores

    def to_score(self, values: Any) -> Any:
        """Values between 0 and 1, in the user's units."""
        if self.kind == "points":
            return self.centre + self.width * np.tan(np.pi * (values - 0.5))
        return values * 100 if self.kind == "percent" else values
