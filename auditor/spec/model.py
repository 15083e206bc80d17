"""The spec's keys for the submitted model."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from auditor.spec.keys import SpecSection, Text, Texts, key

MOST_DRAWN = 200
Architecture = Literal["gcn", "sage", "gin", "gat", "sgc", "rgcn", "lightgcn", "mlp"]


class ModelSpec(SpecSection):
    """The model under audit: a design to train, a module, a command or recorded outputs."""

    architecture: Architecture = key(
        "gcn",
        "The design of a trained baseline or alternative. For a typed graph, `rgcn`; for a"
        " recommender, `lightgcn`. `mlp` reads no links.",
    )
    layers: int = key(2, "Rounds of message passing.", ge=1, le=3)
    hidden: int = key(16, "Hidden width.", ge=1, le=1024)
    epochs: int = key(200, "Training epochs; the best on validation nodes is kept.", ge=1, le=20000)
    factory: Text | None = key(
        None, "`file.py:function` or `package.module:function` that builds the team's own module."
    )
    preprocess: Text | None = key(
        None, "`file.py:function` that turns the node table into the module's features."
    )
    command: Texts = key([], "A program and its arguments, which scores graphs on request.")
    calls: int = key(200, "How many graphs the command may be asked to score.", ge=10, le=100000)
    timeout: float = key(600, "The seconds that the command may take over one graph.", gt=0)
    files: Texts = key([], "Further files that the model reads, to be hashed with the inputs.")
    arguments: dict[str, Any] = key({}, "Keyword arguments for the factory.")
    weights: Text | None = key(None, "The module's state dict, or a safetensors file.")
    untrained: bool = key(False, "Allows a factory with no `weights`, and audits what it builds.")
    relations: Texts = key([], "The link types in the order that the module numbers them.")
    fanout: Annotated[list[Annotated[int, Field(ge=-1, le=MOST_DRAWN)]], Field(max_length=4)] = key(
        [],
        "Neighbours drawn of each relation, at up to four hops, as `[10, 10]`. -1 is all.",
    )
    output: Literal["logits", "log_probabilities", "probabilities", "amount"] = key(
        "logits", "What the module returns. `amount` is for any model that gives one, as a price."
    )
    output_key: Text | None = key(
        None, "Which key or position holds the outputs, if the module returns several things."
    )
    classes: Texts | None = key(None, "The order of the outputs. Default: the labels, sorted.")
    predictions: Text | None = key(
        None, "Recorded predictions or scores. Beside `factory`, scores that it must reproduce."
    )
    recommendations: Text | None = key(
        None, "A recommender's recorded lists: the link's two id columns, and `rank` or `score`."
    )
    embeddings: dict[Text, Text] = key(
        {}, "A recommender's embeddings: for each type, a table of its ids and numbers."
    )
    score: Text | None = key(None, "The recorded column of scores. Default: `score`.")
    decision: Text | None = key(None, "The recorded column of decisions. Default: `prediction`.")
    by_score_alone: bool = key(
        False, "Audit what the recorded scores give, though their table holds other decisions."
    )
    score_scale: Literal["probability", "percent", "points"] | None = key(
        None, "What recorded scores are. Default: probabilities if from 0 to 1, or else points."
    )
    score_class: Text | None = key(None, "The class that a single score or output is for.")
    cutoff: float | None = key(None, "Decide `score_class` from this score up, on its own scale.")

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        ways = self.filled("factory", "command", "embeddings", "recommendations")
        if len(ways) > 1 and (ways[1:] != ["recommendations"] or self.embeddings):
            raise ValueError(f"give {ways[0]} or {ways[1]}, not both")
        if not self.factory and (stray := self.filled("weights", "preprocess")):
            raise ValueError(f"{stray[0]} needs a factory that builds the module")
        for name in self.filled("factory", "preprocess"):
            if ":" not in getattr(self, name):
                raise ValueError(f"{name} is written as file.py:function")
        recorded = self.predictions or self.command
        if not recorded and (stray := self.filled("score", "decision", "score_scale")):
            raise ValueError(f"{stray[0]} describes recorded outputs, and predictions is not given")
        if 0 in self.fanout:
            raise ValueError("fanout has a 0: leave that hop out")
        if self.by_score_alone and self.decision:
            raise ValueError("give decision or by_score_alone, and not both")
        if self.cutoff is not None and self.score_class is None:
            raise ValueError("cutoff needs score_class, the class whose score is cut")
        if self.cutoff is not None and not 0 < self.cutoff < 1 and (self.factory or not recorded):
            raise ValueError("cutoff is a probability here, so it must be between 0 and 1")
        return self

    @property
    def is_supplied(self) -> bool:
        """Whether the spec names a model or its outputs, so that the audit trains none."""
        return bool(self.filled("predictions", "factory", "command"))

    @property
    def outputs_only(self) -> bool:
        """Whether recorded outputs are all that there is of the model."""
        return bool(self.predictions) and not self.factory and not self.command
