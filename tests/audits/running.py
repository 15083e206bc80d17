"""Whole audits of the synthetic inputs in `benchmarks`, as a user sees them."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from auditor.audits.opening import read_results
from tests.support import audit


@dataclass
class Seen:
    folder: Path
    exit_code: int
    terminal: str

    @property
    def results(self):
        return read_results(self.folder / "results.json")

    @property
    def first(self):
        return self.results.findings[0]

    @property
    def kinds(self):
        return [doubt.kind for doubt in self.first.doubts]

    @property
    def report(self):
        return plain((self.folder / "report.html").read_text(encoding="utf-8"))

    @property
    def page_one(self):
        text = (self.folder / "report.html").read_text(encoding="utf-8")
        return plain(text.partition("<header")[2].partition("</header>")[0])

    @property
    def summary(self):
        return (self.folder / "summary.md").read_text(encoding="utf-8").replace("\\", "")

    def says_everywhere(self, *phrases):
        texts = (self.page_one, self.terminal, self.summary)
        return all(phrase in " ".join(text.split()) for text in texts for phrase in phrases)

    def trips(self, level):
        return bool(self.results.opinion.trips(level))


def plain(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def drawn(make, size=8000, seed=0):
    return make(np.random.default_rng(seed), size)


def run(inputs, folder, remedies=False):
    """Under the strictest gate. The folder must verify."""
    spec = inputs.stating(**{} if remedies else {"remedies": False}).write(folder)
    outcome = audit("run", spec, "--no-pdf", "--fail-on", "inconclusive", "--trust-code")
    assert outcome.exit_code in (0, 3), outcome.output
    checked = audit("verify", folder / "spec-audit")
    assert checked.exit_code == 0, checked.output
    return Seen(folder / "spec-audit", outcome.exit_code, outcome.stdout)


def refusal(inputs, folder):
    outcome = audit("run", inputs.write(folder), "--no-pdf", "--trust-code")
    assert outcome.exit_code == 2, outcome.output
    return outcome.stderr
