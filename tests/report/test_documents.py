import base64
import functools
import io
import re
import unicodedata
from html import unescape

import pytest
import yaml
from matplotlib.figure import Figure
from pypdf import PdfReader

import auditor
from auditor.report.documents.files import documents
from auditor.report.nodes.front_page import ClassPage
from auditor.report.text import words
from auditor.results.remedies import Recommendation
from auditor.scaffold.example_lending import example_files
from tests.report.builders import (
    UNEQUAL,
    audit_of,
    causes_of,
    changed,
    everything,
    remedy_of,
    section,
    side_effect,
    unchanged,
)
from tests.report.verapdf import valid_as
from tests.support import MEASURE_ONLY, ROOT, Files, audit, python, stored, table

pytestmark = pytest.mark.draws

BRIEF = {
    "mitigation": {"candidates": 1, "max_accuracy_loss": 0.1},
    "explanations": {"counterfactuals": 1, "comparators": 1, "flips": 2},
}


@functools.cache
def pages(folder):
    return [
        " ".join(page.extract_text().split()) for page in PdfReader(folder / "report.pdf").pages
    ]


def typeset(results):
    return PdfReader(io.BytesIO(documents(results, pdf=True)["report.pdf"]))


def annex_page(pdf):
    entries = [each for each in pdf.outline if not isinstance(each, list)]
    annex = next(each for each in entries if each.title.startswith("Annex"))
    return pdf.get_destination_page_number(annex) + 1


def test_page_one_holds_every_answer(finished):
    first, *rest = pages(finished)
    for told in ("DRAFT, UNSIGNED", "Synthetic", "Audited by", "plausibly", "Not assessed"):
        assert told.lower() in first.lower()
    assert all(stored(finished)["audit_id"] in page for page in rest)
    assert 7 <= len(rest) < 12
    assert annex_page(PdfReader(finished / "report.pdf")) <= 8


def test_the_body_of_a_crowded_report_is_at_most_eight_pages_and_the_annex_is_capped():
    results = everything()
    long = "a long statement that goes on and on " * 20
    stated = dict.fromkeys(("title", "model", "owner", "purpose", "link", "period"), long)
    own = [f for f in results.findings if f.subject == "submitted" and f.period is None]
    more = [changed(f, tolerance=f.tolerance + step / 1000) for f in own for step in range(1, 20)]
    crowded = changed(
        results,
        about=changed(results.about, **stated),
        style=changed(results.style, page_size="Letter"),
        findings=results.findings + more,
        slices=results.slices * 20,
        proxies=results.proxies * 20,
    )
    pdf = typeset(crowded)
    assert "Not assessed" in " ".join(pdf.pages[0].extract_text().split())
    assert annex_page(pdf) <= 8
    assert len(pdf.pages) - annex_page(pdf) <= 20


def test_a_title_of_a_hundred_characters_with_no_space_wraps():
    results = audit_of(UNEQUAL)
    pdf = typeset(changed(results, about=changed(results.about, title="W" * 100)))
    lines = re.findall("W{3,}", pdf.pages[0].extract_text())
    # A bold W is 0.8 of the 21 pt font wide, and 494 pt lie between the margins.
    assert sum(map(len, lines)) == 100 and max(map(len, lines)) * 0.8 * 21 < 494
    assert "Draft, unsigned" in pdf.pages[0].extract_text()


def test_the_pdf_has_bookmarks_and_carries_the_results_and_the_spec(finished):
    pdf = PdfReader(finished / "report.pdf")
    assert pdf.attachments["results.json"] == [(finished / "results.shared.json").read_bytes()]
    assert b"favourable: repaid" in pdf.attachments["spec.yaml"][0]
    headings = re.findall(r"\n  <h2>\d+\. ([^<]+)", (finished / "report.html").read_text())
    assert len(headings) > 8 and all(each.strip() in str(pdf.outline) for each in headings)


def test_a_fresh_report_and_the_samples_are_valid_for_archives_and_accessible(finished, program):
    files = [finished / "report.pdf", *sorted((ROOT / "sample_audits").glob("*.pdf"))]
    assert len(files) > 2
    assert valid_as(program("verapdf"), *files) == [["3a", "ua1"]] * len(files)


@pytest.mark.parametrize(
    "file", sorted((ROOT / "sample_audits").glob("*.pdf")), ids=lambda f: f.stem
)
def test_no_page_of_a_sample_is_nearly_empty(file):
    assert min(len(page.extract_text().split()) for page in PdfReader(file).pages) > 130


def test_the_readme_is_given_the_page_on_links():
    page = re.search(r"-f (\d+) \S+ docs/links-page", (ROOT / "Makefile").read_text())[1]
    text = PdfReader(ROOT / "sample_audits/example.pdf").pages[int(page) - 1].extract_text()
    assert "Representatives" in text


def test_the_report_passes_no_judgement_that_it_cannot_support(finished):
    assert not re.findall(
        r"(?i)\b(?:is fair|unbiased|compliant|bias removed|nan)\b", " ".join(pages(finished))
    )


