"""The ways of supplying a model. The first that recognises the request is used."""

from typing import Any

from auditor.models.baseline import Baseline
from auditor.models.command import Command
from auditor.models.module import OwnModule
from auditor.models.recorded import Recorded
from auditor.models.submitted import ModelKind
from auditor.spec.loader import Request

KINDS: list[type[ModelKind]] = [OwnModule, Command, Recorded, Baseline]


def kind_of(request: Request, in_memory: Any = None) -> ModelKind:
    """`in_memory` is the model passed from Python, if any. None of the team's code runs yet."""
    return next(filter(None, (kind.of(request, in_memory) for kind in KINDS)))
