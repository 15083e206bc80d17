"""What the model decides, what a link is, and whether the model is of any use."""

from auditor.report.layout.blocks import ReportTable, Row, Section
from auditor.report.sections.attributes import outcomes_of_refused, protected_attributes
from auditor.report.text import words
from auditor.results.audit import Results

USEFULNESS = {"auc": "AUC", "balanced_accuracy": "balanced accuracy"}


class ModelSection(Section[Results]):
    id = "model"
    title = "What was audited"

    @property
    def lead(self) -> str:
        model = self.results.model
        if model.accuracy.value is None:
            return "No true outcomes were supplied, so the model’s usefulness was not measured."
        right = (
            f"The model is right for {words.percent(model.accuracy.value)} of the"
            f" {self.results.nouns.cases} tested"
        )
        if model.usefulness is None and self.results.format_version > 1:
            return f"{right} whose outcome is known. Whether it is useful could not be judged."
        if (useful := model.usefulness) is None:
            return (
                f"{right}, and always answering {words.quoted(model.commonest_class)} is right for"
                f" {words.percent(model.commonest.value)}."
            )
        required = "" if useful.required is None else f" and {useful.required:g} was required"
        return (
            f"{right}. Its {USEFULNESS[useful.measure]}, which says how well it tells outcomes"
            f" apart, is {words.decimal(useful.value)}, where guessing gives"
            f" {words.decimal(useful.chance)}{required}."
        )

    @property
    def access(self) -> str:
        """How the audit came by the model's outputs, and how they become decisions."""
        model = self.results.model
        if model.access == "trained":
            text = f"The audit trained a {model.design} as a baseline."
        elif model.access == "recorded":
            text = f"The audit read {model.design}."
        elif self.results.scope.sample:
            text = f"The audit ran a checked copy of {model.design}, as the graph is large."
        else:
            text = f"The audit ran {model.design}."
        if model.reproduced and any(each.call_spread is not None for each in self.results.findings):
            text += (
                f" It is random, and is as near to {model.reproduced:,} of the owner’s recorded"
                " outputs as to its own further calls."
            )
        elif model.reproduced:
            text += f" It reproduced the owner’s recorded outputs on all {model.reproduced:,}."
        elif model.access == "supplied" and "predictions" not in self.results.provenance.spec.get(
            "model", {}
        ):
            text += " No recorded outputs were supplied, to check that it ran as it does in use."
        if model.cutoff is not None:
            cutoff = model.cutoff if model.scale_cutoff is None else model.scale_cutoff
            text += f" It decides {words.quoted(model.score_class)} from a score of {cutoff:g} up."
        elif model.has_scores and model.access != "recorded":
            text += " The decision is the outcome with the highest score."
        if model.overrides:
            text += f" That was overridden in {words.count(model.overrides.count, 'decision')}."
        if model.cutoff_chosen:
            text += " The audit chose that cut-off on the validation data, as one outcome is rare."
        return text

    @property
    def facts(self) -> list[tuple[str, str]]:
        about = self.results.about
        scope = self.results.scope
        outcomes = f"{words.listed([words.quoted(name) for name in scope.classes], 4)}."
        if scope.favourable is not None:
            outcomes += f" People want {words.quoted(scope.favourable)}."
        cases = scope.node_types.get(scope.scored or "", scope.nodes)
        size = words.count(
            cases, *("synthetic " * scope.synthetic + each for each in self.results.things)
        )
        nouns = self.results.nouns
        links = nouns.some_links(scope.edges) if scope.edges else f"no {nouns.links}"
        if scope.degree_at:  # the links are the cases themselves
            others = [
                (size, name) for name, size in scope.node_types.items() if name != scope.scored
            ]
            links = words.listed([words.count(*each) for each in others], 3)
        test = scope.split["test"]
        measured = "all of them" if test == cases else f"{test:,} that were set aside for the test"
        dated = " Each was given only what was known when it was decided." * scope.as_it_stood
        if scope.sees_earlier_labels:
            dated += (
                " That includes the outcomes of earlier ones, which are taken as known at once."
            )
        facts = {
            "What it decides": words.clipped(about.purpose or "", 400),
            "Outcomes": outcomes,
            f"Each {nouns.link}": words.capital(words.clipped(about.link or "", 300))
            if scope.edges
            else "",
            "Data": f"{size} {'among' if scope.degree_at else 'and'} {links}. "
            f"Findings are measured on {measured}.{dated}",
            "Period of the data": self.period,
            "How it was run": words.clipped(self.access, 400),
            "Protected attributes": protected_attributes(self.results),
            "Outcomes of the refused": outcomes_of_refused(self.results),
        }
        return [(name, fact) for name, fact in facts.items() if fact]

    @property
    def period(self) -> str:
        """As the owner states it, or else as the data's periods show it, or else empty."""
        periods = self.results.scope.periods
        ends = " to ".join(dict.fromkeys(periods[:1] + periods[-1:]))
        return words.capital(words.clipped(self.results.about.period or ends, 80))

    @property
    def accuracy(self) -> ReportTable:
        model = self.results.model
        on_sample = ", on a sample" if self.results.scope.sample else ""
        rivals = {
            "Submitted model": model.accuracy,
            f"Always answering {words.quoted(model.commonest_class)}": model.commonest,
            f"A baseline trained without {self.results.nouns.links}{on_sample}": model.no_edges,
        }
        rows = [
            Row([name, rate, words.POINTS.span(rate.interval)])
            for name, rate in rivals.items()
            if rate and rate.value is not None
        ]
        note = ""
        if useful := model.usefulness:
            ends = " to ".join(words.decimal(end) for end in useful.interval)
            note = f"The {USEFULNESS[useful.measure]} is plausibly {ends} (95% interval)."
            if model.no_better_than_commonest and not model.useless:
                note += " Where one outcome is rare, accuracy says little about a model’s use."
        return ReportTable(
            "How often the decision is right",
            ["Model", "Right", "95% interval"],
            rows,
            1,
            note,
        )
