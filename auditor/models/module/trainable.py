"""A copy of a team's module that can be trained further."""

import contextlib
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from auditor.errors import ModelError
from auditor.models.module.checks import private_copy
from auditor.models.module.code import their_code
from auditor.models.module.supplied import Supplied

State = dict[str, np.ndarray]


class Trainable:
    """Starts from the submitted weights, on the audited graph. The original is not touched."""

    def __init__(self, submitted: Supplied) -> None:
        self._submitted = submitted
        self._copy = self._copied()
        self.parameters = [each.requires_grad_() for each in _weights(self._copy)]

    @classmethod
    def suits(cls, submitted: Supplied) -> bool:
        """Whether gradients reach its weights. Steps in half precision would be rounded away."""
        weights = _weights(submitted)
        if not weights or any(each.element_size() < 4 for each in weights):
            return False
        with contextlib.suppress(ModelError, RuntimeError), torch.enable_grad():
            trial = cls(submitted)
            total = trial.logits(training=False).sum()
            torch.autograd.grad(total, trial.parameters, allow_unused=True)
            return True
        return False

    def logits(self, *, training: bool) -> Tensor:
        """(nodes, classes), differentiable in the parameters. Dropout uses torch's generator."""
        self._copy.module.train(training)
        return self._copy.forward()

    def state(self) -> State:
        """The weights as they stand, under the module's own names."""
        tensors = self._copy.module.state_dict()
        return {
            name: _array(each)
            for name, each in tensors.items()
            if isinstance(each, Tensor) and not is_lazy(each)
        }

    def load(self, state: State) -> None:
        """Goes back to these weights."""
        _load(self._copy, state)

    def model(self, state: State) -> Supplied:
        """A frozen Model with these weights."""
        frozen = self._copied()
        _load(frozen, state)
        return frozen

    def _copied(self) -> Supplied:
        submitted = self._submitted
        return replace(submitted, module=private_copy(submitted.module, submitted.imports))


def _weights(model: Supplied) -> list[torch.nn.Parameter]:
    parameters = (each for each in model.module.parameters() if not is_lazy(each))
    return [each for each in parameters if each.is_floating_point()]


def _array(tensor: Tensor) -> np.ndarray:
    widened = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
    return widened.detach().cpu().numpy().copy()


def _load(model: Supplied, state: State) -> None:
    tensors = {name: torch.tensor(array) for name, array in state.items()}
    with their_code("Loading retrained weights"):
        model.module.load_state_dict({**model.module.state_dict(), **tensors})