def test_every_option_that_changes_something_is_printed(finished):
    titles = {each["title"] for each in stored(finished)["options"] if each["put_right"]}
    text = " ".join(pages(finished))
    assert len(titles) > 5 and [each for each in titles if each not in text] == []


def test_no_word_is_broken(finished):
    html = unescape(re.sub(r"<img[^>]*>", "", (finished / "report.html").read_text()))
    drawn = re.findall(r"base64,([^\"]+)", (finished / "report.html").read_text())
    known = html + b"".join(map(base64.b64decode, drawn)).decode() + " Figure Table Page"
    printed = re.findall(r"[^\W\d]+", unicodedata.normalize("NFKC", " ".join(pages(finished))))
    assert set(printed) <= set(re.findall(r"[^\W\d]+", known))


def test_render_repeats_the_report_without_torch_or_any_installed_font(
    finished, tmp_path, tmp_path_factory, monkeypatch
):
    (no_fonts := tmp_path_factory.mktemp("fonts") / "fonts.conf").write_text("<fontconfig/>")
    monkeypatch.setenv("FONTCONFIG_FILE", str(no_fonts))
    done = python("-X", "importtime", "-m", "auditor", "render", finished, "--out", tmp_path)
    assert done.returncode == 0
    assert " weasyprint\n" in done.stderr and " torch\n" not in done.stderr
    for name in ("report.html", "report.pdf", "summary.md"):
        assert (tmp_path / name).read_bytes() == (finished / name).read_bytes()
    assert audit("render", finished, "--out", finished).exit_code == 2


@pytest.mark.filterwarnings("ignore:No installed font")
def test_users_text_stays_text(tmp_path):
    files, script = Files(tmp_path, 800), "<script>{{7*7}}</script>"
    files.nodes["outcome"] = files.nodes["outcome"].replace(
        {"repaid": "$x$ <b>", "defaulted": "=SUM(A1) 违约"}
    )
    files.nodes["sex"] = files.nodes["sex"].replace("female", "女性")
    files.nodes["customer_id"], files.edges = (
        "@<i>" + files.nodes["customer_id"],
        "@<i>" + files.edges,
    )
    groups = [{"by": "degree"}, {"by": "sex"}]
    files.run({"favourable": "$x$ <b>"}, pdf=True, title=script, groups=groups, **BRIEF)

    html = (files.out / "report.html").read_text(encoding="utf-8")
    figures = b"".join(map(base64.b64decode, re.findall(r"base64,([^\"]+)", html))).decode()
    assert not re.search("<(script|b|i)>", html + figures) and html.count("<script") == 1
    assert "$x$ &lt;b&gt;" in figures and "违约" in figures and "女性" in html
    plain = audit_of(UNEQUAL)  # pypdf cannot read a font that lacks a glyph
    titled = typeset(changed(plain, about=changed(plain.about, title=script)))
    assert script in titled.pages[0].extract_text()
    assert "<script>" not in (files.out / "summary.md").read_text(encoding="utf-8")
    for file in (files.out / "evidence").glob("*.csv"):
        assert not table(file).stack().str.match("[=@]").any()
    assert audit("verify", files.out).exit_code == 0


def test_a_missing_glyph_gives_a_warning(files):
    with pytest.warns(UserWarning, match="No installed font has"):
        files.run(pdf=True, title="Review \U0010fff0", **MEASURE_ONLY)


def test_a_team_sets_its_paper_logo_colour_and_templates(files, tmp_path):
    (tmp_path / "ours").mkdir()
    Figure((1, 1)).savefig(logo := io.BytesIO())
    raw = {"logo.png": logo.getvalue(), "ours/actions.html": "<p>Ask {{ scope.label }}.</p>"}
    style = {"paper": "Letter", "logo": "logo.png", "colour": "#aa0011", "templates": "ours"}
    files.run(raw=raw, pdf=True, report=style, **MEASURE_ONLY)
    first = PdfReader(files.out / "report.pdf").pages[0]
    assert (first.mediabox.width, first.mediabox.height, len(first.images)) == (612, 792, 1)
    assert "#aa0011" in (files.out / "report.html").read_text(encoding="utf-8")
    assert "Ask outcome." in " ".join(pages(files.out))


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ('<img src="{secret}" alt="x">', "A report fetches nothing"),
        ("{{{{ results.__class__.__mro__ }}}}", "unsafe"),
        ("{{% if %}}", "line 1"),
    ],
)
def test_a_template_can_neither_fetch_nor_run_code(finished, tmp_path, template, message):
    (secret := tmp_path / "secret.txt").write_text("private")
    (tmp_path / "actions.html").write_text(template.format(secret=secret.as_uri()))
    outcome = audit("render", finished, "--out", tmp_path / "out", "--templates", tmp_path)
    assert outcome.exit_code == 2
    assert message in outcome.stderr


