"""What is left to do, who does it and by when, and the place to sign."""

from auditor.report.layout.blocks import Marked, ReportTable, Row, Section
from auditor.report.sections import number_of
from auditor.report.text import lookup, opinion, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import AnyAudit, NodeAudit
from auditor.results.findings import Finding
from auditor.results.presentation import Action

MAX_ACTIONS = 8
SEVERITY = {"exceeds": "High", "inconclusive": "Medium", "not_assessable": "Medium"}
STEPS = {
    "exceeds": "Reduce the gap, or record why it is justified.",
    "inconclusive": "Obtain more test data, or accept the uncertainty in writing.",
    "not_assessable": "Supply the missing data.",
}
ADOPT = f"Adopt the advised option in section {number_of('remedies')}, or record why not."
MONITORING = "Each month, check the logged decisions against these limits with “audit monitor”."
HEADINGS = ["Finding", "Severity", "Action", "Owner", "Due"]
SOURCES = ("model.weights", "model.factory", "model.predictions")
BASELINE = "evidence/model.pt"


class SignOff(Section[AnyAudit]):
    """Any audit's actions. A subclass says the few things that depend on the task."""

    id = "actions"
    title = "Decision"

    @property
    def _failed(self) -> bool:
        return self.results.is_useless

    @property
    def has_links(self) -> bool:
        return not isinstance(self.results, NodeAudit) or self.results.scope.edges > 0

    @property
    def _period(self) -> str:
        return words.capital(words.clipped(self.results.about.period or "", 80))

    def _step(self, finding: Finding) -> str:
        advised = self.results.advised
        if self.results.access == "trained":
            return "Audit the real model, as this finding is on a stand-in."
        if (
            advised
            and not finding.is_part
            and advised.before.subject_matter == finding.subject_matter
        ):
            if self.results.recommendation.failed_test:
                return "Find a better remedy, or justify the gap. Option A needs a further test."
            return words.joined(
                ADOPT,
                "It has a serious side effect." * (advised.severity == "serious"),
                "It is not shown to close the gap." * (advised.after.verdict != "within"),
            )
        if finding.doubts and finding.verdict == "inconclusive":
            return f"Settle the doubt in section {number_of('affected')}, and audit again."
        return STEPS[finding.verdict]

    @property
    def retrained(self) -> str:
        """The changes to the model that call for a new audit."""
        return "the model is retrained"

    @property
    def unresolved(self) -> list[Finding]:
        """The findings that are not within tolerance, and each one's first breach in a part."""
        found = []
        for finding in lookup.findings(self.results):
            breaches = lookup.breaches_inside(self.results, finding)
            if finding.verdict != "exceeds" and breaches:
                found.append(breaches[0])
            elif finding.verdict != "within":
                found.append(finding)
        return lookup.worst_first(found)

    @property
    def lead(self) -> str:
        if self._failed:
            return "The model must be shown to be useful before any finding can be accepted."
        if self.results.opinion.decision == "approve_in_part":
            return "No finding is open, but the approval does not reach what page 1 leaves out."
        if not (count := len(self.unresolved)):
            return "No finding on the submitted model is open."
        verb = "needs" if count == 1 else "need"
        return f"{words.count(count, 'finding')} on the submitted model {verb} an owner’s decision."

    def _assigned(self, finding: Finding | None) -> Action:
        """Returns the first of the owner's entries that matches. None is the model as a whole."""
        by = finding and (
            finding.grouping if isinstance(finding.grouping, list) else [finding.grouping]
        )
        metric = finding and finding.metric
        entries = self.results.about.actions or []
        matches = (e for e in entries if e.metric in (None, metric) and e.by in (None, by))
        return next(matches, Action())

    def _row(self, finding: Finding | None) -> Row:
        entry = self._assigned(finding)
        verdict = finding.verdict if finding else "exceeds"
        severity = SEVERITY[verdict]
        if entry.severity not in (None, severity.lower()):
            severity += f" (owner: {entry.severity})"
        heading = "The model is not useful"
        step = "Improve it, then audit it again."
        if finding:
            text = FindingName(finding, self.results).whole
            heading = f"{text.heading}: {text.verdict.lower()}"
            if finding.is_part:
                breaches = lookup.breaches_inside(self.results, finding)
                heading += f" in {lookup.when(self.results, breaches)}"
            step = self._step(finding)
        owner = words.clipped(entry.owner or self.results.about.owner or "Open", 60)
        return Row([heading, Marked(severity, verdict), step, owner, str(entry.due or "Open")])

    @property
    def _items(self) -> list[Finding | None]:
        return [None, *self.unresolved] if self._failed else [*self.unresolved]

    @property
    def table(self) -> ReportTable:
        note = "Severity is high for a breach, and medium where the test could not decide."
        if rest := len(self._items[MAX_ACTIONS:]):
            note += f" Section {number_of('findings')} lists {rest:,} more."
        rows = [self._row(item) for item in self._items[:MAX_ACTIONS]]
        return ReportTable("Findings to resolve", HEADINGS, rows, 5, note)

    @property
    def also(self) -> str | None:
        """What needs attention though it has no verdict."""
        return None

    @property
    def look_back(self) -> str | None:
        """Whose past decisions should be looked at again."""
        return None

    @property
    def monitoring(self) -> str | None:
        """What is watched after the signature."""
        return MONITORING if isinstance(self.results, NodeAudit) else None

    @property
    def overflow(self) -> ReportTable:
        """The actions that the body has no room for."""
        rows = [self._row(item) for item in self._items[MAX_ACTIONS:]]
        return ReportTable("Further findings to resolve", HEADINGS, rows, 5)

    @property
    def hashes(self) -> list[tuple[str, str]]:
        """The files that make the model what it is, each with its SHA-256."""
        inputs = self.results.provenance.inputs
        own = [each for each in inputs if each.key.startswith("model.")]
        own += [each for each in inputs if each.key == "imported code"]
        own.sort(key=lambda each: each.key not in SOURCES)
        kind = " (its outputs)" if self.results.access == "recorded" else ""
        found = [(words.clipped(each.name, 50) + kind, each.sha256) for each in own[:3]]
        if self.results.access == "trained" and BASELINE in self.results.files:
            found.insert(0, (BASELINE, self.results.files[BASELINE]))
        return found

    @property
    def unhashed(self) -> str:
        """What stands in place of the hashes, if the model came in no file."""
        if self.results.access == "trained":
            return f"Trained by this audit. The hash of {BASELINE} is in manifest.json."
        if "command" in self.results.provenance.spec.get("model", {}):
            return "The model is a command. Which weights does it read? List them in model.files."
        return "The model was given in memory, so no file of it could be hashed."

    @property
    def record(self) -> list[tuple[str, str]]:
        """What the signature refers to, as far as the owner stated it."""
        about = self.results.about
        setter = [
            f"by {words.clipped(about.tolerance_set_by, 80)}" if about.tolerance_set_by else None,
            f"on {about.tolerance_set_on}" if about.tolerance_set_on else None,
        ]
        tolerance = [f"Set {words.joined(*setter)}." if any(setter) else None]
        defaults = [finding.default_tolerance for finding in lookup.findings(self.results)]
        if any(defaults):
            tolerance.append(f"{'They' if all(defaults) else 'Some'} are the tool’s defaults.")
        if about.tolerance_set_on and about.tolerance_set_on > about.date:
            tolerance.append("That is after the date of this report.")
        facts = {
            "Period of the data": self._period,
            "Limits": words.joined(*tolerance),
            "This audit expires": str(about.expires or ""),
        }
        return [(name, fact) for name, fact in facts.items() if fact]

    @property
    def attested(self) -> list[str]:
        """What the owner vouches for, which the audit could not check."""
        overruled = {each.overrules for f in self.results.findings for each in f.doubts}
        standing = [each for each in self.results.about.attested if each not in overruled]
        return [words.sentence(opinion.attestation(each)) for each in standing]

    @property
    def open_items(self) -> str | None:
        """All that the owner did not supply."""
        about = self.results.about
        entries = [self._assigned(item) for item in self._items]
        supplied = {
            "the model’s name": about.model,
            "its owner": about.owner,
            "its purpose": about.purpose,
            "who audited it": about.auditor,
            f"what each {self.results.nouns.link} stands for": about.link or not self.has_links,
            "the period of the data": self._period,
            "who set the limits": about.tolerance_set_by,
            "when they were set": about.tolerance_set_on,
            "when this audit expires": about.expires,
            "the jurisdiction": about.jurisdiction,
            "the kind of use": about.use,
            "a due date for each finding": all(entry.due for entry in entries),
        }
        missing = [item for item, value in supplied.items() if not value]
        if not missing:
            return None
        return f"Nobody has stated {words.listed(missing, len(missing))}."
