"""The data, its groups, and what the checks on it found."""

from auditor.report.layout.blocks import ReportTable, Row, Section, capped, more
from auditor.report.sections.attributes import identifiers
from auditor.report.text import words
from auditor.results.audit import Results
from auditor.results.scope import GroupingProfile, GroupProfile, Scope

MAX_GROUPS = 30
MAX_NOTES = 12


def data_flags(scope: Scope) -> list[str]:
    """Returns a sentence for each feature that gives away the outcome or a group."""
    flags = [
        f"{words.quoted(words.column(leak.feature))} alone almost gives the outcome away"
        f" (AUC {leak.auc:.2f}). If it is recorded after the decision, the model’s accuracy is"
        " overstated."
        for leak in scope.leaks[:3]
    ]
    for each in scope.groupings:
        used = each.used_as_feature
        flags += [f"The attribute {words.quoted(name)} is itself a feature." for name in used]
        proxies = [s for s in each.proxies if s.feature.partition(" = ")[0] not in used]
        flags += [
            f"{words.quoted(words.column(s.feature))}"
            f" {'is all but a copy of' if s.auc > 0.99 else 'can stand in for'}"
            f" {words.grouping(each.grouping)} (AUC {s.auc:.2f})."
            for s in proxies[:3]
        ]
    return flags


