"""How the mask moves the scores, shown by histograms and representative cases."""

from functools import cached_property

from auditor.report.figures.histograms import Panel, histograms
from auditor.report.layout.blocks import Figure, Section
from auditor.report.nodes import records
from auditor.report.nodes.figures.scores import score_axis
from auditor.report.text import words
from auditor.results.audit import Results
from auditor.results.explanations import CellShift, Shift

MAX_CLASSES = 3
MAX_GROUPS = 3


class Shifted(Section[Results]):
    id = "shift"
    title = "What shifted"

    @property
    def applies(self) -> bool:
        return isinstance(self.results.shift, Shift) and bool(self.results.shift.cells)

    @property
    def _shift(self) -> Shift:
        assert isinstance(self.results.shift, Shift)
        return self.results.shift

    @property
    def lead(self) -> str:
        shift = self.results.shift
        if not isinstance(shift, Shift):
            return f"No representatives were chosen: {shift.reason}."
        moves = {}
        for name in list(dict.fromkeys(cell.group for cell in shift.cells))[:MAX_GROUPS]:
            cells = [cell for cell in shift.cells if cell.group == name]
            total = sum(cell.size * (cell.mean_after - cell.mean_before) for cell in cells)
            who = words.cases(name, self.results.scope.groupings[0])
            moves[who] = total / sum(cell.size for cell in cells)
        if not any(moves.values()):
            return "No score moved, because no link that matters to a test case was removed."
        parts = [f"{words.points(move, signed=True)} for {name}" for name, move in moves.items()]
        return f"On average, the score given to the true outcome moved by {words.listed(parts)}."

    @property
    def method(self) -> str:
        """How the representatives were chosen, and how well they stand for everyone."""
        shift = self._shift
        cap = f" and at most {shift.cap}" if shift.cap else ""
        parts = [
            f"From each group and true outcome, {words.percent(shift.share, 0)} of the"
            f" {records.sampled(self.results)}test cases"
            f" were chosen, rounding up{cap}, so that their scores move as everyone’s do. That"
            f" gives {words.count(len(shift.representatives), 'representative')}. On average, the"
            " distance between the groups’ scores that they show is off by"
            f" {words.points(shift.gap_error)}, and their own scores sit {words.points(shift.emd)}"
            " from everyone’s (earth mover’s distance). Both figures add the errors with and"
            " without the hidden links."
        ]
        if any(cell.solver_status != "optimal" for cell in shift.cells):
            parts.append("Where the solver did not finish, the choice started from an even spread.")
        return words.joined(*parts)

    @property
    def classes(self) -> dict[str, list[CellShift]]:
        """The classes that are drawn, each with its largest groups."""
        if not self.applies:
            return {}
        found: dict[str, list[CellShift]] = {}
        for label in records.class_order(self.results, self.results.findings[0].grouping):
            cells = [cell for cell in self._shift.cells if cell.label == label]
            largest = sorted(cells, key=lambda cell: -cell.size)[:MAX_GROUPS]
            if largest and len(found) < MAX_CLASSES:
                found[label] = [cell for cell in cells if cell in largest]
        return found

    def histogram(self, label: str) -> Figure:
        """Draws one class's scores before and after the mask."""
        panels = []
        for cell in self.classes[label]:
            name = words.capital(words.group(cell.group, self.results.scope.groupings[0]))
            panels.append(Panel.of(f"{name}: all {cell.size:,}", cell.flow))
            panels.append(Panel.of(words.count(cell.chosen, "representative"), cell.chosen_flow))
        caption = (
            f"Scores of test cases whose true outcome is {words.quoted(label)}. Further right is"
            " more correct. Each group is beside its representatives, who move as it does."
        )
        axis = score_axis(self.results, label)
        return Figure(histograms(panels, axis, "with the links hidden", caption), caption)

    @cached_property
    def histograms(self) -> list[Figure]:
        return [self.histogram(label) for label in list(self.classes)[:2]]
