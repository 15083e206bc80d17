"""Getting the submitted model, at whichever level of access the spec gives."""

from dataclasses import replace
from typing import Any

import numpy as np

from auditor.graph.source import Source
from auditor.models.baseline import Baseline, without_links
from auditor.models.kinds import kind_of
from auditor.models.submitted import Submitted
from auditor.spec.loader import Request
from auditor.stages.setting import Setting


def submit(
    setting: Setting, request: Request, source: Source, kind: Any, weights: Any = None
) -> Submitted:
    kind = Baseline(request, weights) if weights else kind or kind_of(request)
    dataset = setting.dataset
    submitted = kind.submit(source, dataset.graph, dataset.known, setting.seed, setting.runner)
    if source.split is not None or submitted.access == "trained":
        return submitted
    warning = (
        "The owner supplied no split, so the model may have been trained on the test nodes. "
        "Its accuracy may be overstated and its gaps understated."
    )
    return replace(submitted, notes=[warning, *submitted.notes])


def without_edges(setting: Setting) -> np.ndarray | None:
    dataset = setting.dataset
    return without_links(
        setting.spec.model, dataset.graph, dataset.known, setting.seed, setting.runner
    )
