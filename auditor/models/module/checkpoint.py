"""Finding a module's weights in a checkpoint, however the training script wrapped them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from auditor.errors import InputError
from auditor.models.module.code import their_code
from auditor.readers.torch_file import load_saved
from auditor.tables.memory import MemoryLimit

USUAL_PLACES = ("", "state_dict", "model_state_dict", "model")
COMPILED = "_orig_mod."  # torch.compile puts this before the names of whatever it wraps
MAX_NESTING = 3

State = dict[str, Any]


def load_weights(module: torch.nn.Module, file: Path, memory: MemoryLimit) -> None:
    """Loads every one of the module's weights from the file, or refuses it."""
    wanted = {name.replace(COMPILED, ""): name for name in module.state_dict()}
    states = dict(_states(_read(file, memory)))
    if not states:
        raise InputError(f"model.weights: {file.name} holds no named tensors.")
    fitting = {
        (place, prefix): {
            name.removeprefix(prefix): value
            for name, value in state.items()
            if name.startswith(prefix)
        }
        for place, state in states.items()
        for prefix in _prefixes(state, list(wanted))
    }
    usual = [key for key in fitting if key[0] in USUAL_PLACES]
    choices = [key for key in usual if key[1] in ("", "model.")] or usual or list(fitting)
    if len(choices) > 1:
        listed = " and ".join(repr(f"{place} {prefix}".strip()) for place, prefix in choices[:4])
        raise InputError(
            f"model.weights: {file.name} holds weights for this module under {listed}. Save the"
            " ones to audit in a file of their own."
        )
    state = fitting[choices[0]] if choices else max(states.values(), key=len)
    with their_code(f"model.weights: loading {file.name} into the module"):
        module.load_state_dict({wanted.get(name, name): value for name, value in state.items()})


def _read(file: Path, memory: MemoryLimit) -> Any:
    if file.suffix != ".safetensors":
        advice = "Save only the module’s state_dict(), with torch.save or as safetensors."
        return load_saved(file, memory, advice)
    memory.require_archive(file)
    try:
        return load_file(file)
    except SafetensorError as error:
        raise InputError(f"model.weights: {file.name} is damaged: {error}") from None


def _states(saved: Any, place: str = "", depth: int = 0) -> Iterator[tuple[str, State]]:
    """Each mapping of names to tensors, with where it stands in the checkpoint."""
    if isinstance(saved, list | tuple):
        saved = dict(enumerate(saved[:10]))
    if not isinstance(saved, Mapping) or depth > MAX_NESTING:
        return
    state = {
        name.replace(COMPILED, ""): value
        for name, value in saved.items()
        if isinstance(name, str)
        and (isinstance(value, torch.Tensor) or name.endswith("_extra_state"))
    }
    if state:
        yield place, state
    for name, inner in saved.items():
        yield from _states(inner, f"{place}.{name}".lstrip("."), depth + 1)


def _prefixes(state: State, wanted: list[str]) -> list[str]:
    """Each prefix, such as `model.` or none, under which the state has every wanted name."""
    first = wanted[0] if wanted else ""
    found = [name.removesuffix(first) for name in state if f".{name}".endswith(f".{first}")]
    return [prefix for prefix in found if all(prefix + name in state for name in wanted)]
