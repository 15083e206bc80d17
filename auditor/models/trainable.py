"""A copy of a team's module that can be trained further."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from auditor.models.code import their_code
from auditor.models.supplied import Supplied

State = dict[str, np.ndarray]


class Trainable:
    """Starts from the submitted weights, on the audited graph. The original is not touched."""

    def __init__(self, submitted: Supplied) -> None:
        self._submitted = submitted
        self._copy = self._copied()
        self.parameters = [
            parameter.requires_grad_()
            for parameter in self._copy.module.parameters()
            if parameter.is_floating_point()
        ]

    def logits(self, *, training: bool) -> Tensor:
        """(nodes, classes), differentiable in the parameters. Dropout uses torch's generator."""
        self._copy.module.train(training)
        return self._copy.forward()

    def state(self) -> State:
        """The weights as they stand, under the module's own names."""
        tensors = self._copy.module.state_dict()
        return {name: _array(each) for name, each in tensors.items() if isinstance(each, Tensor)}

    def load(self, state: State) -> None:
        """Goes back to these weights."""
        _load(self._copy, state)

    def model(self, state: State) -> Supplied:
        """A frozen Model with these weights."""
        frozen = self._copied()
        _load(frozen, state)
        return frozen

    def _copied(self) -> Supplied:
        with their_code("Copying the model"):
            return replace(self._submitted, module=copy.deepcopy(self._submitted.module))


def _array(tensor: Tensor) -> np.ndarray:
    widened = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
    return widened.detach().cpu().numpy().copy()


def _load(model: Supplied, state: State) -> None:
    tensors = {name: torch.tensor(array) for name, array in state.items()}
    with their_code("Loading retrained weights"):
        model.module.load_state_dict({**model.module.state_dict(), **tensors})
