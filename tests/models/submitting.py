"""Reading a spec and submitting its model, with none of the later steps."""

import numpy as np
from scipy.special import softmax

from auditor.models.kinds.registry import kind_of
from auditor.population.dataset import prepare, read_source
from auditor.work import Work
from benchmarks.setup import request_of


def submit(spec, *, model=None, data=None, kinds=None):
    """The dataset and the submitted model. The kind is added to `kinds`, to be closed later."""
    request = request_of(spec, data, model)
    kind = kind_of(request)
    if kinds is not None:
        kinds.append(kind)
    source = kind.oriented(read_source(request, supplied=kind.reads_data_as_written))
    dataset = prepare(source, request.spec, 0)
    return dataset, kind.submit(source, dataset.graph, dataset.known, 0, Work())


def probabilities(logits):
    """A single logit is the second class's."""
    logits = np.asarray(logits.double() if hasattr(logits, "double") else logits, dtype=float)
    logits = logits.reshape(len(logits), -1)
    return softmax(np.hstack([0 * logits, logits]) if logits.shape[1] == 1 else logits, axis=1)
