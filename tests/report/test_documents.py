import base64
import io
import re
import subprocess

import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

from auditor.report.sections import TITLES
from tests.support import MEASURE_ONLY, ROOT, Files, audit, python, stored, table

BRIEF = {
    "mitigation": {"candidates": 1, "max_accuracy_loss": 0.1},
    "explanations": {"counterfactuals": 1, "comparators": 1},
}


def pages(folder):
    return [
        " ".join(page.extract_text().split()) for page in PdfReader(folder / "report.pdf").pages
    ]


def test_page_one_holds_every_answer(finished):
    first, *rest = pages(finished)
    for words in ("DRAFT, UNSIGNED", "Synthetic", "How sure is that?", "What next?", "Points are"):
        assert words.lower() in first.lower()
    assert all(stored(finished)["audit_id"] in page for page in rest)
    assert 11 <= len(rest) < 20


def test_the_pdf_has_bookmarks_and_carries_the_results_and_the_spec(finished):
    pdf = PdfReader(finished / "report.pdf")
    assert pdf.attachments["results.json"] == [(finished / "results.json").read_bytes()]
    assert b"favourable: repaid" in pdf.attachments["spec.yaml"][0]
    assert all(title in str(pdf.outline) for title in TITLES.values())


def test_verapdf_passes_a_fresh_report_and_the_samples(finished, program):
    files = [
        finished / "report.pdf",
        *(ROOT / f"sample_audits/{n}.pdf" for n in ("example", "cora")),
    ]
    command = [program("verapdf"), "--flavour", "3a", "--format", "text", *files]
    checked = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert checked.count("PASS ") == 3, checked


def test_the_report_passes_no_judgement_that_it_cannot_support(finished):
    assert not re.findall(
        r"(?i)\b(?:is fair|unbiased|compliant|bias removed|nan)\b", " ".join(pages(finished))
    )


def test_the_html_stands_alone_in_chromium_and_fits_a_phone(finished, program):
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        page, asked = browser.new_page(viewport={"width": 375, "height": 700}, offline=True), []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: asked.append(message.text))
        page.goto((finished / "report.html").as_uri())
        images = page.evaluate(
            "[...document.images].map(i => i.naturalWidth > 0 && i.alt.length > 20)"
        )
        width = page.evaluate("document.documentElement.scrollWidth")
        browser.close()
    assert [url for url in asked if not url.startswith("data:")] == [
        (finished / "report.html").as_uri()
    ]
    assert len(images) > 5 and all(images)
    assert width <= 375


def test_render_repeats_the_report_without_torch(finished, tmp_path):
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
    assert not re.search("<(script|b|i)>", html + figures)
    assert "$x$ &lt;b&gt;" in figures and "违约" in figures and "女性" in html
    assert script in pages(files.out)[0]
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
        pdf=True, mitigation={"protocol": "paper", "candidates": 1}, explanations=False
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
    files.run(
        {"favourable": long[:30] + "repaid"},
        pdf=True,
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
        alternatives={"budget": 40, "max_accuracy_loss": 0.2},
        explanations=False,
    )
    assert "Points are" in pages(files.out)[0]
