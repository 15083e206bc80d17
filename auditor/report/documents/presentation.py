"""Turning the spec's `about` and `report` sections into the records that the results carry."""

import base64
import mimetypes
from collections.abc import Callable
from pathlib import Path

from auditor.errors import InputError
from auditor.report.documents.html import read_templates
from auditor.results.presentation import Style
from auditor.spec import presentation as stated

MAX_LOGO_BYTES = 1_000_000
LOGO_TYPES = ("image/png", "image/jpeg", "image/svg+xml")


def style_of(report: stated.ReportSpec, path: Callable[[str], Path]) -> Style:
    """Returns the look, with the logo and templates read in. `path` finds a file of the spec's."""
    return Style(
        page_size=report.paper,
        colour=report.colour,
        logo=_logo(path(report.logo)) if report.logo else None,
        templates=read_templates(path(report.templates)) if report.templates else {},
        pseudonymised=report.pseudonymise,
        identifies=report.identify,
    )


def _logo(file: Path) -> str:
    kind = mimetypes.guess_type(file)[0]
    if kind not in LOGO_TYPES or file.stat().st_size > MAX_LOGO_BYTES:
        raise InputError(f"report.logo: {file.name} must be a PNG, JPEG or SVG of at most 1 MB.")
    return f"data:{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"
