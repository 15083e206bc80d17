"""The paths along which the mask moved each representative's score."""

import statistics

from auditor.report.layout.blocks import Section
from auditor.report.nodes.path_text import PathStory
from auditor.report.text import words
from auditor.results.audit import Results
from auditor.results.explanations import PathExplanation

APPRECIABLE = 0.01  # a Kullback-Leibler divergence
MAX_ON_SCREEN = 200


class Paths(Section[Results]):
    id = "paths"
    title = "Why it shifted"

    @property
    def applies(self) -> bool:
        return bool(self.results.paths)

    @property
    def _moved(self) -> list[PathExplanation]:
        paths = self.results.paths
        return [p for p in paths if p.fidelity is not None and p.divergence > APPRECIABLE]

    @property
    def lead(self) -> str:
        results = self.results
        if not results.paths:
            return f"No paths were traced: {results.remarks.get('paths', 'none was asked for')}."
        told = [PathStory(each, results.scope) for each in self._moved]
        if not (known := [story.share for story in told if story.share is not None]):
            traced = words.count(len(results.paths), "representative")
            return f"Of the {traced} traced, none moved appreciably."
        most = max(len(each.paths) for each in results.paths)
        return (
            f"For the {words.count(len(known), 'representative')} whose score moved appreciably,"
            f" up to {words.count(most, 'path')} each carry a median of"
            f" {words.percent(statistics.median(known), 0)} of the shift."
        )

    @property
    def fidelity(self) -> str:
        """How exact and how complete the attribution is."""
        paths = self.results.paths
        parts = [words.sentence(r) for r in [self.results.remarks.get("paths")] if r]
        if approximate := sum(not each.exact for each in paths):
            parts.append(
                f"The attribution is approximate for {approximate:,} of {len(paths):,} cases: each"
                " nearby removed link is credited with the effect of putting it back alone, and"
                " these effects need not add up."
            )
        residual = words.bound(max(each.residual for each in paths))
        parts.append(
            f"All contributions sum to each case’s change in log-odds to within {residual}."
        )
        pairs = [(p.fidelity, p.fidelity_restored) for p in self._moved]
        if both := [(a, b) for a, b in pairs if a is not None and b is not None]:
            summed, restored = map(statistics.mean, zip(*both, strict=True))
            parts.append(
                "The paper’s fidelity, on another scale where 0 is best and showing no path scores"
                f" 1, averages {summed:.2f} with the chosen paths’ contributions taken off, and"
                f" {restored:.2f} with their removed links really put back."
            )
        if bundled := [p.fidelity_bundled for p in self._moved if p.fidelity_bundled is not None]:
            parts.append(f"For the bundles, it averages {statistics.mean(bundled):.2f}.")
        if capped := sum(each.considered < each.altered for each in paths):
            cases = words.count(capped, "case")
            parts.append(f"For {cases}, only the largest or nearest candidates were considered.")
        if loose := sum(each.solver_status == "optimal_inaccurate" for each in paths):
            cases = words.count(loose, "case")
            parts.append(f"For {cases}, the search stopped without proof that it was the best.")
        return words.joined(*parts)

    @property
    def everyone(self) -> list[PathStory]:
        """The representatives that a reader can open on screen, the most moved first."""
        ranked = sorted(self.results.paths, key=lambda each: -each.divergence)
        return [PathStory(each, self.results.scope) for each in ranked[:MAX_ON_SCREEN]]
