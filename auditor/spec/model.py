"""The spec's keys for the submitted model."""

from typing import Any, Literal, Self

from pydantic import model_validator

from auditor.spec.keys import Section, Text, Texts, key

Architecture = Literal["gcn", "sage", "gin", "gat", "sgc"]


class ModelSpec(Section):
    architecture: Architecture = key("gcn", "The design of a trained baseline or alternative.")
    layers: int = key(2, "Rounds of message passing.", ge=1, le=3)
    hidden: int = key(16, "Hidden width.", ge=1, le=1024)
    epochs: int = key(200, "Training epochs; the best on validation nodes is kept.", ge=1, le=20000)
    factory: Text | None = key(None, "`file.py:function` that builds the team's own module.")
    arguments: dict[str, Any] = key({}, "Keyword arguments for the factory.")
    weights: Text | None = key(None, "The module's state dict, or a safetensors file.")
    output: Literal["logits", "log_probabilities", "probabilities"] = key(
        "logits", "What the module returns."
    )
    classes: Texts | None = key(None, "The order of the outputs. Default: the labels, sorted.")
    predictions: Text | None = key(
        None, "Recorded predictions or scores. Beside `factory`, scores that it must reproduce."
    )
    score_class: Text | None = key(None, "The class that a single score or output is for.")
    cutoff: float | None = key(None, "Decide `score_class` from this score up.", gt=0, lt=1)

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if self.weights and not self.factory:
            raise ValueError("weights needs a factory that builds the module")
        if self.factory and ":" not in self.factory:
            raise ValueError("factory is written as file.py:function")
        if self.cutoff is not None and self.score_class is None:
            raise ValueError("cutoff needs score_class, the class whose score is cut")
        return self
