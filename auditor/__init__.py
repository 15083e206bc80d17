"""Fairness audit reports for graph neural networks."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from auditor.errors import AuditError, InputError

if TYPE_CHECKING:
    from pandas import DataFrame

    from auditor.results.audit import Results
    from auditor.results.lists import ListResults
    from auditor.spec.loader import Request
    from auditor.spec.schema import Spec

__all__ = ["AuditError", "InputError", "apply", "run"]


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

    `spec` is a YAML file or a mapping with the same keys. `data` is a PyG graph and `model` a
    torch module; each replaces the spec's own, and neither is changed. The folder goes to `out`
    or, by default, beside a spec file. With a mapping and no `out`, nothing is written.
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
    `folder`. Returns a row for each node, and writes them to `out` as CSV if that is given.
    """
    request = _request(spec, data, model, trust_code)
    from auditor.commands import apply as command

    return command.apply(Path(folder), request, remedy, Path(out) if out else None)


def _request(spec: Any, data: Any, model: Any, trust_code: bool) -> "Request":
    from auditor.spec.loader import load, require_trust

    request = load({} if spec is None else spec, in_memory=data is not None)
    require_trust(request, trust_code or (model is not None and not request.spec.challengers))
    return replace(request, data=data, module=model)
