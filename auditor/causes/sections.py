"""The parts of the results that say why the gap exists, and whom it hits."""

from dataclasses import dataclass

from auditor.causes.flips import flips
from auditor.causes.proxies import proxies
from auditor.causes.shapley import COULD_BE_CHANCE, is_within_chance, split_gap
from auditor.causes.slice_search import find_slices
from auditor.causes.slices import confirm_slices
from auditor.models.failures import unless_model_fails
from auditor.results.causes import Causes, Flips, Proxies, Slice
from auditor.results.findings import Finding
from auditor.results.record import Skipped
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.requirement import Requirement

MOST_PROXIES = 3


@dataclass(frozen=True, eq=False)
class Reasons:
    """Fields of `Results`. `remarks` says why a list is empty or cut short."""

    causes: Causes | Skipped
    proxies: list[Proxies]
    slices: list[Slice]
    flips: Flips | Skipped
    remarks: dict[str, str]


def find_reasons(
    development: Development,
    held_out: HeldOut,
    requirement: Requirement,
    finding: Finding,
    unasked: Skipped | None = None,
) -> Reasons:
    """`finding` is the leading one, on `requirement`. `unasked` says why it is not to be split."""
    spec = development.spec
    system = development.submitted
    if system.graph.copies is not None:
        return _of_tally(system.model.limitation)
    remarks = {}
    told = []
    attributes = (
        [each for each in system.groupings if "degree" not in each.by and each.chances is None]
        if spec.causes
        else []
    )
    with development.work.stage("Looking for causes"):
        skipped = unasked or (COULD_BE_CHANCE if is_within_chance(held_out, requirement) else None)
        causes: Causes | Skipped = skipped or unless_model_fails(
            split_gap, system, held_out, requirement, finding
        )
        for grouping in attributes[:MOST_PROXIES]:
            found = unless_model_fails(proxies, system, held_out, grouping)
            if isinstance(found, Skipped):
                remarks["proxies"] = found.reason
            else:
                told.append(found)
        if len(attributes) > MOST_PROXIES:
            remarks["proxies"] = f"only the first {MOST_PROXIES} attributes were examined"
        slices = confirm_slices(find_slices(development), held_out)
        if not slices:
            remarks["slices"] = "the validation data suggested none"
        if system.graph.sampled:
            searched = f"only {len(development.validation):,} sampled rows were searched"
            remarks["slices"] = searched if slices else f"{searched}, and they suggested none"
    with development.work.stage("Looking for flips"):
        ways = unless_model_fails(flips, spec, system, held_out, requirement, finding)
    return Reasons(causes, told, slices, ways, remarks)


def _of_tally(limitation: str) -> Reasons:
    unsearched = "that needs single rows, and this long log was tallied"
    skipped = Skipped(reason=limitation)
    return Reasons(skipped, [], [], skipped, dict.fromkeys(("proxies", "slices"), unsearched))
