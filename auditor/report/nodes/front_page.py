"""Page 1 of the report on a classifier."""

from auditor.report.nodes import records
from auditor.report.nodes.finding_text import FindingText, compared
from auditor.report.nodes.harm import Harm
from auditor.report.nodes.sections.causes import Why
from auditor.report.nodes.sections.model import ModelSection
from auditor.report.nodes.sections.options import ClassOptions
from auditor.report.nodes.sections.periods import Periods
from auditor.report.sections import account, doubts, number_of
from auditor.report.sections.attributes import features_used, rows_picked
from auditor.report.sections.front_page import FrontPage, Particulars
from auditor.report.text import lookup, words
from auditor.report.text.opinion import onset
from auditor.results.audit import Results
from auditor.results.findings import Finding

RECORDED = "Only recorded outputs were supplied, so nothing checks that the model made them."


class ClassPage(FrontPage[Results]):
    """Page 1 of the report on a classifier."""

    finding_text = FindingText
    options = ClassOptions

    @property
    def failure(self) -> str:
        return f"The model {failure(self.results)}"

    @property
    def told(self) -> FindingText:
        return FindingText(self.primary, self.results).as_told

    @property
    def particulars(self) -> Particulars:
        results, text = self.results, self.told
        harm = Harm.of(text)
        periods = Periods(results)
        over_time = periods.plot() if self.primary.period or onset(results) else None
        gaps = (
            None
            if results.scope.has_labels
            else "No true outcomes were given, so errors are unknown.",
            account.briefly(results),
            features_used(results),
        )
        return Particulars(
            who=harm.rates if harm else text.who,
            measured=harm.measured if harm else None,
            heading=harm.heading if harm else None,
            also=words.joined(self._since, self._worst_class, self._slices),
            chart=harm.chart if harm else None,
            picture=over_time.picture if over_time else None,
            why=Why(results).in_brief if self.has_causes and harm else None,
            gaps=gaps,
        )

    def asks(self, finding: Finding) -> str:
        harm = Harm.of(FindingText(finding, self.results))
        if len(self.results.scope.classes) == 2:
            return f"who is {harm.event}" if harm else ""
        if finding.worst is None or finding.worst.kind not in ("tpr", "accuracy"):
            return ""
        return "errors overall" if finding.worst.label is None else "errors class by class"

    @property
    def _worst_class(self) -> str | None:
        """Among several outcomes, the one with the widest gap."""
        count = len(self.results.scope.classes)
        for finding in lookup.worst_first(lookup.findings(self.results)) * (count > 2):
            if (pair := finding.worst) and pair.kind == "tpr":
                text = FindingText(finding, self.results)
                low, high = (words.in_100(1 - rate) for rate in compared(pair))
                rates = (
                    f": the model gets {low} wrong among {text.members(pair.low)}, and {high} among"
                    f" {text.members(pair.high)}"
                ) * (pair != self.told.finding.lead)
                tested = f"{pair.low_rate.total:,} and {pair.high_rate.total:,}"
                few = f" That rests on only {tested} tested." * (not finding.beyond_chance)
                name = words.quoted(pair.label, 30)
                return f"Of the {count} classes, {name} has the widest gap{rates}.{few}"
        return None

    @property
    def _slices(self) -> str | None:
        """An approval is for the declared groups, so it says when others were found worse off."""
        if not self.results.opinion.approves or not any(e.confirmed for e in self.results.slices):
            return None
        return (
            "A search found others, outside those groups, who fare worse (section"
            f" {number_of('affected')})."
        )

    @property
    def _since(self) -> str | None:
        breaches = lookup.breaches_inside(self.results, self.primary)
        if len(breaches) < 2:
            return None
        return f"The limit is breached in {lookup.when(self.results, breaches)}."

    @property
    def in_sample(self) -> bool:
        return records.in_sample(self.results)

    @property
    def on_the_model(self) -> list[str]:
        return on_the_model(self.results)

    @property
    def restriction(self) -> str | None:
        return rows_picked(self.results.scope)

    @property
    def limits(self) -> list[str | None]:
        scope = self.results.scope
        parts: list[str | None] = (
            [RECORDED] if self.results.access == "recorded" else super().limits
        )
        if scope.is_log:
            parts.append("They are taken to have been made before the outcomes were known.")
        if scope.sample:
            parts.append(
                f"Causes and explanations rest on a random {scope.sample.test:,} test cases."
            )
        if not scope.has_labels:
            parts.insert(0, "No true outcomes were supplied, so errors could not be compared.")
        return parts


ON_OUTCOMES = ("unknown_outcome", "assumed_outcome")


def on_the_model(results: Results) -> list[str]:
    """Returns what must be said of the model and its outcomes, apart from the doubts."""
    return [*_on_its_use(results), *_on_the_outcomes(results)]


def _on_its_use(results: Results) -> list[str]:
    model = results.model
    if model.useless or model.one_answer:
        notes = [
            f"{ModelSection(results).lead} A model that tells cases apart poorly"
            " can show small gaps."
        ]
        if model.usefulness and model.usefulness.measure != "auc" and model.has_scores:
            notes.append("Its scores rank cases better than its decisions do: check the cut-off.")
        elif model.access != "trained" and not model.one_answer:
            notes.append("Check that the outcomes and features are in the model’s own order.")
        return notes
    if model.untrained:
        return ["No weights file was given, so the model was audited as its factory built it."]
    if model.usefulness is None and results.format_version > 1 and results.scope.has_labels:
        return ["Whether the model is useful could not be judged."]
    if model.usefulness is None and model.lead and model.lead.interval[0] <= 0:
        return [f"{ModelSection(results).lead} Its lead could be chance."]
    return []


def _on_the_outcomes(results: Results) -> list[str]:
    scope = results.scope
    notes = []
    in_doubt = any(each.doubt.reason in ON_OUTCOMES for each in doubts.told(results))
    if not in_doubt and (shares := doubts.unknown_by_decision(results)):
        notes.append(
            f"Missing outcomes follow the decision ({shares}), so accuracy can be far off."
        )
    if scope.left_out and results.findings[0].population is None:  # it kept no account
        lacking = "outcome" if results.format_version == 1 else "recorded output"
        notes.append(
            f"No finding counts the {words.count(scope.left_out, 'case')} with no {lacking}."
        )
    if scope.favourable is None and len(scope.classes) == 2:
        notes.append("If people want one of the two outcomes, name it as data.favourable.")
    return notes


def failure(results: Results) -> str | None:
    """Returns how the model is of no use, as it follows "The model", if it is."""
    model = results.model
    useful = model.usefulness
    if model.one_answer:
        return "gives every case the same answer"
    if not model.useless:
        return None
    if useful is None and results.format_version > 2:
        return "gives nearly every case the same answer"
    if useful is None:
        return f"is no better than always answering {words.quoted(model.commonest_class)}"
    if useful.required is not None:
        return "falls short of the usefulness that was required"
    if useful.useful:
        return "gives nearly every case the same answer"
    if useful.measure != "auc" and model.has_scores:
        return "makes decisions that are hardly better than chance"
    return "is not shown to tell outcomes apart better than chance"
