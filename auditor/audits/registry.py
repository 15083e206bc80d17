"""Every kind of task. The first that claims a spec audits it."""

from dataclasses import replace

from auditor.audits.advice import CONTROL
from auditor.audits.amounts.kind import AMOUNTS
from auditor.audits.kind import TaskKind
from auditor.audits.lists.kind import LISTS
from auditor.audits.nodes.kind import CLASSES
from auditor.errors import InputError
from auditor.remedies.search import eligible
from auditor.results.remedies import FURTHER, NO_REMEDY
from auditor.spec.loader import Request

KINDS: tuple[TaskKind, ...] = (LISTS, AMOUNTS, CLASSES)
TASKS: dict[str, TaskKind] = {kind.name: kind for kind in KINDS}


def resolve(request: Request) -> tuple[TaskKind, Request]:
    """Returns the spec's task, and the request with that task's defaults.

    A key that the task would ignore is refused.
    """
    spec = request.spec
    kind = next(each for each in TASKS.values() if each.claims(spec))
    criteria = spec.criteria if "criteria" in spec.model_fields_set else []
    for other in reversed(TASKS.values()):
        stray = [key for key in other.own_keys if key not in kind.own_keys and spec.states(key)]
        if other.output != kind.output:
            stray += [each.metric for each in criteria if each.measure.reads == other.output]
        if stray:
            raise InputError(f"{stray[0]} is for {other.noun}, and the spec is for {kind.noun}.")
    if taken := spec.challengers.keys() & {*kind.remedies, *FURTHER, NO_REMEDY, CONTROL}:
        raise InputError(f"challengers: {min(taken)!r} is the name of a remedy. Give it another.")
    eligible(kind.remedies, spec)
    return kind, replace(request, spec=kind.with_defaults(spec))
