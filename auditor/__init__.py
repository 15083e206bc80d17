"""Fairness audit reports for graph neural networks."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.errors import AuditError, InputError

if TYPE_CHECKING:
    from auditor.results.audit import Results
    from auditor.spec.schema import Spec

__all__ = ["AuditError", "InputError", "run"]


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
) -> "Results":
    """Runs an audit, as `audit run` does, and returns what `results.json` holds.

    `spec` is a YAML file or a mapping with the same keys. `data` is a PyG `Data` and `model` a
    torch module; each replaces the spec's own, and neither is changed. The folder goes to `out`
    or, by default, beside a spec file. With a mapping and no `out`, nothing is written.
    """
    from auditor.spec.loader import load, require_trust

    request = load({} if spec is None else spec, in_memory=data is not None)
    require_trust(request, trust_code or model is not None)
    from auditor import pipeline  # torch is imported only once the spec is known to be sound

    options = pipeline.Options(pdf, cache, device, ray, max_memory)
    return pipeline.run(request, Path(out) if out else request.default_out, options, data, model)
