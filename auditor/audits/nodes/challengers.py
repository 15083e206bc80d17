"""Running the owner's challengers on the audited data."""

from collections.abc import Mapping

import numpy as np

from auditor.audits.kind import TaskKind
from auditor.codes import NONE
from auditor.errors import InputError
from auditor.models.model import Outputs
from auditor.remedies.challenger import Challenger
from auditor.remedies.remedy import Remedy
from auditor.spec.loader import Request
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.task import NodeTask


def challengers(
    kind: TaskKind, request: Request, task: NodeTask, development: Development
) -> Mapping[str, Remedy[System, Development]]:
    """Returns each as a remedy, by its name."""
    champion = development.submitted.whole
    like = next(iter(kind.remedies.values()))
    found = {}
    for name in request.spec.challengers:
        own = request.of_challenger(name)
        try:
            with kind.open(own.changed(**dict(kind.with_defaults(own.spec))), True) as its_task:
                system = its_task.submit(development.work)
            if development.submitted is not champion:
                raise InputError("a large graph takes no challengers, unless `sample` is false.")
            _check(task, champion, its_task, system)
        except InputError as error:
            raise InputError(f"challengers.{name}: {error}") from None
        found[name] = Challenger(
            name, system.model.design, champion.answering(_for_cases(system, champion)), like
        )
    return found


def _for_cases(system: System, champion: System) -> Outputs:
    """Returns its outputs in the champion's graph, whose neighbourhoods may be of another size."""
    rows = np.minimum(np.arange(champion.graph.links.size), system.graph.links.size - 1)
    scores = system.outputs.probabilities
    return Outputs(system.outputs.decisions[rows], None if scores is None else scores[rows])


def _check(task: NodeTask, champion: System, its_task: NodeTask, system: System) -> None:
    """Refuses a challenger that could not be compared on the same cases, unseen by both."""
    cases = slice(champion.graph.scored)
    if not np.array_equal(task.source.ids, its_task.source.ids):
        raise InputError("it needs the rows one by one, so set `sample: false`.")
    if champion.classes != system.classes:
        raise InputError("give it the same model.classes as the audited model.")
    splits = [each.dataset.known.split[cases] for each in (task, its_task)]
    is_same_split = np.array_equal(splits[0], splits[1])
    if system.model.weights and (task.spec.folds or not is_same_split):
        raise InputError("it would be trained on cases that are tested. Give data.split.")
    lacking = (system.outputs.decisions[cases] == NONE) & (
        champion.outputs.decisions[cases] != NONE
    )
    if count := lacking.sum():
        example = champion.graph.ids[lacking.argmax()]
        raise InputError(f"it has no output for {count:,} cases, such as {example!r}.")
