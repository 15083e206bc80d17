"""The ways of supplying a model. The first that recognises the request is used."""

from auditor.models.kinds.baseline import Baseline
from auditor.models.kinds.command import Command
from auditor.models.kinds.module import OwnModule
from auditor.models.kinds.recorded import Recorded
from auditor.models.submitted import ModelKind
from auditor.spec.loader import Request

KINDS: list[type[ModelKind]] = [OwnModule, Command, Recorded, Baseline]


def kind_of(request: Request) -> ModelKind:
    """None of the team's code runs yet."""
    return next(filter(None, (kind.of(request) for kind in KINDS)))
