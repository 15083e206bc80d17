"""Building a team's own module from their code and weights."""

import contextlib
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import load_file

from auditor.errors import InputError, suggestion
from auditor.spec.loader import Request


def build_module(request: Request) -> torch.nn.Module:
    """Runs the team's code: the caller has checked `--trust-code`."""
    spec = request.spec.model
    written, _, name = str(spec.factory).rpartition(":")
    file = request.path(written)
    with _importing_from(file.parent), their_code(f"model.factory: {file.name}"):
        namespace = runpy.run_path(str(file), run_name=file.stem)
        if not callable(namespace.get(name)):
            offered = [key for key, value in namespace.items() if callable(value)]
            raise InputError(
                f"model.factory: {file.name} has no {name!r}. {suggestion(name, offered)}"
            )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(request.spec.seed)
            module = namespace[name](**spec.arguments)
    if not isinstance(module, torch.nn.Module):
        raise InputError(
            f"model.factory: {name} returned {type(module).__name__}, not a torch module."
        )
    if spec.weights:
        state = _state(request.path(spec.weights))
        with their_code(f"model.weights: loading {spec.weights} into the module"):
            module.load_state_dict(state)
    return module


@contextlib.contextmanager
def their_code(what: str) -> Iterator[None]:
    """Turns whatever the team's code raises into a message."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        detail = " ".join(str(error).split())[:500]
        raise InputError(f"{what} raised {type(error).__name__}: {detail}") from None


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _state(file: Path) -> dict[str, torch.Tensor]:
    try:
        if file.suffix == ".safetensors":
            return load_file(file)
        state = torch.load(file, map_location="cpu", weights_only=True)
        return next(
            (state[key] for key in ("state_dict", "model_state_dict") if key in state), state
        )
    except Exception:  # each loader raises its own types for each kind of damage
        raise InputError(
            f"model.weights: {file.name} is not a state dict of plain tensors, and nothing else is "
            "unpickled. Write it with torch.save(model.state_dict(), path), or as safetensors."
        ) from None