class Data(Section[Results]):
    id = "scope"
    title = "Scope and data"

    @property
    def lead(self) -> str:
        return "This is what the audit read, how it divided that, and what its checks found."

    @property
    def facts(self) -> list[tuple[str, str]]:
        scope = self.results.scope
        features = words.count(scope.features, "feature") if scope.features else "no features"
        source = f"{scope.source}: {features}"
        if scope.edges:
            direction = "directed" if scope.directed else "undirected"
            source += f"; links are {direction} and {'' if scope.weighted else 'un'}weighted"
        facts = {"Source": source, "Outcome": self._outcome, "Split": self._split}
        link = scope.degree_at and scope.scored
        nodes = {name: n for name, n in scope.node_types.items() if name != link}
        for fact, counts in (("Types of node", nodes), ("Types of link", scope.link_types)):
            sized = [f"{words.clipped(name)} ({count:,})" for name, count in counts.items()]
            if sized:
                facts[fact] = words.listed(sized, MAX_NOTES)
        if outcomes := scope.missing_outcomes:
            shares = [
                f"{words.share(rate)} of those decided {words.quoted(name)}"
                for name, rate in outcomes.by_decision.items()
            ]
            missing = words.share(outcomes.missing)
            facts["Missing outcomes"] = f"{missing} of test cases: {words.listed(shares, 4)}"
        if sample := scope.sample:
            by_neighbourhood = (
                scope.as_it_stood
                or scope.degree_at
                or "fanout" in self.results.provenance.spec["model"]
            )
            pooled = " In their paths, cases two links away are pooled."
            pooled += " Any link rule is fitted on them too."
            facts["Sample"] = (
                "The mask, causes, explanations and the search for other groups rest on"
                f" {sample.cases:,} random cases, of which"
                f" {sample.test:,} are test cases, with intervals for that number."
                f"{'' if by_neighbourhood else pooled} The remedy"
                f" is chosen on {sample.judges:,} validation cases, and measured on every test case"
            )
        if scope.row_weight:
            what = "Rates and their counts" if self.results.format_version > 2 else "Rates"
            facts["Weights"] = f"{what} are weighted by {words.quoted(scope.row_weight)}"
        facts |= identifiers(self.results)
        return list(facts.items())

    @property
    def _outcome(self) -> str:
        scope = self.results.scope
        classes = words.listed([words.clipped(name) for name in scope.classes], 15)
        favourable = "None was named as favourable."
        if scope.favourable is not None:
            favourable = f"The favourable outcome is {words.quoted(scope.favourable)}."
        origin = scope.label if scope.has_labels else "Decisions only"
        return f"{origin}: {classes}. {favourable}"

    @property
    def _split(self) -> str:
        scope = self.results.scope
        sizes = ", ".join(f"{size:,} {name}" for name, size in scope.split.items() if size)
        if scope.folds:
            return f"{sizes}; {scope.folds} folds, so that each case is tested once"
        if scope.split_supplied:
            return f"{sizes}; supplied with the data"
        if scope.split["test"] == scope.nodes:
            return sizes
        if scope.split_by_time:
            return f"{sizes}; by time, with the latest tested"
        return f"{sizes}; drawn at random with seed {self.results.provenance.seed}"

    @property
    def _shown_class(self) -> str:
        favourable = self.results.scope.favourable
        return self.results.model.commonest_class if favourable is None else favourable

    def _figures(self, group: GroupProfile) -> dict[str, str]:
        scope = self.results.scope
        figures = {"Cases": words.whole(group.size), "Test cases": words.whole(group.test)}
        if scope.has_labels:
            at = scope.classes.index(self._shown_class)
            base_rate = group.base_rates[at] if group.base_rates else None
            figures[f"Truly {words.quoted(self._shown_class)}"] = words.percent(base_rate)
        if scope.edges:
            figures["Mean links"] = words.decimal(group.mean_degree, 1)
        groups = [each for profile in scope.groupings for each in profile.groups]
        if any(each.same_group_links is not None for each in groups):
            figures["Links within the group"] = words.percent(group.same_group_links, 0)
            figures["Links to the same outcome"] = words.percent(group.same_class_links, 0)
        return figures

    def _rows(self, profile: GroupingProfile, columns: int) -> list[Row]:
        by = words.grouping(profile.grouping)
        room = max(2, MAX_GROUPS // len(self.results.scope.groupings))
        rows: list[Row] = []
        for group in profile.groups[:room]:
            name = words.group(group.group, profile)
            if group.group == profile.protected and profile.grouping != "degree":
                name += " (protected)"
            rows.append(Row([by, name, *self._figures(group).values()], "" if rows else "first"))
        if profile.unknown:
            sizes = [words.whole(profile.unknown), words.whole(profile.unknown_test)]
            rows.append(Row([by, "unknown", *sizes, *[""] * (columns - 2)]))
        return rows

    @property
    def groups(self) -> ReportTable:
        groupings = self.results.scope.groupings
        sample = [group for each in groupings for group in each.groups][:1]
        headings = list(self._figures(sample[0])) if sample else ["Cases", "Test cases"]
        rows = [row for each in groupings[:MAX_GROUPS] for row in self._rows(each, len(headings))]
        total = sum(len(each.groups) + bool(each.unknown) for each in groupings)
        notes = [more(total, len(rows), "groups")]
        if any(each.threshold is not None for each in groupings):
            notes.append(
                "Groups by number of links (degree) are fixed on the original graph. Degree is not"
                " a legally protected class, though it can track one."
            )
        headings = ["Grouping", "Group", *headings]
        return ReportTable("The groups, over all cases", headings, rows, 2, words.joined(*notes))

    @property
    def checks(self) -> list[str]:
        scope = self.results.scope
        if not scope.features:
            return [
                "No features were given, so none was checked for standing in for a group or giving"
                " the outcome away."
            ]
        clean = "No single feature was found to stand in for a group or to give the outcome away."
        flags = data_flags(scope)[:MAX_NOTES] or [clean]
        if remark := self.results.remarks.get("proxies"):
            flags.append(f"On features in combination: {remark.rstrip('.')}.")
        elif not self.results.proxies:
            flags.append("Combinations were not tested.")
        return flags

    @property
    def proxies(self) -> ReportTable:
        rows = [
            Row(
                [
                    words.grouping(each.grouping),
                    *(
                        "not measured" if auc is None else words.decimal(auc)
                        for auc in (each.features, each.neighbours, each.score)
                    ),
                    each.flipped or "not a feature",
                ]
            )
            for each in self.results.proxies[:MAX_NOTES]
        ]
        headings = ["Attribute", "From the features", "From the neighbours", "From the score"]
        caption = "How well each attribute can be told, as an AUC"
        return ReportTable(caption, [*headings, "Decisions that it alone changes"], rows)

    @property
    def notes(self) -> list[str]:
        notes = capped([*self.results.scope.notes, *self.results.model.notes])
        return notes or ["Nothing was merged, dropped or ignored."]
