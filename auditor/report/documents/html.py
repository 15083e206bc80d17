"""Filling the templates."""

import base64
import hashlib
import re
from collections.abc import Callable, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup
from pydantic import BaseModel

from auditor.errors import InputError, TemplateError, suggestion
from auditor.report.documents.context import context
from auditor.report.layout.blocks import Cell, Marked, Picture
from auditor.results.audit import Audit
from auditor.results.findings import Finding, Rate

BUILT_IN = jinja2.PackageLoader("auditor.templates", ".")
SUFFIXES = (".html", ".css", ".md")
LONGEST_FIGURE = 22  # letters, which stay on one line
LONGER_THAN_A_WORD = r"\S{30}"  # only such a run may be broken, lest a table leave the page


class _Sandbox(ImmutableSandboxedEnvironment):
    """A team's templates travel in `results.json`, so rendering must not be able to run code."""

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, BaseModel) and attr not in type(obj).model_fields:
            return False  # pydantic's own methods can read and unpickle files
        return super().is_safe_attribute(obj, attr, value)


class _Compiled(jinja2.BytecodeCache):
    """Keeps compiled templates in memory. Jinja checks each against its source before use."""

    def __init__(self) -> None:
        self._kept: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._kept.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._kept[bucket.key] = bucket.bytecode_to_string()


COMPILED = {is_html: _Compiled() for is_html in (True, False)}  # they are compiled differently


def _replaceable() -> list[str]:
    return [name for name in BUILT_IN.list_templates() if name.endswith(SUFFIXES)]


def check_overrides(templates: dict[str, str]) -> None:
    """Refuses stored templates that replace one which is gone, as their words would be lost."""
    if gone := sorted(templates.keys() - _replaceable()):
        raise TemplateError(f"The template {gone[0]} is no longer part of the report.")


def read_templates(folder: Path) -> dict[str, str]:
    """Returns a team's templates by name, having checked their names and their syntax."""
    known = _replaceable()
    templates = {}
    for file in sorted(file for file in folder.iterdir() if file.suffix in SUFFIXES):
        if file.name not in known:
            advice = suggestion(file.name, known)
            raise InputError(f"{file} replaces no built-in template. {advice}")
        try:
            templates[file.name] = file.read_text(encoding="utf-8-sig")
            _Sandbox().parse(templates[file.name])
        except (UnicodeError, jinja2.TemplateSyntaxError) as error:
            raise InputError(f"{file}, line {getattr(error, 'lineno', 1)}: {error}") from None
    return templates


def markdown(text: Any) -> str:
    """Returns a text on one line, with nothing in it that Markdown would act on."""
    return re.sub(r"([\\`*_\[\]<>|#~$&@])", r"\\\1", " ".join(str(text).split()))


def _laid_out(cells: Sequence[Cell], verdict: Callable, rate: Callable) -> list[Any]:
    """Returns a row's cells, with findings and rates set by the macros given."""

    def lay_out(cell: Cell) -> Any:
        if isinstance(cell, Marked):
            aside = Markup(" <small>{}</small>").format(cell.aside) if cell.aside else ""
            return Markup('<span class="{}">{}</span>{}').format(cell.status, cell.text, aside)
        if isinstance(cell, Picture):
            return Markup('<img src="{}" alt="{}">').format(cell.source, cell.alt)
        if isinstance(cell, str) and re.search(LONGER_THAN_A_WORD, cell):
            return Markup('<span class="long unspaced">{}</span>').format(cell)
        if isinstance(cell, str) and len(cell) > LONGEST_FIGURE:
            return Markup('<span class="long">{}</span>').format(cell)
        if isinstance(cell, Finding):
            return verdict(cell)
        return rate(cell) if isinstance(cell, Rate) else cell

    return [lay_out(cell) for cell in cells]


def _script() -> dict[str, Any]:
    """Returns the one script, and the hash by which the page's policy lets it and no other run."""
    source = resources.files("auditor.templates").joinpath("report.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
    return {"source": Markup(source), "hash": f"sha256-{digest}"}


def render(name: str, results: Audit, **extra: Any) -> str:
    """Returns one template, or a team's override of it, filled from the results."""
    overrides = jinja2.DictLoader(results.style.templates)
    prefixed = jinja2.PrefixLoader({"built-in": BUILT_IN})
    environment = _Sandbox(
        loader=jinja2.ChoiceLoader([overrides, BUILT_IN, prefixed]),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=not name.endswith(".html"),  # in HTML it would join two sentences
        lstrip_blocks=True,
        keep_trailing_newline=True,
        bytecode_cache=COMPILED[name.endswith(".html")],
    )
    environment.filters |= {"markdown": markdown, "laid_out": _laid_out}
    environment.globals |= context(results) | {"script": _script()}
    try:
        for macros in ("blocks", "parts") if name.endswith(".html") else ():
            environment.globals[macros] = environment.get_template(f"{macros}.html").module
        text = environment.get_template(name).render(extra)
    except (jinja2.TemplateError, TypeError, ValueError, LookupError, ArithmeticError) as error:
        if not results.style.templates:
            raise
        raise TemplateError(f"A template in report.templates failed: {error}.") from None
    # Control characters have no glyph, and PDF/A forbids them.
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", " ", text)


def report_html(results: Audit) -> str:
    """Returns the whole report as one page of HTML that needs no other file."""
    return render("report.html", results)


def summary_markdown(results: Audit) -> str:
    """Returns page 1 as Markdown."""
    return render("summary.md", results)
