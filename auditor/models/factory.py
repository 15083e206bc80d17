"""Building a team's own module from their code and weights."""

import runpy
from dataclasses import dataclass, field

import torch

from auditor.errors import InputError, suggestion
from auditor.graph.memory import MemoryLimit
from auditor.models.checkpoint import load_weights
from auditor.models.code import Imports, their_code
from auditor.spec.loader import Request


@dataclass(frozen=True, eq=False)
class Built:
    """A team's module, and the Python modules of theirs that it runs with."""

    module: torch.nn.Module
    imports: Imports = field(default_factory=Imports)


def build_module(request: Request) -> Built:
    """Runs the team's code: the caller has checked `--trust-code`."""
    spec = request.spec.model
    written, _, name = str(spec.factory).rpartition(":")
    file = request.path(written).resolve()
    imports = Imports(list(dict.fromkeys([file.parent, request.folder.resolve()])))
    with imports.active(), their_code(f"model.factory: {file.name}"):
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
        load_weights(module, request.path(spec.weights), MemoryLimit.of(request.max_memory))
    return Built(module, imports)
