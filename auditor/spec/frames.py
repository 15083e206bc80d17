"""Data frames in a spec's values, wherever it could name a table's file."""

import sys
from dataclasses import dataclass, field
from typing import Any

from auditor.errors import InputError

MODELS = ("factory", "command", "architecture", "recommendations", "embeddings")


def is_frame(value: Any) -> bool:
    """Returns whether it is a pandas data frame, without importing pandas."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


@dataclass
class FrameNames:
    """Gives each frame the name that stands for it in the spec, and in messages."""

    frames: dict[str, Any] = field(default_factory=dict)

    def named(self, value: Any, key: str = "") -> Any:
        """Returns the value with each frame in it replaced by its name."""
        if isinstance(value, dict):
            return {name: self.named(each, f"{key}.{name}") for name, each in value.items()}
        if not is_frame(value):
            return value
        own = f"the frame for {key.strip('.').removesuffix('.file')}"
        name = next((name for name, each in self.frames.items() if each is value), own)
        self.frames[name] = value
        return name


def with_node_table(values: dict[str, Any], frame: Any, *, has_module: bool) -> dict[str, Any]:
    """Returns a spec's values with this frame as its node table, wherever that is named.

    The frame holds the model's outputs too, if the spec names their column or nothing else could.
    """
    data, model = (values.get(name) or {} for name in ("data", "model"))
    if not isinstance(data, dict) or not isinstance(model, dict):
        return values  # the schema refuses them
    data = {key: value for key, value in data.items() if key not in ("file", "dataset")}
    nodes = data.get("nodes")
    if isinstance(nodes, dict):
        if not isinstance(scored := nodes.get(data.get("scored")), dict):
            raise InputError("This graph has several tables. Put each frame in place of its file.")
        replaced = scored.get("file")
        data["nodes"] = nodes | {data["scored"]: scored | {"file": frame}}
    else:
        replaced, data["nodes"] = nodes, frame
    names_outputs = bool({"score", "decision"} & model.keys()) and "command" not in model
    has_other_model = has_module or "edges" in data or any(key in model for key in MODELS)
    if names_outputs or not has_other_model:
        model = {"predictions": frame} | model
    return _replacing(values | {"data": data, "model": model}, replaced, frame)


def _replacing(value: Any, table: Any, frame: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _replacing(each, table, frame, name) for name, each in value.items()}
    is_same = (
        value == table if isinstance(value, str) and isinstance(table, str) else value is table
    )
    return frame if is_same and key in ("file", "predictions") else value