def test_pseudonyms_replace_every_id_but_in_their_key(tmp_path):
    files = Files(tmp_path, 800)
    plain = files.results(**BRIEF)
    hidden = files.run(report={"pseudonymise": True}, **BRIEF)
    assert hidden.findings == plain.findings
    key = table(files.out / "pseudonyms.csv").set_index("pseudonym")["node"]
    assert [key[each.node] for each in hidden.paths] == [each.node for each in plain.paths]
    (files.out / "pseudonyms.csv").unlink()
    html = (files.out / "report.html").read_bytes()
    contents = [
        *map(base64.b64decode, re.findall(rb"base64,([^\"]+)", html)),
        re.sub(rb"base64,[^\"]+", b"", html),
    ]
    contents += [f.read_bytes() for f in files.out.rglob("*.*") if f.suffix != ".html"]
    assert not re.search(rb"C00\d{3}", b"".join(contents))
    assert audit("verify", files.out).exit_code == 0


def test_every_page_under_the_papers_protocol_is_marked_and_no_verdict_is_issued(files):
    results = files.run(
        pdf=True,
        mitigation={"protocol": "paper", "candidates": 1},
        explanations=False,
        causes=False,
        remedies=False,
    )
    assert all("in-sample, not evidence" in page.lower() for page in pages(files.out))
    assert (results.primary("mitigated").verdict, results.primary("mitigated").value) == (
        "not_assessable",
        None,
    )
    assert audit("verify", files.out).exit_code == 0


def test_without_pango_the_html_is_written_and_the_message_says_what_to_install(files):
    (files.folder / "weasyprint.py").write_text("raise OSError('cannot load library libpango')")
    done = python("-m", "auditor", "run", files.spec(**MEASURE_ONLY), cwd=files.folder)
    assert done.returncode == 0
    assert "Pango is missing" in done.stderr and "install" in done.stderr
    assert [file.name for file in files.out.glob("report.*")] == ["report.html"]


def test_no_two_sentences_run_together(finished):
    body = (finished / "report.html").read_text(encoding="utf-8").partition("<body")[2]
    assert not re.findall(r"[a-z”]\.[A-Z][a-z]+ ", re.sub(r"<img[^>]*>", "", body))


def test_a_crowded_page_one_is_still_one_page(tmp_path):
    files, long = Files(tmp_path, 1500), "a long name that goes on and on " * 9
    nodes = files.nodes
    nodes["paid"] = (nodes["outcome"] == "repaid") * 9
    nodes["outcome"] = long[:30] + nodes["outcome"]
    nodes[long[:36]] = (long[:30] + nodes["region"]).mask(nodes.index % 3 == 0, "")
    metrics = ("equalized_odds", "statistical_parity", "impact_ratio", "accuracy_gap")
    results = files.results(
        {"favourable": long[:30] + "repaid"},
        title=long,
        about={"model": long, "owner": long, "purpose": long},
        groups=[
            {"by": long[:36], "protected": long[:30] + "east"},
            {"by": "degree"},
            {"by": "sex"},
        ],
        criteria=[
            {"metric": metric, "tolerance": 0.9 if "ratio" in metric else 0.02}
            for metric in metrics
        ],
        report={"paper": "Letter"},
        model={"epochs": 40},
        **MEASURE_ONLY,
    )
    leading = results.findings[results.leading]
    effects = [side_effect("serious", long[:60]) for _ in range(6)]
    remedy = remedy_of(leading, leading, "serious", description=long, side_effects=effects)
    crowded = changed(
        results,
        recommendation=Recommendation(remedy="cutoff", reason=long, contradiction=long),
        options=[unchanged(leading, 0.9), remedy],
        causes=causes_of(leading, own_features=0.1, neighbours=0.1, degree=0.1),
        slices=everything().slices,
    )
    assert "Not assessed" in " ".join(typeset(crowded).pages[0].extract_text().split())


def test_the_page_on_links_shows_the_advice_where_that_only_hides_links(tmp_path):
    for name, text in example_files().items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    spec = yaml.safe_load((tmp_path / "spec.yaml").read_text(encoding="utf-8"))
    spec |= {"remedies": {"try": ["link_rule"]}, "alternatives": False, "causes": False} | BRIEF
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec), encoding="utf-8")
    results = auditor.run(tmp_path / "spec.yaml", pdf=False)
    assert (results.advised.remedy, results.shift.subject) == ("link_rule", "recommended")
    page = section(results, "links")
    assert f"Hiding {results.advised.links_removed:,} of" in page.lead
    tiles = [f"{each.number} in 100" for each in ClassPage(results).text.chart.tiles]
    for today, advised in (tiles[1::2], tiles[::2]):  # the worse-served are last
        assert f"{today}, then {advised}" in page.histogram[1].picture.alt
    cell = next(e for e in results.shift.cells if (e.label, e.group) == ("repaid", "low"))
    below_the_cutoff = sum(sum(row[:5]) for row in cell.flow)
    assert words.in_100(below_the_cutoff / cell.size) == advised
