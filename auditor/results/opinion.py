"""The audit's opinion on the submitted model, as codes. `audits/opinion.py` has the rule."""

from typing import Literal

from auditor.results.record import Record

Decision = Literal["refuse", "defer", "approve_in_part", "approve"]
Grounds = Literal[
    "not_useful", "breach", "nothing_assessed", "doubt", "undecided", "within_in_part", "within"
]
Step = Literal[
    "audit_again",  # when the model or the data changes
    "improve_model",
    "approve_with_option",  # with the advice in place, every finding is within
    "option_near_limit",  # with it, only the estimate is
    "option_falls_short",
    "option_failed",  # its test
    "find_what_changed",
    "find_remedy",
    "settle_doubts",
    "more_data",
]


class NotCleared(Record):
    """A group that is too small to judge or, with no `group`, a criterion with nothing to go on."""

    grouping: str | list[str]
    group: str | None
    metric: str
    reason: Literal["too_few", "looks_outside", "cannot_measure"]


class Condition(Record):
    """What must be so before the model is used, however good its findings are.

    Counsel must clear the protected features in `names`, a remedy that reads the group, or one
    that reads the proxies in `names`.
    """

    kind: Literal["audit_real_model", "counsel_on_features", "counsel_on_group", "counsel_on_proxy"]
    names: list[str] = []


class DefaultCriteria(Record):
    """Why the audit chose the criteria that it did, and the usual ones that it cannot measure."""

    reasons: list[
        Literal[
            "no_outcomes",
            "refused_unobserved",
            "rare_harm",
            "rare_favour",
            "several_classes",
            "known_costs",
        ]
    ] = []
    unmeasured: list[str] = []


class Opinion(Record):
    """`about` is the position in `findings` of the one to tell, and `failed` of all that bar it.

    An approval `rests_on` what the owner attests.
    """

    decision: Decision = "defer"
    grounds: Grounds = "nothing_assessed"
    next_step: Step = "more_data"
    about: int = 0
    failed: list[int] = []
    not_cleared: list[NotCleared] = []
    conditions: list[Condition] = []
    rests_on: list[str] = []

    @property
    def approves(self) -> bool:
        """Whether it is an approval, whole or in part."""
        return self.decision in ("approve", "approve_in_part")

    def trips(self, gate: str) -> bool:
        """Returns whether `--fail-on` trips, at `exceeds` or at `inconclusive`."""
        if gate == "exceeds":
            return self.decision == "refuse" or self.grounds == "nothing_assessed"
        return self.decision != "approve"
