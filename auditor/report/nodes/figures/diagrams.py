"""Small networks round one case. Every node has a row and a column, so labels cannot collide."""

from dataclasses import dataclass, field
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from auditor.report.figures.canvas import MARKERS, Margins, picture
from auditor.report.figures.drawing import GREY, INK, REMEDY
from auditor.report.layout.blocks import Picture
from auditor.report.nodes import decisions, path_text
from auditor.report.text import words
from auditor.results.explanations import (
    Comparator,
    Counterfactual,
    Member,
    Neighbourhood,
    Subgraph,
)
from auditor.results.scope import Scope

ROW_HEIGHT = 0.46
NOT_SCORED = ("D", "#B8BFC8")  # the marker and the fill
MARGINS = Margins(left=0.1, right=0.1, top=0.22, bottom=0.42)
LINES: dict[str, dict[str, Any]] = {
    "unchanged": {"color": GREY, "lw": 0.8, "label": "Link"},
    "decisive": {"color": REMEDY, "lw": 2.6, "label": "Link that best keeps the similarity"},
}


@dataclass
class Branch:
    """A node of a diagram, the kind of link that leads to it, and the nodes beyond it."""

    node: str
    link: str = "unchanged"
    relation: str = ""
    children: list["Branch"] = field(default_factory=list)

    def child(self, node: str, link: str, relation: str) -> "Branch":
        """Returns the branch to a node, which is added if it is new."""
        if not (found := [each for each in self.children if each.node == node]):
            self.children.append(Branch(node, link, path_text.relation(relation)))
        elif found[0].link == "unchanged":
            found[0].link = link
        return found[0] if found else self.children[-1]

    @property
    def rows(self) -> int:
        return sum(child.rows for child in self.children) or 1

    @property
    def reach(self) -> int:
        return max((1 + child.reach for child in self.children), default=0)

    def sides(self) -> list[list["Branch"]]:
        right: list[Branch] = []
        left: list[Branch] = []
        for child in sorted(self.children, key=lambda each: -each.rows):
            min(right, left, key=lambda side: sum(each.rows for each in side)).append(child)
        return [right, left]

    @property
    def height(self) -> int:
        return max(1, *(sum(child.rows for child in side) for side in self.sides()))


