"""Moving amounts by a sum or, where a sum would make a price negative, by a factor."""

import numpy as np

from auditor.results.record import Record


class Move(Record):
    """Amounts are multiplied by `times`, and then get `plus`. None is taken below `least`."""

    times: float = 1
    plus: float = 0
    least: float | None = None

    @classmethod
    def by(cls, change: float, amounts: np.ndarray, weights: np.ndarray) -> "Move":
        """Returns the move that changes these amounts' mean by so much."""
        least = float(amounts.min(initial=np.inf))
        if not 0 <= least < np.inf:
            return cls(plus=float(f"{change:.3g}"))
        if least + change > 0 or change >= 0:
            return cls(plus=float(f"{change:.3g}"), least=(least + min(change, 0)) / 2)
        times = max(1 + change / np.average(amounts, weights=weights), 0)
        return cls(times=float(f"{times:.3g}"))

    def of(self, amounts: np.ndarray) -> np.ndarray:
        moved = self.times * amounts + self.plus
        return moved if self.least is None else np.maximum(moved, np.minimum(amounts, self.least))

    @property
    def in_words(self) -> str:
        """An imperative, or nothing if it moves nothing."""
        if self.times != 1:
            return f"take off {1 - self.times:.1%}"
        return f"{'add' if self.plus > 0 else 'take off'} {abs(self.plus):,g}" if self.plus else ""
