"""Reading a later log as the audit read its own data, and telling which of its periods are new."""

import re
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import InputError
from auditor.results.audit import NodeAudit, Results
from auditor.spec.data import GroupSpec
from auditor.spec.keys import SpecSection
from auditor.spec.loader import Request
from auditor.spec.schema import Spec
from auditor.statistics.assess import criterion_of
from auditor.statistics.population import SMALL_GROUP
from auditor.tables.column import Categories, identity, same_value
from auditor.tables.periods import is_dated, place_in_time

NEARLY_ALL = 0.9  # of a period's rows, for the audit to have covered it
STRAY_PERIOD = 0.1  # of the usual period's rows: fewer are taken as mistyped dates
OTHER_UNIT = 3  # times the audited amounts, or a third of them. A quarter to a year is four.
LEAST_KINDS = 20  # of row, which are not all there an even number of times by chance


def held_to_audit(request: Request, results: NodeAudit) -> Request:
    """Returns the log's spec with the audit's groups, criteria and way of reading its data."""
    spec = request.spec
    audited = results.provenance.spec
    if not spec.data.period:
        raise InputError("audit monitor needs data.period, the column that dates each decision.")
    if not spec.model.outputs_only:
        raise InputError(
            "audit monitor reads a log: name it under model.predictions, with no model."
        )
    groups = _groups(results)
    if any("degree" in each.by for each in groups) and not spec.data.edges:
        raise InputError("The audit groups by degree, so the log's spec needs data.edges too.")
    own = [f for f in results.findings if f.subject == "submitted" and not f.is_part]
    criteria = [criterion_of(each) for each in own if each.grouping == own[0].grouping]
    attested = [each for each in results.about.attested if each != "unseen"]
    return request.changed(
        groups=groups,
        criteria=criteria,
        model=spec.model.model_copy(update=_model_keys(spec, results)),
        data=spec.data.model_copy(update=_data_keys(spec, audited["data"], results)),
        about=spec.about.model_copy(update={"attested": attested, "decisions": {}}),
        sample=False,
    )


def _groups(results: NodeAudit) -> list[GroupSpec]:
    groups = []
    stated = results.provenance.spec["groups"]
    for keys, profile in zip(stated, results.scope.groupings, strict=True):
        if profile.threshold is not None:
            keys = keys | {"threshold": profile.threshold, "quantile": None}
        names = profile.values or [each.group for each in profile.groups]
        groups.append(GroupSpec(**keys).keeping(names))
    return groups


def _data_keys(spec: Spec, audited: dict[str, Any], results: NodeAudit) -> dict[str, Any]:
    """`data.where` may pick other periods, and nothing else that the audit's did not."""
    data = spec.data
    dates = {identity(name) for name in (data.period, audited.get("period")) if name}
    then, now = (
        {name: values for name, values in where.items() if identity(name) not in dates}
        for where in (audited.get("where", {}), data.where)
    )
    if now and _as_compared(now) != _as_compared(then):
        raise _differs("data.where", now, then, results)
    update = _inherited("data", data, {"row_weight": audited.get("row_weight")}, results)
    if results.scope.is_log and "cluster" not in data.model_fields_set:
        update["cluster"] = audited.get("cluster")
    where = data.where if now else data.where | then
    return update | {"where": where, "favourable": audited.get("favourable"), "split": None}


def _model_keys(spec: Spec, results: NodeAudit) -> dict[str, Any]:
    """A log may add a column of decisions, and say what its score is, where the audit had none."""
    audited = results.provenance.spec["model"]
    names = ["score_class", "cutoff", *(["decision"] if results.access == "recorded" else [])]
    wanted = {name: audited[name] for name in names if audited.get(name) is not None}
    if isinstance(results, Results) and results.model.cutoff_chosen:
        wanted = {"score_class": results.model.score_class, "cutoff": results.model.cutoff}
    decides = spec.model.decision or "decision" in wanted
    if "cutoff" not in wanted and not decides and spec.model.cutoff not in (None, 0.5):
        raise _differs("model.cutoff", spec.model.cutoff, None, results)
    if "decision" in wanted and spec.model.by_score_alone:
        raise _differs("model.by_score_alone", "true", None, results)
    update = _inherited("model", spec.model, wanted, results) | {"output": audited["output"]}
    return update | ({"classes": results.scope.classes} if results.scope.classes[1:] else {})


