"""Which rows and cases fit in a report of bounded length. The rest stay in the evidence files."""

from dataclasses import dataclass

from auditor.report import stories, words
from auditor.results.audit import Results
from auditor.results.explanations import CellShift, PathExplanation, Representative, Shift
from auditor.results.findings import ClassRates, GroupRates
from auditor.results.scope import GroupingProfile

MAX_GROUPINGS = 6
MAX_ROWS = 30
MAX_REPRESENTATIVES = 14
MAX_CASES = 3


@dataclass(frozen=True)
class RateTable:
    profile: GroupingProfile
    groups: list[GroupRates]
    rows: list[tuple[GroupRates, ClassRates]]
    omitted: int


def class_order(results: Results, grouping: str | list[str]) -> list[str]:
    """The favourable class, then those where this grouping's findings are worst, then the rest."""
    findings = [f for f in results.findings if f.subject == "submitted" and f.grouping == grouping]
    named = [
        results.scope.favourable,
        *(p.label for f in findings for p in (f.worst, f.decisive) if p),
    ]
    return [label for label in dict.fromkeys([*named, *results.scope.classes]) if label is not None]


def rate_tables(results: Results) -> list[RateTable]:
    tables: list[RateTable] = []
    for table in [t for t in results.rates if t.subject == "submitted"][:MAX_GROUPINGS]:
        pairs = [f.worst for f in results.findings if f.grouping == table.grouping and f.worst]
        cited = {name for pair in pairs for name in (pair.low, pair.high)}
        shown = sorted(table.groups, key=lambda g: (g.group not in cited, -g.size))[:MAX_ROWS]
        groups = [group for group in table.groups if group in shown]
        classes = (
            results.scope.classes
            if results.scope.favourable is None
            else [results.scope.favourable]
        )
        room = max(1, (MAX_ROWS if not tables else MAX_ROWS // 3) // len(groups))
        labels = class_order(results, table.grouping)[: min(room, len(classes))]
        rows = [
            (group, group.classes[at])
            for at, label in enumerate(results.scope.classes)
            if label in labels
            for group in groups
        ]
        omitted = len(table.groups) * len(classes) - len(rows)
        tables.append(
            RateTable(words.profile_of(results.scope, table.grouping), groups, rows, omitted)
        )
    return tables


def shifted_classes(results: Results) -> dict[str, list[CellShift]]:
    """Two classes, each with its largest groups."""
    if not isinstance(results.shift, Shift):
        return {}
    by_class = {
        label: sorted((c for c in results.shift.cells if c.label == label), key=lambda c: -c.size)[
            :3
        ]
        for label in class_order(results, results.findings[0].grouping)
    }
    order = [cell.group for cell in results.shift.cells]
    filled = [
        (label, sorted(cells, key=lambda c: order.index(c.group)))
        for label, cells in by_class.items()
        if cells
    ]
    return dict(filled[:2])


def representatives(results: Results) -> list[Representative]:
    """Those that rose most and those that fell most, in equal numbers."""
    if not isinstance(results.shift, Shift):
        return []
    ranked = sorted(results.shift.representatives, key=lambda case: case.before - case.after)
    half = MAX_REPRESENTATIVES // 2
    return ranked if len(ranked) <= MAX_REPRESENTATIVES else ranked[:half] + ranked[-half:]


def diagrams(results: Results) -> list[tuple[str, PathExplanation]]:
    """The most helped and the most harmed, among those who merit the favourable outcome, if any."""

    def move(explanation: PathExplanation) -> float:
        at = stories.focus(explanation, results.scope)
        return explanation.after[at] - explanation.before[at]

    shown = []
    for title, sign in (("Most helped", 1), ("Most harmed", -1)):
        moved = [p for p in results.paths if p.paths and sign * move(p) > stories.NOTICEABLE]
        deserving = [p for p in moved if p.label == results.scope.favourable]
        if deserving:
            title += f" among true {words.quoted(results.scope.favourable)} representatives"
        if moved:
            shown.append(
                (
                    title if deserving else f"{title} representative",
                    max(deserving or moved, key=lambda p: abs(move(p))),
                )
            )
    return shown
