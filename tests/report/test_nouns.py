"""The body of every kind of report speaks in the owner's words."""

import re

import pytest
import yaml

import auditor
from auditor.scaffold.example_lending import example_files
from auditor.scaffold.example_log import log_files
from auditor.scaffold.example_payments import payments_files
from auditor.scaffold.example_pricing import pricing_files
from auditor.scaffold.example_recommender import recommender_files
from tests.audits.running import plain

NOUNS = {"case": "wombat", "link": "burrow", "user": "wombat", "item": "truffle"}
EXAMPLES = {
    "lending": lambda: example_files(1500),
    "payments": lambda: payments_files(900),
    "log": log_files,
    "recommender": recommender_files,
    "pricing": lambda: pricing_files(1500),
}


@pytest.mark.parametrize("kind", EXAMPLES)
def test_the_body_has_none_of_our_words(tmp_path, kind):
    for name, text in EXAMPLES[kind]().items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    spec = yaml.safe_load((tmp_path / "spec.yaml").read_text(encoding="utf-8"))
    spec["about"]["nouns"] = NOUNS
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec), encoding="utf-8")
    auditor.run(tmp_path / "spec.yaml", pdf=False)
    page = (tmp_path / "spec-audit/report.html").read_text(encoding="utf-8")
    body = page.partition("<body")[2].partition('id="annex"')[0]
    text = plain(body) + " ".join(re.findall('alt="([^"]*)"', body))
    assert "Decision" in text and "Glossary" not in text and text.count("wombat") > 5
    assert re.findall(r".{0,40}\b(?:case|node|edge)s?\b.{0,40}", text, re.IGNORECASE) == []