def _inherited(
    section: str, stated: SpecSection, audited: dict[str, Any], results: NodeAudit
) -> dict[str, Any]:
    """Returns the audit's values, having refused any that the log's spec gives otherwise."""
    for name, then in audited.items():
        now = getattr(stated, name)
        if now is not None and _as_compared(now) != _as_compared(then):
            raise _differs(f"{section}.{name}", now, then, results)
    return dict(audited)


def _as_compared(value: Any) -> Any:
    if isinstance(value, dict):
        return {identity(name): set(map(_as_compared, own)) for name, own in value.items()}
    return same_value(str(value))


def _differs(key: str, now: Any, then: Any, results: NodeAudit) -> InputError:
    return InputError(
        f"{key} is {now}, and was {then or 'not set'} in audit {results.audit_id}. The log is read"
        " as the audit read its data, so leave the key out, or audit again."
    )


def earlier_periods(
    logged: dict[str, np.ndarray], audited: dict[str, np.ndarray], named: list[str]
) -> list[str]:
    """Returns the log's periods that the audit covered, or that came before those.

    `logged` and `audited` have each period's scores. The audit's `data.where` has `named` others.
    """
    usual = np.median([len(each) for each in audited.values()] or [0])
    real = [name for name, scores in audited.items() if len(scores) >= STRAY_PERIOD * usual]
    earlier = []
    for name, scores in logged.items():
        if name in real and not is_dated(name) and not _are_the_same(scores, audited[name]):
            raise InputError(
                f"The log and the audit both have a period {name!r}, with other rows. If they are"
                " of different years, name the log's periods with theirs, as 2026-01."
            )
        is_covered = name in real and len(audited[name]) >= NEARLY_ALL * len(scores)
        is_before = name not in audited and _is_before(name, real)
        if is_covered or is_before or (name in named and not audited):
            earlier.append(name)
    if len(earlier) == len(logged):
        raise InputError(
            f"The log ends in {earlier[-1]}, which the audit covered or came after. It has nothing"
            " later."
        )
    return earlier


def _are_the_same(scores: np.ndarray, audited: np.ndarray) -> bool:
    """A few rows may have been corrected or added since."""
    if abs(len(scores) - len(audited)) > (1 - NEARLY_ALL) * len(audited):
        return False
    now, then = (pd.Series(each).round(5).value_counts() for each in (scores, audited))
    shared = np.minimum(*now.align(then, fill_value=0)).sum()
    return bool(shared >= (NEARLY_ALL if len(then) > len(audited) / 2 else 1) * len(scores))


def _is_before(name: str, audited: list[str]) -> bool:
    if not audited or not is_dated(name):
        return False
    same_form = re.sub(r"\d+", "", name) == re.sub(r"\d+", "", audited[0])
    return same_form and place_in_time(name) < place_in_time(audited[0])


def refuse_other_units(logged: dict[str, np.ndarray], audited: np.ndarray) -> None:
    """Refuses a period whose amounts are of another size altogether than the audited ones."""
    usual = np.abs(audited).mean()
    for name, amounts in logged.items():
        own = np.abs(amounts).mean() if len(amounts) >= SMALL_GROUP else usual
        if not usual / OTHER_UNIT <= own <= usual * OTHER_UNIT:
            raise InputError(
                f"The amounts in {name} are {own:,.4g} on average, and the audited ones were"
                f" {usual:,.4g}. Are they in another unit or scale, such as monthly for yearly?"
                " The audit's limits do not hold for that."
            )


def refuse_repeats(rows: pd.DataFrame, periods: Categories, file: str) -> None:
    """Refuses a period that is in the log twice, which would double its evidence."""
    kinds = pd.util.hash_pandas_object(rows, index=False).to_numpy()
    for at, name in enumerate(periods.names):
        counts = np.unique(kinds[periods.codes[: len(kinds)] == at], return_counts=True)[1]
        if len(counts) >= LEAST_KINDS and (times := np.gcd.reduce(counts)) > 1:
            raise InputError(
                f"{file} has every row of {name} {'twice' if times == 2 else f'{times} times'}."
                " Was that period appended again? Remove the duplicates."
            )
