"""The sentence that opens each section, and the other generated prose in the body."""

import statistics
from collections import Counter
from dataclasses import dataclass

from auditor.report import effects, words
from auditor.results.audit import Results
from auditor.results.explanations import Shift
from auditor.results.findings import Finding
from auditor.results.mitigation import Alternatives, Certificate, Mitigation
from auditor.results.scope import Scope

TITLES = {
    "scope": "Scope and data",
    "model": "Model",
    "findings": "Findings",
    "sensitivity": "Sensitivity",
    "mitigation": "Mitigation",
    "shift": "What shifted",
    "paths": "Why it shifted",
    "cases": "Individual cases",
    "alternatives": "Alternatives",
    "actions": "Actions and sign-off",
}
CERTIFIED = {
    "parity": "parity",
    "tpr": "true positives",
    "tnr": "true negatives",
    "ranking": "ranking",
}


def data_flags(scope: Scope) -> list[str]:
    flags = [
        f"{words.quoted(leak.feature)} alone almost gives the outcome away (AUC {leak.auc:.2f}). "
        "If it is recorded after the decision, the model’s accuracy is overstated."
        for leak in scope.leaks[:3]
    ]
    for each in scope.groupings:
        flags += [
            f"The attribute {words.quoted(name)} is itself a feature."
            for name in each.used_as_feature
        ]
        stand_ins = [
            s for s in each.stand_ins if s.feature.partition(" = ")[0] not in each.used_as_feature
        ]
        flags += [
            f"{words.quoted(s.feature)}"
            f" {'is all but a copy of' if s.auc > 0.99 else 'can stand in for'}"
            f" {words.grouping(each.grouping)} (AUC {s.auc:.2f})."
            for s in stand_ins[:3]
        ]
    return flags


def certified(certificate: Certificate) -> str:
    return (
        words.listed([CERTIFIED[name] for name in certificate.criteria], 4).capitalize() or "None"
    )


def residual_headings(certificate: Certificate) -> list[str]:
    return [CERTIFIED[name].capitalize() for name in certificate.residuals]


