"""One user's list, and the paths behind its first item."""

from dataclasses import dataclass
from functools import cached_property

from auditor.report.figures.routes import Route, Stop, networks
from auditor.report.layout.blocks import Figure, ReportTable, Row
from auditor.report.lists.finding_text import MAX_PATHS, quality, user_groupings
from auditor.report.text import words
from auditor.results.lists import ListResults, RepresentativeUser


@dataclass(frozen=True)
class OneUser:
    """What the report and `audit explain` say of one user."""

    results: ListResults
    user: RepresentativeUser

    @property
    def sentences(self) -> list[str]:
        user = self.user
        groupings = user_groupings(self.results)
        group = f" ({words.group(user.group, groupings[0])})" if groupings else ""
        known = words.count(user.degree, "training link")
        found = [f"User {user.user}{group} has {known}."]
        found.append(f"Their list: {', '.join(user.items)}." if user.items else "They got no list.")
        if user.ndcg is None:
            found.append("They have no test link, so the list’s quality cannot be measured.")
        else:
            found.append(
                f"It holds {sum(user.hits)} of their {words.count(user.test_links, 'test link')},"
                f" for a quality (NDCG) of {quality(user.ndcg)}."
            )
        if user.recommended_items is not None:
            after = (
                "" if user.ndcg is None else f", for a quality of {quality(user.recommended_ndcg)}"
            )
            found.append(f"With the remedy: {', '.join(user.recommended_items)}{after}.")
        if user.suggestion is None:
            found.append(
                "No paths are shown: they are traced only in a LightGCN that the audit trained."
            )
        return found

    @property
    def text(self) -> str:
        """The sentences, and the table of paths as lines."""
        lines = self.sentences
        if table := self.paths:
            lines += ["", table.caption]
            lines += [f"  {row.cells[1]}  {row.cells[0]}" for row in table.rows]
            lines.append(table.note)
        return "\n".join(lines)

    @cached_property
    def diagram(self) -> Figure | None:
        user = self.user
        if user.suggestion is None or not user.suggestion.paths:
            return None
        nouns = self.results.nouns
        routes: dict[Route, float] = {
            (Stop(f"{nouns.user} {e.neighbour}"), Stop(f"{nouns.item} {e.item}")): e.contribution
            for e in user.suggestion.paths[:MAX_PATHS]
        }
        caption = (
            f"Each route runs from one of this {nouns.user}’s {nouns.items}, to another"
            f" {nouns.user} who has it too, and on to the {nouns.item} suggested."
        )
        title = f"What is suggested to {nouns.user} {words.node(user.user)}"
        return Figure(networks([(title, user.suggestion.item, routes)], caption), caption)

    @property
    def paths(self) -> ReportTable | None:
        user = self.user
        if (found := user.suggestion) is None:
            return None
        nouns = self.results.nouns
        shown = found.paths[:MAX_PATHS]
        parts = [
            (
                (
                    f"Through {nouns.item} {words.node(path.item)} and {nouns.user}"
                    f" {words.node(path.neighbour)}"
                ),
                path.contribution,
            )
            for path in shown
        ]
        rest = found.other_paths + sum(path.contribution for path in found.paths[len(shown) :])
        parts += [("All other such paths", rest), (f"Their own {nouns.items}", found.items)]
        parts += [
            (f"What the model learnt of the {nouns.user}", found.own),
            ("The whole score", found.score),
        ]
        rows = [
            Row(
                [
                    name,
                    words.decimal(value, 3, signed=True),
                    words.percent(value / found.score if found.score else None),
                ],
                "chosen" if name == parts[-1][0] else "",
            )
            for name, value in parts
        ]
        caption = (
            f"Why {nouns.item} {words.node(found.item)} heads the list of {nouns.user}"
            f" {words.node(user.user)}"
        )
        note = f"This describes the model’s arithmetic, not the {nouns.user}’s reasons."
        return ReportTable(caption, ["Part", "Score", "Share"], rows, 1, note)
