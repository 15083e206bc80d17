"""Doubts on whether the test proves anything, and the owner's attestations that settle them."""

from collections.abc import Iterable
from dataclasses import dataclass

from auditor.results.doubts import Doubt


@dataclass(frozen=True)
class Trust:
    """What is known of a test as a whole. `leaks` are the features that give the outcome away."""

    attested: tuple[str, ...] = ()
    may_have_trained: bool = False
    leaks: tuple[str, ...] = ()
    useful: bool = True

    def attests(self, claim: str) -> bool:
        """Whether the owner has vouched for this, in any case of letters."""
        return claim.casefold() in (each.casefold() for each in self.attested)

    def unattested(self, claim: str, names: Iterable[str]) -> list[str]:
        """The features or factors for which the owner has not made this claim."""
        return [name for name in dict.fromkeys(names) if not self.attests(f"{claim}:{name}")]

    @property
    def doubts(self) -> list[Doubt]:
        """Those that fall on every finding."""
        doubts = [] if self.useful else [Doubt(kind="not_useful")]
        if self.may_have_trained and not self.attests("unseen"):
            doubts.append(Doubt(kind="may_have_trained"))
        if leaks := self.unattested("feature", self.leaks):
            doubts.append(Doubt(kind="outcome_in_feature", names=leaks))
        return doubts