class _Sketch:
    """Shape shows the group, and fill shows whether the model decided the outcome in focus."""

    def __init__(self, members: list[Member], outcome: str, scope: Scope) -> None:
        self._members = {member.node: member for member in members}
        self._outcome = scope.favourable or outcome  # one meaning throughout, where possible
        present = {member.group for member in members if member.decision}
        self._profile = words.profile_with(scope, present)
        names = [*(group.group for group in self._profile.groups), None]
        self._groups = names if len(names) <= 3 else [name for name in names if name in present]
        self._present = present
        self._links: set[str] = set()

    def tree(self, ax: Axes, root: Branch, rows: int, *, centred: bool, width: int) -> None:
        """`width` is the room for a label, in characters."""
        sides = root.sides() if centred else [root.children]
        for direction, children in zip((1, -1), sides, strict=False):
            self._branches(ax, children, (0, 0), direction, width)
        self._node(ax, root, (0, 0), width, size=15)
        right, left = (
            max((1 + each.reach for each in side), default=0) for side in [*sides, []][:2]
        )
        ax.set(
            xlim=(-left - 0.45, max(right, 1) + 0.45),
            ylim=(-rows / 2 - 0.2, rows / 2 + 0.1),
        )
        ax.set_axis_off()

    def _branches(
        self, ax: Axes, children: list[Branch], parent: tuple[float, float], way: int, width: int
    ) -> None:
        top = parent[1] + sum(child.rows for child in children) / 2
        for child in children:
            place = (parent[0] + way, top - child.rows / 2)
            top -= child.rows
            # Links leave level with their node, which keeps them off its label.
            bend = [parent[0] + way * step for step in (0, 0.38, 0.62, 1)]
            ax.plot(bend, [parent[1]] * 2 + [place[1]] * 2, zorder=1, **LINES[child.link])
            self._links.add(child.link)
            if child.relation:
                name = words.clipped(child.relation, 12)
                ax.text(
                    parent[0] + 0.72 * way, place[1] + 0.08, name, ha="center", size=6.5, color=GREY
                )
            self._node(ax, child, place, width, size=9)
            self._branches(ax, child.children, place, way, width)

    def _node(
        self, ax: Axes, branch: Branch, place: tuple[float, float], width: int, size: int
    ) -> None:
        member = self._members[branch.node]
        marker, fill = NOT_SCORED
        if not member.decision:
            size = 6
        if member.decision:
            marker = MARKERS[self._groups.index(member.group) % len(MARKERS)]
            fill = INK if member.decision == self._outcome else "white"
        ax.plot(*place, marker=marker, ms=size, mfc=fill, mec=INK, mew=1.1, zorder=2)
        style: dict[str, Any] = {
            "textcoords": "offset points",
            "ha": "center",
            "size": 7.5,
            "in_layout": False,
        }
        weight = "bold" if size > 9 else "normal"
        ax.annotate(
            words.clipped(path_text.typed_name(member), width),
            place,
            (0, -size / 2 - 2),
            va="top",
            weight=weight,
            **style,
        )

    def legend(self, figure: Figure) -> None:
        def key(label: str, marker: str, fill: str) -> Line2D:
            return Line2D([], [], ls="", marker=marker, mfc=fill, mec=INK, ms=6, label=f" {label}")

        outcome = words.quoted(words.clipped(self._outcome, 16))
        handles: list[Artist] = [
            key(
                words.clipped(words.group(name, self._profile), 24),
                MARKERS[at % len(MARKERS)],
                "#B8BFC8",
            )
            for at, name in enumerate(self._groups)
            if name in self._present
        ]
        if not all(member.decision for member in self._members.values()):
            typed = any(member.type for member in self._members.values())
            handles.append(key("Not scored" if typed else "Several cases", *NOT_SCORED))
        handles += [
            Patch(fc=INK, ec=INK, label=f"Filled: decided {outcome}"),
            Patch(fc="white", ec=INK, label="Hollow: decided otherwise"),
        ]
        handles += [Line2D([], [], **LINES[link]) for link in LINES if link in self._links]
        columns = -(-len(handles) // 2)
        figure.legend(handles=handles, loc="lower center", ncols=columns, borderaxespad=0)


def _grown(node: str, part: Subgraph | Neighbourhood, styles: list[str]) -> Branch:
    """Returns the tree that reaches every node of `part` from `node`."""
    branches = {node: Branch(node)}
    relations = part.links or [""] * len(part.edges)
    for _ in part.edges:
        for ends, style, relation in zip(part.edges, styles, relations, strict=True):
            for near, far in (ends, ends[::-1]):
                if near in branches and far not in branches:
                    branches[far] = branches[near].child(far, style, relation)
    return branches[node]


def _side_by_side(
    panels: list[tuple[str, Branch]], sketch: _Sketch, alt: str, *, centred: bool
) -> Picture:
    rows = max(root.height if centred else root.rows for _, root in panels)
    reach = max(1, *(root.reach for _, root in panels))

    def draw(figure: Figure) -> None:
        axes = figure.subplots(1, 2, gridspec_kw={"wspace": 0.05})
        for ax, (title, root) in zip(axes, panels, strict=True):
            sketch.tree(ax, root, rows, centred=centred, width=36 // max(reach, 2))
            ax.set_title(title, loc="center")
            if not centred:
                ax.set_xlim(-0.45, reach + 0.45)
        sketch.legend(figure)

    return picture(0.85 + 0.36 * rows, MARGINS, alt, draw)


def counterfactual_diagram(case: Counterfactual, scope: Scope) -> Picture | None:
    """Draws the subgraph that explains a decision, beside what is left of it after a removal."""
    if case.explanation is None or case.counterfactual is None:
        return None
    panels = [
        (
            (
                f"{title}: {words.percent(part.probability, 0)} for"
                f" {words.quoted(words.clipped(case.decision, 16))}"
            ),
            _grown(case.node, part, ["unchanged"] * len(part.edges)),
        )
        for title, part in (
            ("With these links", case.explanation),
            ("With fewer", case.counterfactual),
        )
    ]
    return _side_by_side(
        panels,
        _Sketch(case.members, case.decision, scope),
        decisions.counterfactual_story(case),
        centred=False,
    )


def comparator_diagram(case: Comparator, scope: Scope) -> Picture | None:
    """Draws a case's links beside its comparator's."""
    if not case.sides:
        return None
    panels = [
        (
            title,
            _grown(
                side.node,
                side,
                ["decisive" if kept and case.snx else "unchanged" for kept in side.kept],
            ),
        )
        for title, side in zip(("The case", "Its comparator"), case.sides, strict=True)
    ]
    members = [member for side in case.sides for member in side.members]
    return _side_by_side(
        panels,
        _Sketch(members, members[0].decision, scope),
        decisions.ComparatorStory(case, scope).text,
        centred=True,
    )
