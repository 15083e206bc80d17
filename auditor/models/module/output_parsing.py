"""Finding the class scores in what a team's module returns, and making logits of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from auditor.errors import ModelError
from auditor.graph.schema import Schema
from auditor.spec.model import ModelSpec

USUAL_KEYS = {"logits", "logit", "out", "output", "scores", "pred"}
RESHAPING = ("View", "Squeeze", "Unsqueeze", "Reshape", "Select", "Slice", "ToCopy", "UnsafeView")

Place = tuple[str, ...]


@dataclass(frozen=True)
class Reading:
    """Where the scores stand in the returned value, what they are, and whose a single one is."""

    place: Place
    kind: str
    single_class: int

    @property
    def pairing(self) -> Tensor:
        """The matrix that makes two classes' logits of a single one. An amount stays one."""
        return torch.eye(1) if self.kind == "amount" else torch.eye(2)[[self.single_class]]

    def tensor(self, returned: Any) -> Tensor:
        found = dict(_tensors(returned)).get(self.place)
        if found is None or found.dim() not in (1, 2):
            raise ModelError("The model's forward did not return the same things on every graph.")
        return found

    def logits(self, scores: Tensor) -> Tensor:
        """(nodes, classes), from (nodes,) or (nodes, outputs)."""
        scores = scores.float()[:, None] if scores.dim() == 1 else scores.float()
        single = scores.shape[1] == 1
        if self.kind == "amount":
            return scores
        if self.kind == "logits":
            return self._paired(torch.zeros_like(scores), scores) if single else scores
        probabilities = scores.exp() if self.kind == "log_probabilities" else scores
        if single:
            probabilities = self._paired(1 - probabilities, probabilities)
        if (probabilities < 0).any() or ((probabilities.sum(dim=1) - 1).abs() > 0.02).any():
            raise ModelError(
                f"model.output is {self.kind}, but the outputs are not. Are they logits? If each"
                " class has a sigmoid of its own, return what goes into it."
            )
        whole = self.kind == "log_probabilities" and not single
        return scores if whole else probabilities.clamp(min=1e-30).log()

    def _paired(self, other: Tensor, own: Tensor) -> Tensor:
        return torch.cat([other, own] if self.single_class else [own, other], dim=1)


def find_scores(
    returned: Any, spec: ModelSpec, schema: Schema, rows: tuple[int, ...], classes: int
) -> Place:
    """The one tensor that has a row for each scored node, and fits the classes."""
    found = {
        place: tensor
        for place, tensor in _tensors(returned)
        if tensor.dim() in (1, 2) and len(tensor) in rows and tensor.is_floating_point()
    }
    others = set(schema.node_types) - {schema.node_types[schema.scored]}
    places = [place for place in found if not others & set(place)]
    if spec.output_key:
        named = [place for place in places if spec.output_key in place]
        if not named:
            raise ModelError(
                f"model.output_key is {spec.output_key!r}, but the model's scores could be in:"
                f" {', '.join(map(written, places)) or 'nothing that it returns'}."
            )
        places = named
    if not places:
        whose = schema.node_types[schema.scored] or "node"
        raise ModelError(
            f"The model's forward must return a tensor with a row for each {whose}, alone or in a"
            " tuple or dictionary."
        )
    fitting = [
        place
        for place in places
        if (width := found[place][0].numel()) == classes or (width, classes) == (1, 2)
    ]
    places = [place for place in fitting if USUAL_KEYS & set(place)] or fitting or places[:1]
    if len(places) > 1:
        raise ModelError(
            f"The model returns several tensors that could be its scores: set model.output_key to"
            f" one of {', '.join(map(written, places))}."
        )
    return places[0]


def written(place: Place) -> str:
    return repr(".".join(place))


def last_operation(scores: Tensor) -> str:
    """The name of the function that made the scores, as autograd recorded it."""
    step: Any = scores.grad_fn
    while step is not None and step.name().startswith(RESHAPING):
        step = step.next_functions[0][0]
    if step is None:
        return ""
    name = step.name().partition("Backward")[0]
    inner = step.next_functions[0][0] if name == "Log" else None
    return name + (inner.name().partition("Backward")[0] if inner else "")


def _tensors(value: Any, place: Place = ()) -> Iterator[tuple[Place, Tensor]]:
    if isinstance(value, Tensor):
        yield place, value
    elif isinstance(value, Mapping | list | tuple) and len(place) < 3:
        named = value._asdict() if hasattr(value, "_asdict") else value
        for key, inner in named.items() if isinstance(named, Mapping) else enumerate(named):
            yield from _tensors(inner, (*place, str(key)))
