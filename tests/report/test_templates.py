"""Templates that a team wrote for release 1.0 still work, and the built-in ones stay reviewable."""

import html
import re

import pytest

from auditor.errors import InputError
from auditor.report.context import context
from auditor.report.figures import canvas
from auditor.report.front_page import FrontPage
from auditor.report.html import read_templates, report_html, summary_markdown
from auditor.report.node import node_page
from auditor.report.shared_context import WORDS
from auditor.results.explanations import NodeExplanation
from tests.report.builders import UNEQUAL, audit_of, changed, everything, released
from tests.support import ROOT

RELEASED = read_templates(ROOT / "tests/fixtures/released-templates")


@pytest.fixture(autouse=True)
def _no_drawing(monkeypatch):
    """Other tests look at the pictures, which are most of the time that a report takes."""
    monkeypatch.setattr(canvas, "_svg", lambda *_: "<svg/>")


def one_case():
    results = released()
    return NodeExplanation(
        node=results.paths[0].node,
        group=None,
        decision=None,
        score=None,
        label=None,
        paths=results.paths[0],
        counterfactual=results.counterfactuals[0],
        comparator=results.comparators[0],
    )


def rendered(results, templates):
    style = changed(results.style, templates=templates)
    results = changed(results, style=style)
    pages = [report_html(results), summary_markdown(results)]
    if "node.html" in templates:
        pages.append(node_page(changed(released(), style=style), one_case()))
    return html.unescape("".join(pages))


def marked(name):
    """A released template, with a team's own words where they will be printed."""
    source = RELEASED[name]
    mark = f"/* Ours: {name} */"
    for opening in ("{% block body %}", "<figcaption>"):
        if opening in source:
            return source.replace(
                opening, mark + opening if name == "base.html" else opening + mark
            )
    return source + mark


@pytest.mark.parametrize("name", RELEASED)
def test_each_released_template_works_alone_as_an_override(name):
    page = rendered(everything(), {name: marked(name)})
    assert f"Ours: {name}" in page
    assert FrontPage(everything()).headline in page


@pytest.mark.parametrize("build", [released, everything, lambda: audit_of(UNEQUAL)])
def test_the_released_templates_work_together(build):
    page = rendered(build(), {name: marked(name) for name in RELEASED})
    assert [name for name in RELEASED if f"Ours: {name}" not in page] == []
    assert FrontPage(build()).who in page


def test_every_sentence_of_a_released_template_is_still_printed():
    """The released report of the fixture shows which of the templates' sentences apply to it."""
    old = html.unescape((ROOT / "tests/fixtures/format-1/report.html").read_text(encoding="utf-8"))
    new = rendered(released(), RELEASED)
    fixed = re.findall(r"(?<=[>}])[^<>{}\n]{25,}", "\n".join(RELEASED.values()))
    printed = [text for text in fixed if text in old]
    assert len(printed) > 80
    assert [text for text in printed if text not in new] == []


def test_a_template_that_uses_an_unknown_name_says_which():
    with pytest.raises(InputError, match=r"A template in report\.templates failed: 'colour'"):
        rendered(audit_of(UNEQUAL), {"model.html": "{{ colour }}"})


def test_an_override_can_add_to_the_built_in_template():
    ours = '{% include "built-in/actions.html" %}<p>Ask {{ sections.actions.title }}.</p>'
    page = rendered(audit_of(UNEQUAL), {"actions.html": ours})
    assert "Approve with conditions" in page and "Ask Actions and sign-off." in page


def test_the_docs_name_all_of_the_context_and_every_template():
    docs = (ROOT / "docs/templates.md").read_text(encoding="utf-8")
    files = [
        file.name
        for file in (ROOT / "templates").iterdir()
        if file.suffix in (".html", ".css", ".md")
    ]
    page = [name for name in dir(FrontPage) if not name.startswith("_")]
    names = [*context(audit_of(UNEQUAL)), *WORDS, *page, *files]
    assert [name for name in names if not re.search(f"`{re.escape(name)}[`(]", docs)] == []


def test_no_line_of_a_built_in_template_is_too_long_to_review():
    for file in (ROOT / "templates").glob("*.*"):
        assert max(map(len, file.read_text(encoding="utf-8").split("\n"))) <= 100, file.name
