"""What the links do, for any node task: a histogram, three representatives, and one's routes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from auditor.report.layout.blocks import Marked, Picture, Section
from auditor.results.audit import AnyAudit
from auditor.results.explanations import Representative, Shift
from auditor.results.options import Option


@dataclass(frozen=True)
class Person:
    """A representative's card."""

    name: str
    stands_for: int
    picture: Picture
    story: str
    ending: Marked


class LinksPage(Section[AnyAudit]):
    """A task adds `histogram` and `diagram`, each under its finding, `people` and their `marks`."""

    id = "links"

    @property
    def title(self) -> str:
        return f"What the {self.results.nouns.links} do"

    @property
    def shift(self) -> Shift | None:
        raise NotImplementedError

    @property
    def advice(self) -> Option | None:
        """The advice, if the page shows that and not the mask."""
        return self.results.advised if self.shift and self.shift.subject == "recommended" else None

    @property
    def option(self) -> Option:
        """The advice or the mask, whichever is shown."""
        masks = (each for each in self.results.options if each.remedy == "edge_mask")
        return self.advice or next(masks, self.results.options[0])

    @property
    def hidden(self) -> str:
        return f"after, with those {self.results.nouns.links} hidden"

    @property
    def caution(self) -> str:
        nouns = self.results.nouns
        if self.advice:
            return f"These are the {nouns.links} that option A hides: this page shows the advice."
        return (
            "This is an experiment to find the cause, not the advice. The audit hid the"
            f" {nouns.links} that widen the gap (the mask). It used people’s groups to choose them,"
            " so ask counsel before any use."
        )

    @property
    def key(self) -> str:
        """How to read the routes."""
        nouns = self.results.nouns
        return (
            f"The model passes what it knows along each {nouns.link}, as the arrows show. A cross"
            " marks a hidden one, which stops all that came that way, so the other arrows and their"
            " own record weigh differently. A thicker arrow mattered more. This is the model’s"
            " arithmetic, and must not be given as a decision’s reason."
        )


def three_of(
    shift: Shift,
    cell: tuple[str, str],
    followed: str | None,
    fate: Callable[[Representative], Hashable],
    gain: Callable[[Representative], float],
) -> list[tuple[Representative, int]]:
    """Returns the one who is followed, the most usual of a cell, and the one who loses most.

    Each comes with how many of their outcome and group share their `fate`, as the
    representatives put it.
    """
    found = shift.representatives
    weights = {(each.label, each.group): each.size / max(each.chosen, 1) for each in shift.cells}
    alike: dict[Hashable, list[Representative]] = {}
    for each in sorted(found, key=gain):
        alike.setdefault((each.label, each.group, fate(each)), []).append(each)
    first = [each for each in found if each.node == followed]
    worst = sorted(found, key=gain)[:1]
    kinds = sorted(
        alike.values(), key=lambda own: ((own[0].label, own[0].group) != cell, -len(own))
    )
    usual = [own[len(own) // 2] for own in kinds if not any(each in own for each in first + worst)]
    worst = [each for each in worst if each not in first]
    told = []
    for each in [*first, *usual[: 3 - len(first) - len(worst)], *worst]:
        count = len(alike[each.label, each.group, fate(each)]) * weights[each.label, each.group]
        told.append((each, max(int(count // 10 * 10) if count > 20 else round(count), 1)))
    return told
