"""Adam through torch's functional form, as the optimiser classes take seconds to import."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """The rate climbs to `rate` over the first `warm_up` steps."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        rate: float,
        *,
        decay: float = 0,
        epsilon: float = 1e-8,
        warm_up: int = 1,
    ) -> None:
        self.parameters = list(parameters)
        self._rate = rate
        self._decay = decay
        self._epsilon = epsilon
        self._warm_up = warm_up
        self._means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._steps = [torch.zeros(()) for _ in self.parameters]

    def minimise(self, loss: Tensor) -> None:
        self.step(torch.autograd.grad(loss, self.parameters, materialize_grads=True))

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor]) -> None:
        adam(
            self.parameters,
            list(gradients),
            self._means,
            self._squares,
            [],
            self._steps,
            foreach=False,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self._rate * min(1, (float(self._steps[0]) + 1) / self._warm_up),
            weight_decay=self._decay,
            eps=self._epsilon,
            maximize=False,
        )
