"""The clause map, the method's figures, and the record of what was run on what."""

from auditor.report.layout.blocks import ReportTable, Row
from auditor.report.nodes import records
from auditor.report.sections.attributes import features_used
from auditor.report.sections.clauses import sex_and_race_are_crossed
from auditor.report.sections.record import RecordSection
from auditor.report.text import lookup, words
from auditor.results.audit import Results
from auditor.results.causes import Causes
from auditor.results.findings import Finding, Gaps


class Appendix(RecordSection[Results]):
    """The appendix of a classifier."""

    @property
    def template(self) -> str:
        return "appendix.html"

    @property
    def _evidence(self) -> dict[str, tuple[str, object]]:
        return evidence_of(self.results)

    @property
    def sums(self) -> ReportTable:
        """The paper's measures of the gap."""
        results = self.results
        named: list[tuple[str, Gaps]] = []
        if results.gaps.l1 is not None or results.gaps.tpr_gap is not None:
            named.append(("Submitted, on the test cases", results.gaps))
            if not results.scope.tallied:
                named.append(("By chance, on the test cases", results.chance))
        mask = records.mask(results)
        in_sample = records.in_sample(results)
        for each in mask.trade_offs if mask else []:
            if each.chosen or each.role == "control" or (in_sample and each.role == "unchanged"):
                name = f"{each.name} (chosen)" if each.chosen else each.name
                named.append((f"{name}, in-sample" if in_sample else name, each.test))
        rows = [
            Row([name, *(words.decimal(value, 3) for value in (gaps.l1, gaps.l2, gaps.tpr_gap))])
            for name, gaps in named
        ]
        note = "These sums cover every true outcome."
        if mask:
            note += " A mask that aims at one outcome or another criterion can widen them."
        caption = f"Gaps summed over classes, by {words.grouping(results.findings[0].grouping)}"
        return ReportTable(caption, ["Model", "l1", "l2", "True-positive rates"], rows, 1, note)


def _of_people(results: Results) -> list[Finding]:
    """Returns the findings on a wanted outcome by an attribute, with no values pooled."""
    if results.scope.favourable is None:
        return []
    apart = ["degree", *(finding.grouping for finding in results.sensitivity.unpooled)]
    return [f for f in lookup.findings(results) if f.value is not None and f.grouping not in apart]


def evidence_of(results: Results) -> dict[str, tuple[str, object]]:
    """Returns the section that holds each kind of evidence that this audit has."""
    sensitivity = results.sensitivity
    of_people = _of_people(results)
    assessed = any(finding.value is not None for finding in lookup.findings(results))
    varied = sensitivity.degree or sensitivity.cutoff or sensitivity.repeats
    masked = records.mask(results) is not None and not records.in_sample(results)
    tried = bool(results.recommendation.tried)
    causes = isinstance(results.causes, Causes)
    return {
        "scope": ("scope", True),
        "accuracy": ("model", results.model.accuracy.value is not None),
        "group_accuracy": ("findings", assessed and results.scope.has_labels),
        "findings": ("affected", assessed),
        "sensitivity": ("sensitivity", varied or sensitivity.scenarios),
        "remedies": ("remedies" if tried else "mitigation", tried or masked),
        "explained": (
            "causes" if causes else "cases",
            causes or any(case.explanation for case in results.counterfactuals),
        ),
        "proxies": ("scope", results.scope.features and not features_used(results)),
        "periods": ("periods", results.trend),
        "demographics": ("findings", sex_and_race_are_crossed(of_people)),
        "four_fifths": ("findings", any(f.below_four_fifths is not None for f in of_people)),
    }
