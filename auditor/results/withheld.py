"""What documents withhold: one person's values, tiny groups' figures, arguments and local paths.

`results.json` and the evidence keep all of it.
"""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any, TypeVar

from pydantic import BaseModel

from auditor.results import amounts, causes, explanations, findings, lists, periods
from auditor.results.audit import Audit, Provenance
from auditor.results.mitigation import GroupEffect
from auditor.results.monitoring import Watched
from auditor.results.options import Option
from auditor.results.presentation import About, Style
from auditor.results.record import Skipped
from auditor.results.scope import GroupProfile, Origin

Shown = TypeVar("Shown")
FEWEST = 5
HIDDEN = "withheld"
TOO_FEW = "it rests on fewer than five people, so only results.json has its figures"
COMMAND = "the owner’s command, "
LOCAL_PATH = r"(?<![\w:/\\.])(?:~|[A-Za-z]:)?(?:[/\\][^\s/\\\"'“”,;]+){2,}"
SCORES: dict[type, tuple[str, ...]] = {  # each record's fields that hold one person's score
    explanations.Representative: ("before", "after"),
    explanations.PathExplanation: ("before", "after"),
    explanations.Counterfactual: ("probability",),
    explanations.Subgraph: ("probability",),
    explanations.Neighbourhood: ("score",),
    causes.Flip: ("score_before", "score_after"),
    lists.Suggestion: ("score",),
    amounts.GroupAmounts: ("quantiles",),
}
AS_THEY_ARE = (float, int, type(None), Style, About)
OF_ONE_GROUP = (
    *(explanations.CellShift, explanations.Representative, causes.Flip, causes.WaysOut),
    *(lists.RepresentativeUser, GroupEffect),
)


def withholding(value: Shown, results: Audit) -> Shown:
    """Returns the results, or any record that follows from them, as documents may show it."""
    return _Withholder(results).of(value, None)


def is_tiny(count: float) -> bool:
    return 0 < count < FEWEST


def rounded(value: Any, figures: int = 3) -> Any:
    """Returns a number, or each of a list, to so many significant figures."""
    if isinstance(value, list):
        return [rounded(each, figures) for each in value]
    return value and float(f"{value:.{figures}g}")


class _Withholder:
    """Copies records. Each is passed the `grouping` that it lies under, if one is known."""

    def __init__(self, results: Audit) -> None:
        self._sizes = {} if results.style.identifies else results.group_sizes
        self._tiny_groups: dict[str | None, set[str]] = {
            grouping: {name for name, size in sizes.items() if is_tiny(size)}
            for grouping, sizes in self._sizes.items()
        }
        self._tiny_groups[None] = set().union(*self._tiny_groups.values())
        self._identifies = results.style.identifies
        written = {each.name for each in results.provenance.inputs}
        written.add(results.provenance.spec.get("report", {}).get("templates", ""))
        self._paths = sorted((p for p in written if _file_name(p) != p), key=len, reverse=True)

    def of(self, value: Any, grouping: str | None) -> Any:
        if isinstance(value, AS_THEY_ARE):
            return value
        if isinstance(value, BaseModel):
            return self._record(value, grouping)
        if isinstance(value, dict):
            return {key: self.of(each, grouping) for key, each in value.items()}
        if isinstance(value, list | tuple):
            kept = (each for each in value if not self._is_of_few(each, grouping))
            return type(value)(self.of(each, grouping) for each in kept)
        return self._text(value) if isinstance(value, str) else value

    def _record(self, record: BaseModel, grouping: str | None) -> BaseModel:
        grouping = str(vars(record)["grouping"]) if "grouping" in vars(record) else grouping
        if isinstance(record, causes.Causes) and {record.worse, record.better} & self._tiny(None):
            return Skipped(reason=TOO_FEW)
        own = _without_arguments(record)
        if not self._identifies:
            own |= _without_values(record) | self._without_tiny_groups(record, grouping)
        values = vars(record) | own
        fields = type(record).model_fields
        return record.model_copy(update={name: self.of(values[name], grouping) for name in fields})

    def _text(self, text: str) -> str:
        for path in self._paths:
            text = re.sub(rf"(?<![\w/\\.]){re.escape(path)}", _file_name(path), text)
        if text.startswith(COMMAND):  # formats 2 and 3 went on with its arguments
            text = COMMAND + text.removeprefix(COMMAND).partition(" ")[0]
        return re.sub(LOCAL_PATH, lambda path: _file_name(path[0]), text)

    # Tiny groups.

    def _tiny(self, grouping: str | None) -> set[str]:
        """Returns the names of the grouping's tiny groups or, with none given, of any's."""
        return self._tiny_groups.get(grouping, set())

    def _is_of_few(self, record: Any, grouping: str | None) -> bool:
        """Returns whether an entry of a list tells of a tiny group alone, and so is left out."""
        if self._identifies or isinstance(record, (*AS_THEY_ARE, str, list, tuple)):
            return False
        match record:
            case findings.GroupRates() | amounts.GroupAmounts():
                return is_tiny(record.size)
            case findings.Curve():
                return is_tiny(sum(record.truly) + sum(record.other) + sum(record.unknown))
            case lists.UserGroup():
                return is_tiny(record.users)
            case amounts.Band():
                return is_tiny(record.count)
        return isinstance(record, OF_ONE_GROUP) and record.group in self._tiny(grouping)

    def _without_tiny_groups(self, record: BaseModel, grouping: str | None) -> dict[str, Any]:
        tiny = self._tiny(grouping)
        match record:
            case findings.Finding():
                return self._finding(record)
            case GroupProfile() if is_tiny(record.size):
                links = ("mean_degree", "same_group_links", "same_class_links")
                return dict.fromkeys(("base_rates", *links))
            case explanations.Member() | amounts.AmountPaths() if record.group in tiny:
                return {"group": None}
            case Option():
                tiny = self._tiny(str(record.before.grouping))
                groups = {name: each for name, each in record.groups.items() if name not in tiny}
                moves = {name: each for name, each in record.moves.items() if name not in tiny}
                return {"groups": groups, "moves": moves}
            case periods.PeriodProfile() if is_tiny(record.cases):
                return {"gap": None, "mean_score": None, "group_shares": {}}
            case periods.Trend() if record.pair and {record.pair.low, record.pair.high} & tiny:
                blank = [each.model_copy(update={"gap": None}) for each in record.periods]
                return {"pair": None, "during": None, "otherwise": None, "periods": blank}
            case Watched() if "value" in self._finding(record.finding):
                return {"running": {}}
            case Origin() if tiny and hasattr(record, "notes"):
                names = ", ".join(f"“{name}”" for name in sorted(tiny)[:8])
                note = f"No figure is shown for a group of fewer than five in the test: {names}."
                return {"notes": [note, *record.notes]}
        return {}

    def _finding(self, finding: findings.Finding) -> dict[str, Any]:
        """A finding keeps its verdict, whatever it loses."""
        if any(self._few_in(finding, finding.worst)):
            pairs = ("worst", "lead", "decisive", "worse_off", "change", "unadjusted")
            blank = dict.fromkeys(("value", "interval", "bounds", "below_four_fifths", *pairs))
            return blank | {"reason": TOO_FEW}
        if any(self._few_in(finding, finding.lead)) or any(self._few_in(finding, finding.decisive)):
            return {"lead": finding.worst, "decisive": None, "worse_off": None}
        return {}

    def _few_in(
        self, finding: findings.Finding, pair: findings.Comparison | None
    ) -> Iterator[bool]:
        """In a part, or among pooled values, a group's size is known only from its rate."""
        sizes = self._sizes.get(str(finding.grouping))
        if pair and sizes:
            for name, rate in ((pair.low, pair.low_rate), (pair.high, pair.high_rate)):
                yield is_tiny(rate.total if finding.is_part else sizes.get(name, rate.total))


