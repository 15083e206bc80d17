"""Filling the templates."""

import re
from pathlib import Path
from typing import Any

import jinja2
import yaml
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel

from auditor.errors import InputError, suggestion
from auditor.report import effects, excerpts, sections, stories, verdicts, words
from auditor.report.clauses import clause_map
from auditor.report.front_page import FrontPage
from auditor.results.audit import Results
from auditor.results.explanations import NodeExplanation
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.results.record import Skipped

BUILT_IN = jinja2.PackageLoader("auditor.templates", ".")
SUFFIXES = (".html", ".css", ".md")


class _Sandbox(ImmutableSandboxedEnvironment):
    """A team's templates travel in `results.json`, so rendering must not be able to run code."""

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, BaseModel) and attr not in type(obj).model_fields:
            return False  # pydantic's own methods can read and unpickle files
        return super().is_safe_attribute(obj, attr, value)


def read_templates(folder: Path) -> dict[str, str]:
    known = [name for name in BUILT_IN.list_templates() if name.endswith(SUFFIXES)]
    templates = {}
    for file in sorted(file for file in folder.iterdir() if file.suffix in SUFFIXES):
        if file.name not in known:
            raise InputError(
                f"{file} replaces no built-in template. {suggestion(file.name, known)}"
            )
        try:
            templates[file.name] = file.read_text(encoding="utf-8-sig")
            _Sandbox().parse(templates[file.name])
        except (UnicodeError, jinja2.TemplateSyntaxError) as error:
            raise InputError(f"{file}, line {getattr(error, 'lineno', 1)}: {error}") from None
    return templates


def markdown(text: Any) -> str:
    return re.sub(r"([\\`*_\[\]<>|#~$&@])", r"\\\1", " ".join(str(text).split()))


def _printable(value: Any) -> Any:
    """Control characters have no glyph, and PDF/A forbids them."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", " ", value) if type(value) is str else value


def _functions(*modules: Any) -> dict[str, Any]:
    """The modules' own functions and constants, without what they import."""
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if name.isupper() or getattr(value, "__module__", None) == module.__name__
    }


def _render(name: str, results: Results, **context: Any) -> str:
    overrides = jinja2.DictLoader(results.style.templates)
    environment = _Sandbox(
        loader=jinja2.ChoiceLoader(
            [overrides, BUILT_IN, jinja2.PrefixLoader({"built-in": BUILT_IN})]
        ),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=not name.endswith(".html"),  # in HTML it would join two sentences
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["markdown"] = markdown
    environment.globals |= {
        "results": results,
        "scope": results.scope,
        "page": FrontPage(results),
        "say": sections.Sections(results),
        "words": _functions(words, verdicts, effects, stories, sections),
        "excerpts": _functions(excerpts),
    }
    try:
        return environment.get_template(name).render(context)
    except jinja2.TemplateError as error:
        if not results.style.templates:
            raise
        raise InputError(f"A template in report.templates failed: {error}") from None


def report_html(results: Results) -> str:
    from auditor.report import charts, diagrams  # matplotlib takes a second to import

    metric, mitigation, alternatives = (
        results.findings[0].metric,
        results.mitigation,
        results.alternatives,
    )
    figures = {
        "forest": charts.forest(results),
        "calibration": charts.calibration(results),
        "trade_off": (
            charts.trade_off(mitigation, metric) if isinstance(mitigation, Mitigation) else None
        ),
        "front": (
            charts.front(alternatives, metric) if isinstance(alternatives, Alternatives) else None
        ),
        "shifts": {
            label: charts.shift(label, cells, results.scope.groupings[0])
            for label, cells in excerpts.shifted_classes(results).items()
        },
    }
    return _render(
        "report.html",
        results,
        figures=figures,
        draw=_functions(diagrams),
        clauses=clause_map(results),
        spec=spec_yaml(results),
    )


def spec_yaml(results: Results) -> str:
    return yaml.safe_dump(
        results.provenance.spec,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=80,
    )


def summary_markdown(results: Results) -> str:
    return _render("summary.md", results)


def node_page(results: Results, explanation: NodeExplanation) -> str:
    from auditor.report import diagrams

    return _render("node.html", results, explanation=explanation, draw=_functions(diagrams))


def node_text(results: Results, explanation: NodeExplanation) -> str:
    scope, paths = results.scope, explanation.paths
    score = f", with a score of {words.percent(explanation.score)}" * (
        explanation.score is not None
    )
    truth = f" The true outcome is {words.quoted(explanation.label)}." * bool(explanation.label)
    lines = [
        (
            f"Case {explanation.node} ({words.group(explanation.group, scope.groupings[0])}): the"
            " submitted model’s decision is"
            f" {words.quoted(explanation.decision or 'not recorded')}{score}.{truth}"
        )
    ]
    if results.model.access == "recorded" and isinstance(paths, Skipped):
        return f"{lines[0]} No more can be said: {paths.reason}."
    lines.append("\nWhat the mask changed")
    if isinstance(paths, Skipped):
        lines.append(words.sentence(paths.reason))
    elif max(abs(a - b) for a, b in zip(paths.before, paths.after, strict=True)) < 0.005:
        lines.append("No score moved by as much as half a point.")
    else:
        lines.append(stories.shift_story(paths, scope))
        lines += [
            f"  {rank}. {words.decimal(stories.push(path, paths, scope), signed=True)} "
            f" {stories.route(path)} ({stories.alteration(path)})"
            for rank, path in enumerate(paths.paths, 1)
        ]
        lines.append(
            f"Shift left unexplained: {words.percent(paths.fidelity, 0)} by summed contributions,"
            f" {words.percent(paths.fidelity_restored, 0)} with the links put back."
            + f" Approximate, with a residual of {paths.residual:.2f}."
            * (not paths.exact)
        )
    case, other = explanation.counterfactual, explanation.comparator
    lines += ["\nWhat the decision rests on"]
    lines += [
        words.sentence(case.reason)
        if isinstance(case, Skipped)
        else stories.counterfactual_story(case)
    ]
    lines += ["\nA similar case"]
    lines += [
        words.sentence(other.reason)
        if isinstance(other, Skipped)
        else stories.comparator_story(other, scope)
    ]
    lines += [
        "\nThese describe the model’s arithmetic. They are not real-world causes or adverse-action"
        " reasons."
    ]
    return "\n".join(lines)
