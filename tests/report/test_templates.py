"""A team's own templates work, and the built-in ones stay reviewable."""

import html
import re
import shutil

import pytest

from auditor.errors import InputError
from auditor.report.documents.context import WORDS
from auditor.report.documents.html import report_html, summary_markdown
from auditor.report.tasks import REPORTS
from tests.report.builders import UNEQUAL, audit_of, changed
from tests.support import ROOT, audit


def rendered(results, templates):
    style = changed(results.style, templates=templates)
    results = changed(results, style=style)
    pages = [report_html(results), summary_markdown(results)]
    return html.unescape("".join(pages))


def test_a_template_that_uses_an_unknown_name_says_which():
    with pytest.raises(InputError, match=r"A template in report\.templates failed: 'colour'"):
        rendered(audit_of(UNEQUAL), {"model.html": "{{ colour }}"})


def test_an_override_can_add_to_the_built_in_template():
    ours = '{% include "built-in/actions.html" %}<p>Ask of {{ nouns.cases }}.</p>'
    page = rendered(audit_of(UNEQUAL), {"actions.html": ours})
    assert "Approve with conditions" in page and "Ask of cases." in page


def test_the_docs_name_every_word_and_every_section_that_may_be_replaced():
    docs = (ROOT / "docs/templates.md").read_text(encoding="utf-8")
    every_section = [kind for each in REPORTS.values() for kind in each.sections]
    results = audit_of(UNEQUAL)
    names = [*WORDS, *(kind(results).template for kind in every_section)]
    assert [name for name in names if not re.search(f"`{re.escape(name)}[`(]", docs)] == []


def test_no_line_of_a_built_in_template_is_too_long_to_review():
    for file in (ROOT / "templates").glob("*.*"):
        assert max(map(len, file.read_text(encoding="utf-8").split("\n"))) <= 100, file.name


OWN = ROOT / "tests/fixtures/format-1-own-templates"


def test_stored_templates_that_no_longer_render_give_the_folders_own_report(tmp_path):
    outcome = audit("render", OWN, "--out", tmp_path)
    assert outcome.exit_code == 0 and "copies of the folder's own documents" in outcome.stderr
    page = (tmp_path / "report.html").read_bytes()
    assert b"Approved under policy MR-7." in page and page == (OWN / "report.html").read_bytes()


def test_the_folders_own_report_is_not_handed_on_if_it_was_altered(tmp_path):
    copy = shutil.copytree(OWN, tmp_path / "copy")
    (copy / "report.html").write_text("All is well.", encoding="utf-8")
    assert audit("render", copy, "--out", tmp_path / "out").exit_code == 3
    assert not (tmp_path / "out").exists()
