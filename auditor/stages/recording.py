"""The parts of the results that describe the audit itself: its statements, style and inputs."""

import base64
import datetime
import mimetypes
from pathlib import Path
from typing import Any

from auditor.errors import InputError
from auditor.folder.manifest import sha256
from auditor.graph.source import Source
from auditor.report.html import read_templates
from auditor.results.audit import About, InputFile, Provenance, Style
from auditor.runtime.cache import fingerprint, versions
from auditor.spec.loader import Request
from auditor.stages.setting import Setting

MAX_LOGO_BYTES = 1_000_000


def about(request: Request) -> About:
    stated = request.spec.about
    date = stated.date or datetime.date.today()
    return About(
        title=request.spec.title,
        model=stated.model,
        owner=stated.owner,
        purpose=stated.purpose,
        date=date,
    )


def style(request: Request) -> Style:
    spec = request.spec.report
    return Style(
        paper=spec.paper,
        colour=spec.colour,
        logo=_logo(request.path(spec.logo)) if spec.logo else None,
        templates=read_templates(request.path(spec.templates)) if spec.templates else {},
        pseudonymised=spec.pseudonymise,
    )


def _logo(file: Path) -> str:
    kind = mimetypes.guess_type(file)[0]
    if (
        kind not in ("image/png", "image/jpeg", "image/svg+xml")
        or file.stat().st_size > MAX_LOGO_BYTES
    ):
        raise InputError(f"report.logo: {file.name} must be a PNG, JPEG or SVG of at most 1 MB.")
    return f"data:{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"


def input_files(request: Request) -> list[InputFile]:
    return [
        InputFile(key=key, name=written, sha256=sha256(request.path(written)))
        for key, written in request.inputs().items()
    ]


def _without_blanks(values: Any) -> Any:
    """Drops empty lists and mappings where they are the default."""
    if isinstance(values, list):
        return [_without_blanks(item) for item in values]
    if not isinstance(values, dict):
        return values
    filled = {
        key: value for key, value in values.items() if value not in ([], {}) or key == "features"
    }
    return {
        key: value if key == "arguments" else _without_blanks(value)
        for key, value in filled.items()
    }


def provenance(
    setting: Setting, request: Request, source: Source, inputs: list[InputFile], date: datetime.date
) -> Provenance:
    spec = setting.spec.model_dump(mode="json", exclude_none=True)
    spec["about"]["date"] = date.isoformat()
    spec = _without_blanks(spec)
    inputs = inputs + [
        InputFile(key="data.dataset", name=file.name, sha256=sha256(file)) for file in source.files
    ]
    command = f"audit run {request.file.name if request.file else 'spec.yaml'}"
    if source.in_memory:
        digest = fingerprint([setting.dataset.graph, setting.dataset.labels])
        inputs.append(InputFile(key="in memory", name="the graph", sha256=digest))
    if source.in_memory or (source.declared is not None and not setting.spec.model.factory):
        command = "auditor.run(spec, ...) in Python, with the same objects"
    elif setting.spec.model.factory:
        command += " --trust-code"
    return Provenance(
        spec=spec, inputs=inputs, versions=versions(), seed=setting.seed, command=command
    )