@dataclass(frozen=True)
class Sections:
    results: Results

    @property
    def scope(self) -> str:
        scope = self.results.scope
        return (
            "The audit covers"
            f" {words.count(scope.nodes, 'synthetic case' if scope.synthetic else 'case')} joined"
            f" by {words.count(scope.edges, 'link')}, and measures its findings on"
            f" {scope.split['test']:,} of them."
        )

    @property
    def data_checks(self) -> list[str]:
        if not self.results.scope.features:
            return [
                "No features were given, so none was checked for standing in for a group or giving"
                " the outcome away."
            ]
        clean = (
            "No single feature was found to stand in for a group or to give the outcome away."
            " Combinations were not tested."
        )
        return data_flags(self.results.scope)[:12] or [clean]

    @property
    def model(self) -> str:
        model = self.results.model
        text = (
            f"The model is right for {words.percent(model.accuracy.value)} of test cases,"
            f" {'which is no better than the' if model.no_better_than_commonest else 'against'}"
            f" {words.percent(model.commonest.value)} for always answering"
            f" {words.quoted(model.commonest_class)}"
        )
        return text + (
            f", and {words.percent(model.no_edges.value)} for a model without links."
            if model.no_edges
            else "."
        )

    @property
    def access(self) -> str:
        model = self.results.model
        text = {
            "trained": (
                f"The audit trained a {model.design} on the training cases, and kept its best epoch"
                " on the validation cases."
            ),
            "supplied": f"The audit ran {model.design} unchanged.",
            "recorded": (
                f"The audit read {model.design}. Sections 5 to 8 need the model, and are empty."
            ),
        }[model.access]
        if model.cutoff is not None:
            return (
                f"{text} It decides {words.quoted(model.score_class)} from a score of"
                f" {model.cutoff:g} up."
            )
        return (
            text
            if model.access == "recorded"
            else f"{text} The decision is the outcome with the highest score."
        )

    @property
    def findings(self) -> str:
        counts = Counter(f.verdict for f in self.results.findings if f.subject == "submitted")
        phrases = {
            "exceeds": ("exceeds tolerance", "exceed tolerance"),
            "inconclusive": ("is inconclusive", "are inconclusive"),
            "not_assessable": ("is not assessable", "are not assessable"),
            "within": ("is within tolerance", "are within tolerance"),
        }
        if counts.total() == 1:
            return f"The one finding on the submitted model {phrases[next(iter(counts))][0]}."
        tally = {str(verdict): number for verdict, number in counts.items()}
        parts = [f"{tally[v]} {forms[tally[v] > 1]}" for v, forms in phrases.items() if v in tally]
        return f"Of {counts.total()} findings on the submitted model, {words.listed(parts, 4)}."

    @property
    def _fixed(self) -> bool:
        """Whether the model and its test cases are the same under any seed."""
        return self.results.model.access != "trained" and self.results.scope.split_supplied

    @property
    def variations(self) -> list[Finding]:
        """The primary finding under each other setting that could have changed it."""
        sensitivity, seed = self.results.sensitivity, self.results.provenance.seed
        by_degree = sensitivity.degree if self.results.findings[0].grouping == "degree" else []
        tried = [v.finding for v in (*by_degree, *sensitivity.cutoff) if not v.used]
        repeats = [] if self._fixed else sensitivity.repeats
        return tried + [repeat.submitted for repeat in repeats if repeat.seed != seed]

    @property
    def sensitivity(self) -> str:
        tried, primary = self.variations, self.results.findings[0]
        if not tried:
            return "No other threshold, cut-off or seed was tried for the primary finding."
        same = sum(finding.verdict == primary.verdict for finding in tried)
        return (
            f"The primary verdict, {words.VERDICTS[primary.verdict].lower()}, is the same under "
            f"{same} of {words.count(len(tried), 'other setting')} tried."
        )

    @property
    def spread(self) -> str:
        sensitivity, metric = self.results.sensitivity, self.results.findings[0].metric
        if not (
            values := [
                r.submitted.value for r in sensitivity.repeats if r.submitted.value is not None
            ]
        ):
            return (
                "The audit used one seed, so it does not show how much another split or training"
                " run would move the finding."
            )
        text = (
            f"Across the seeds, the {words.noun(metric)} runs from"
            f" {words.figure(min(values), metric)} to {words.amount(max(values), metric)}."
        )
        if self._fixed:
            text = "The model and its test cases were given, so no seed can move its findings."
        if sensitivity.edge_agreement is None:
            return text
        return (
            f"{text} Of the links that either of two seeds removed, both removed"
            f" {words.percent(sensitivity.edge_agreement, 0)} on average; random removal would give"
            f" {words.percent(sensitivity.edge_agreement_by_chance, 0)}."
        )

    @property
    def mitigation(self) -> str:
        results, mitigation = self.results, self.results.mitigation
        if not isinstance(mitigation, Mitigation):
            return f"Mitigation was not attempted: {mitigation.reason}."
        if not mitigation.removed:
            return (
                "On the validation cases, no mask within the accuracy budget clearly beat changing"
                " nothing, so nothing is changed."
            )
        text = (
            f"The chosen mask removes {words.count(mitigation.removed, 'link')} "
            f"({words.percent(mitigation.removed / results.scope.edges, 0)}) and changes "
            f"{words.count(mitigation.decisions_changed, 'test decision')}."
        )
        after = results.primary("mitigated")
        if mitigation.protocol == "paper" or after is None:
            return (
                f"{text} It saw the labels that it is scored on, so this section is not evidence."
            )
        return f"{text} {effects.effect(results.findings[0], after)}"

    @property
    def shift(self) -> str:
        shift = self.results.shift
        if not isinstance(shift, Shift):
            return f"No representatives were chosen: {shift.reason}."
        moves = {}
        for name in list(dict.fromkeys(cell.group for cell in shift.cells))[:3]:
            cells = [cell for cell in shift.cells if cell.group == name]
            total = sum(cell.size * (cell.mean_after - cell.mean_before) for cell in cells)
            moves[words.cases(name, self.results.scope.groupings[0])] = total / sum(
                c.size for c in cells
            )
        if not any(moves.values()):
            return "No score moved, because no link that matters to a test case was removed."
        parts = [f"{words.points(move, signed=True)} for {name}" for name, move in moves.items()]
        return f"On average, the score given to the true outcome moved by {words.listed(parts)}."

    @property
    def paths(self) -> str:
        results = self.results
        if not results.paths:
            return f"No paths were traced: {results.remarks['paths']}."
        moved = [
            p.fidelity for p in results.paths if p.fidelity is not None and p.divergence > 0.01
        ]
        if not moved:
            return (
                f"None of the {words.count(len(results.paths), 'representative')} traced moved"
                " appreciably."
            )
        most = max(len(each.paths) for each in results.paths)
        return (
            f"For the {words.count(len(moved), 'representative')} whose scores moved appreciably,"
            f" at most {words.count(most, 'path')} each account for"
            f" {words.percent(max(1 - statistics.mean(moved), 0), 0)} of the shift on average."
        )

    @property
    def fidelity(self) -> str:
        paths = self.results.paths
        moved = [
            (p.fidelity, p.fidelity_restored)
            for p in paths
            if p.divergence > 0.01 and p.fidelity is not None and p.fidelity_restored is not None
        ]
        approximate, capped = (
            sum(not p.exact for p in paths),
            sum(p.considered < p.altered for p in paths),
        )
        parts = (
            [words.sentence(self.results.remarks["paths"])]
            if "paths" in self.results.remarks
            else []
        )
        if approximate:
            parts.append(
                f"The attribution is approximate for {approximate:,} of {len(paths):,} cases: each"
                " nearby removed link is credited with the effect of putting it back alone, and"
                " these effects need not add up."
            )
        parts.append(
            "The contributions sum to each case’s change in log-odds to within"
            f" {words.bound(max(p.residual for p in paths))}."
        )
        if moved:
            summed, restored = map(statistics.mean, zip(*moved, strict=True))
            parts.append(
                f"On average, {words.percent(summed, 0)} of the shift is left when the chosen"
                f" paths’ contributions are taken off, and {words.percent(restored, 0)} when their"
                " removed links are really put back, which switches other paths on too."
            )
        if capped:
            parts.append(
                f"For {words.count(capped, 'case')}, only the largest or nearest candidates were"
                " considered."
            )
        if loose := sum(p.solver_status == "optimal_inaccurate" for p in paths):
            parts.append(
                f"For {words.count(loose, 'case')}, the search stopped without proof that its start"
                " was the best."
            )
        return " ".join(parts)

    @property
    def cases(self) -> str:
        results = self.results
        if not (
            nodes := {case.node for case in results.counterfactuals}
            | {c.node for c in results.comparators}
        ):
            return f"No individual case was explained: {results.remarks['counterfactuals']}."
        kind = "wrong" if results.scope.favourable is None else "adverse or wrong"
        return (
            f"This section looks into {words.count(len(nodes), kind + ' decision')} of the"
            " submitted model."
        )

    @property
    def alternatives(self) -> str:
        found, after = self.results.alternatives, self.results.primary("alternative")
        if not isinstance(found, Alternatives):
            return f"No alternative model was sought: {found.reason}."
        if after is None or found.accuracy_change is None:
            return (
                "The search found no model with a clearly smaller gap within the accuracy budget. "
                "That does not prove that none exists."
            )
        moved = found.accuracy_change.value
        cost = (
            f"{words.points(abs(moved))} {'more' if moved > 0 else 'less'} accurate"
            if moved
            else "as accurate"
        )
        over = ", which is over the budget" * (-moved > found.max_accuracy_loss)
        mask, mitigated = found.mitigated, self.results.primary("mitigated")
        beaten = (
            mask
            and found.recommended
            and mask.accuracy > found.recommended.accuracy
            and mitigated
            and mitigated.value is not None
            and after.value is not None
            and effects.narrowing(after, mitigated.value - after.value) > 0
        )
        return (
            f"The search recommends a retrained model. On the test cases it is {cost}{over}. "
            f"{effects.effect(self.results.findings[0], after)}"
        ) + " The mask does better on both counts." * bool(beaten)

    @property
    def unresolved(self) -> list[tuple[Finding, str]]:
        steps = {
            "exceeds": "Reduce the gap, or record why it is justified.",
            "inconclusive": "Obtain more test cases, or accept the uncertainty in writing.",
            "not_assessable": "Supply the missing cases.",
        }
        return [
            (f, steps[f.verdict])
            for f in self.results.findings
            if f.subject == "submitted" and f.verdict in steps
        ]

    @property
    def actions(self) -> str:
        if self.results.model.no_better_than_commonest:
            return (
                "The model must do better than always giving one answer before any finding can be"
                " accepted."
            )
        if not (count := len(self.unresolved)):
            return "No finding on the submitted model is open."
        return (
            f"{words.count(count, 'finding')} on the submitted model"
            f" {'needs' if count == 1 else 'need'} an owner’s decision."
        )
