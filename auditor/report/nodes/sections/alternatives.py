"""The search among retrained models, and which criteria can hold together."""

from functools import cached_property

from auditor.report.layout.blocks import Figure, ReportTable, Row, Section
from auditor.report.nodes import effects
from auditor.report.text import changes, lookup, words
from auditor.results.audit import Results
from auditor.results.mitigation import Alternatives, Certificate

CERTIFIED = {
    "parity": "parity",
    "tpr": "true positives",
    "tnr": "true negatives",
    "ranking": "ranking",
}


def certified(certificate: Certificate) -> str:
    """Returns what a certificate's model is forced to make equal."""
    names = [CERTIFIED.get(name, name) for name in certificate.criteria]
    return words.listed(names, 4).capitalize() or "None"


def residual_headings(certificate: Certificate) -> list[str]:
    """Returns the names of a certificate's residuals."""
    return [CERTIFIED.get(name, name).capitalize() for name in certificate.residuals]


class AlternativesSection(Section[Results]):
    id = "alternatives"
    title = "Alternatives"

    @property
    def applies(self) -> bool:
        return isinstance(self.results.alternatives, Alternatives)

    @property
    def _found(self) -> Alternatives:
        assert isinstance(self.results.alternatives, Alternatives)
        return self.results.alternatives

    @property
    def _scale(self) -> words.ValueFormat:
        return lookup.scale(self.results, self.results.findings[0].metric)

    @property
    def lead(self) -> str:
        results = self.results
        found = self.results.alternatives
        if not isinstance(found, Alternatives):
            return f"No alternative model was sought: {found.reason}."
        if self.option:
            return self.option
        after = results.primary("alternative")
        if after is None or found.accuracy_change is None:
            allowed = " that is allowed" if results.format_version < 3 else ""
            return (
                f"The search found no retrained model{allowed} with a clearly smaller gap. That"
                " does not prove that none exists."
            )
        effect = changes.effect(results, results.findings[0], after)
        return f"The search picked one retrained model. {effect}"

    @property
    def option(self) -> str | None:
        """The fairest retrained model, where it is ruled out and no other is picked."""
        found = self.results.alternatives
        if not isinstance(found, Alternatives) or found.option is None:
            return None
        scale = self._scale
        was = self.results.findings[0].value
        before = words.percent(self.results.model.accuracy.value)
        accuracy = f"{words.percent(found.option.accuracy)} in place of {before}"
        return words.joined(
            f"A retrained model takes the {scale.noun} from {scale.figure(was)} to"
            f" {scale.amount(found.option.gap)}, with an accuracy of {accuracy}. It is an option,"
            " and"
            f" is not advised: {words.small(found.objection or '')}"
        )

    @property
    def method(self) -> str:
        found = self._found
        return (
            f"The model ({found.design}) was retrained for {found.budget:,} steps, to lower its"
            " errors together with the gap between groups in"
            f" {words.listed(found.objectives, 4)}. Of {words.count(found.tried, 'version')}"
            f" checked on the validation cases, {len(found.front)} could not be bettered on both"
            " accuracy and the gap. The search’s pick was made there too, among those within"
            f" {words.points(found.max_accuracy_loss)} of the submitted model’s accuracy."
            " Retraining used group membership."
        )

    @property
    def notes(self) -> list[str]:
        return self._found.notes

    @cached_property
    def plot(self) -> Figure:
        from auditor.report.figures.trade_off import Place, trade_off

        found = self._found
        named = {"Today": found.submitted, "Mask": found.mitigated, "Picked": found.recommended}
        points: dict[str, Place] = {name: (e.gap, e.accuracy) for name, e in named.items() if e}
        line = sorted((each.gap, each.accuracy) for each in found.front if each.gap is not None)
        title = "Accuracy against the gap, for the retrained models"
        picture = trade_off(title, points, self._scale, ("Accuracy", words.percent), line)
        return Figure(picture, "The line joins the models that the search kept, on the test cases.")

    @property
    def cost(self) -> str | None:
        """What the search's pick does to accuracy, and what else it makes worse."""
        found = self._found
        if found.recommended is None or found.accuracy_change is None:
            return None
        over = -found.accuracy_change.value > found.max_accuracy_loss
        return words.joined(
            changes.accuracy_effect(found.accuracy_change),
            "The estimated loss is over the budget." if over else None,
            *effects.side_effects(self.results, "alternative"),
            "The pick’s weights are in evidence/alternative.pt.",
        )

    @property
    def certificates(self) -> ReportTable | None:
        if not (found := self._found.certificates):
            return None
        rows = [
            Row(
                [
                    certified(each) + (" *" if each.forced_useless else ""),
                    *(words.decimal(residual, 3) for residual in each.residuals.values()),
                    words.percent(each.accuracy),
                    *map(words.POINTS.figure, each.measured.values()),
                ]
            )
            for each in found
        ]
        measures = self.results.measures
        gaps = [
            measures[name].title if name in measures else words.capital(name.replace("_", " "))
            for name in found[0].measured
        ]
        note = (
            "The columns before accuracy are residuals: what is left of each inequality, in"
            " log-odds. Always giving one answer is right for"
            f" {words.percent(self.results.model.commonest.value)}."
        )
        if any(each.forced_useless for each in found):
            note += (
                " * These criteria hold together only if both outcomes get the same average score,"
                " which makes the model useless. That happens when the groups’ base rates differ."
            )
        return ReportTable(
            "Certificates for a linear model, with accuracy and gaps (in points) on the test cases",
            ["Made equal", *residual_headings(found[0]), "Accuracy", *gaps],
            rows,
            note=note,
        )
