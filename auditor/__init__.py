"""Fairness audit reports for graph neural networks."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from auditor.errors import AuditError, InputError

if TYPE_CHECKING:
    from pandas import DataFrame
    from torch import Tensor

    from auditor.commands.apply import LoadedRemedy
    from auditor.results.audit import Results
    from auditor.results.lists import ListResults
    from auditor.spec.loader import Request
    from auditor.spec.schema import Spec

__all__ = ["AuditError", "InputError", "apply", "gap_loss", "load", "load_remedy", "run"]


def run(
    spec: "str | Path | Mapping[str, Any] | Spec | None" = None,
    *,
    data: Any = None,
    model: Any = None,
    out: str | Path | None = None,
    pdf: bool = True,
    trust_code: bool = False,
    cache: bool = True,
    device: str = "cpu",
    ray: str | None = None,
    max_memory: float | None = None,
) -> "Results | ListResults":
    """Runs an audit, as `audit run` does, and returns what `results.json` holds.

    `spec` is a YAML file, or a mapping with the same keys, in which a data frame may stand for any
    table. `data` is a PyG graph or the node table's frame, and `model` a torch module; each
    replaces the spec's own, and neither is changed. The folder goes to `out` or, by default,
    beside a spec file. With a mapping and no `out`, nothing is written.
    """
    request = _request(spec, data, model, trust_code)
    from auditor.commands import run as command  # slow, so only once the spec is sound

    options = command.Options(pdf, cache, device, ray, max_memory)
    folder = Path(out) if out else request.default_out
    return cast("Results | ListResults", command.run(request, folder, options))


def apply(
    folder: str | Path,
    spec: "str | Path | Mapping[str, Any] | Spec | None" = None,
    *,
    out: str | Path | None = None,
    remedy: str | None = None,
    data: Any = None,
    model: Any = None,
    trust_code: bool = False,
) -> "DataFrame":
    """Runs an audit's recommended remedy, or the one named, on new data, as `audit apply` does.

    The data needs no labels. The model is the spec's, or `model`, or else the baseline saved in
    `folder`. With no spec, `data` is read as the audit read its own. Returns a row for each node,
    and writes them to `out` as CSV if that is given.
    """
    request = None if spec is None and data is not None else _request(spec, data, model, trust_code)
    from auditor.commands.apply import LoadedRemedy

    loaded = LoadedRemedy.of(Path(folder), remedy, model, trust_code)
    request = request or loaded.request_for(data)
    loaded.check_model(request)
    return loaded.rows(request, Path(out) if out else None)


def load(folder: str | Path) -> "Results | ListResults":
    """Returns the results of a stored audit, of any format. An altered folder is refused."""
    from auditor.audits.opening import open_unaltered

    return cast("Results | ListResults", open_unaltered(Path(folder))[0])


def load_remedy(
    folder: str | Path, *, model: Any = None, remedy: str | None = None, trust_code: bool = False
) -> "LoadedRemedy":
    """Returns a function from a frame or a graph to the rows of `apply`.

    The folder is verified and the model checked once, and not for each batch. Without `model`, it
    is the one that the audited spec names, whose code needs `trust_code`.
    """
    from auditor.commands.apply import LoadedRemedy

    loaded = LoadedRemedy.of(Path(folder), remedy, model, trust_code)
    loaded.check_model()
    return loaded


def gap_loss(scores: "Tensor", labels: Any, groups: Any) -> "Tensor":
    """Returns the paper's fairness loss (Liu et al. 2022, Eq. 8), to add to a training loss.

    For each class, that is the mean absolute difference between the scores of two of its members
    from different groups. It is averaged over the pairs of groups, and summed over the classes.

    `scores` are probabilities: (nodes, classes), or (nodes,) for class 1 of two. `labels` and
    `groups` are (nodes,). A node whose label or group is negative or missing is left out.
    """
    from auditor.remedies.nodes import surrogates

    return surrogates.gap_loss(scores, labels, groups)


def _request(spec: Any, data: Any, model: Any, trust_code: bool) -> "Request":
    from auditor.spec import loader

    request = loader.load({} if spec is None else spec, data=data, module=model)
    loader.require_trust(
        request, trust_code or (model is not None and not request.spec.challengers)
    )
    return request