def _file_name(path: str) -> str:
    return PureWindowsPath(path).name or path  # it knows both kinds of slash


def _without_arguments(record: BaseModel) -> dict[str, Any]:
    """A command's arguments, and the texts that a factory is given, may hold a password."""
    if not isinstance(record, Provenance):
        return {}
    model = dict(record.spec.get("model", {}))
    if "command" in model:
        program, *arguments = model["command"]
        model["command"] = [_file_name(program), *[HIDDEN] * bool(arguments)]
    if "arguments" in model:
        model["arguments"] = {
            name: value if isinstance(value, int | float | None) else HIDDEN
            for name, value in model["arguments"].items()
        }
    spec = record.spec | ({"model": model} if model else {})
    if root := spec.get("data", {}).get("root"):
        spec["data"] = spec["data"] | {"root": _file_name(root)}
    return {"spec": spec}


def _without_values(record: BaseModel) -> dict[str, Any]:
    """The fields that take the place of one person's values."""
    match record:
        case causes.Edit(was=float() as was, value=float() as value):
            return {"was": None, "value": None, "rises": value > was}
        case explanations.FeaturePair():
            return _compared(record)
        case amounts.AmountPaths():
            before = rounded(record.before, 2)
            return {"before": before, "after": before + record.after - record.before, "about": True}
        case explanations.CellShift() if is_tiny(record.size):
            return {name: rounded(getattr(record, name)) for name in ("mean_before", "mean_after")}
        case findings.CalibrationBin() if is_tiny(record.count):
            return {"score": rounded(record.score, 2)}
        case Origin() if hasattr(record, "strata"):  # a factor's every value, even one person's
            return {"strata": []}
    return {name: rounded(getattr(record, name)) for name in SCORES.get(type(record), ())}


def _compared(pair: explanations.FeaturePair) -> dict[str, Any]:
    try:
        own, other = (float(text.replace(",", "")) for text in (pair.own, pair.other))
    except ValueError:
        own, other = 0, 0
    if own == other:
        shown = ("same", "same") if not pair.distance else ("one value", "another")
    else:
        shown = ("higher", "lower") if own > other else ("lower", "higher")
    return {"own": shown[0], "other": shown[1], "distance": float(round(pair.distance))}
