"""The values of a `results.json` from formats 1 to 3, in the shape of format 4.

No figure changes. Those formats had a record of options for each task, and repeated the submitted
model's findings as the recommended ones where no remedy was advised.
"""

from typing import Any

from auditor.results.remedies import NO_REMEDY

Values = dict[str, Any]
BY_SUBJECT = ("findings", "rates", "user_groupings", "item_groupings", "spread")
NO_RATE = {"count": 0, "total": 0, "value": None, "interval": None}
NOTHING_CHANGED = {"put_right": 0, "made_wrong": 0, "unknown": 0}


def in_format_4(stored: Values) -> Values:
    """Returns the values, which still say which format they were stored in."""
    values: Values = stored | {"findings": [_with_pair(each) for each in stored["findings"]]}
    values["style"] = values["style"] | {"page_size": values["style"]["paper"]}
    if "groupings" in values["scope"]:
        groupings = [each | {"proxies": each["stand_ins"]} for each in values["scope"]["groupings"]]
        values["scope"] = values["scope"] | {"groupings": groupings}
    advice = values.get("recommendation", {})
    if advice.get("remedy", NO_REMEDY) == NO_REMEDY:
        for name in values.keys() & BY_SUBJECT:
            values[name] = [each for each in values[name] if each["subject"] != "recommended"]
    of_task = {"amounts": _of_amounts, "recommendation": _of_lists}
    options, tried = of_task.get(values.get("task", ""), _of_classes)(values)
    further = {
        name: _of_outcome(each["outcome"], each["price"])
        for name, each in values.get("further_options", {}).items()
    }
    if "rerank" in tried and len(options) > 1 and options[-1]["remedy"] != advice["remedy"]:
        further["fairest"] = options.pop()  # the strongest, which page 1 showed
    recommendation = advice | {"tried": tried}
    return values | {
        "options": options,
        "further_options": further,
        "recommendation": recommendation,
    }


def _with_pair(finding: Values) -> Values:
    """A finding on lists named its two groups under `compared`."""
    if not finding.get("compared"):
        return finding
    low, high = finding["compared"]
    pair = {"kind": "", "label": None, "low": low, "high": high}
    pair |= {"low_rate": NO_RATE, "high_rate": NO_RATE}
    return finding | {"worst": pair, "lead": pair}


def _unchanged(finding: Values, quality: float | None) -> Values:
    named = {"remedy": NO_REMEDY, "title": "Change nothing"}
    return named | {"before": finding, "after": finding, "quality": quality}


def _before_change(option: Values) -> Values:
    """Returns the option `none`, from what another option says of the start."""
    change = option["quality_change"]
    return _unchanged(option["before"], change and option["quality"] - change["value"])


def _of_outcome(outcome: Values, price: Values) -> Values:
    kept = {name: value for name, value in outcome.items() if name != "groups"}
    kind = outcome.get("ruled_out_by")
    return (price | kept) | {
        "role": "remedy" if outcome["eligible"] else "comparison",
        "ruled_out_by": kind and {"kind": kind},
        "reads_features": "rescoring" in outcome["remedy"],
        "quality": outcome["accuracy"],
        "quality_change": outcome["accuracy_change"],
        "effects": outcome["groups"],
    }


def _of_classes(values: Values) -> tuple[list[Values], dict[str, int]]:
    """Format 2 priced nothing, and format 3 each remedy that changed a decision."""
    outcomes = values.get("recommendation", {}).get("tried", [])
    prices = {each["remedy"]: each for each in values.get("options", [])}
    unpriced = NOTHING_CHANGED if prices else {}
    options = [_of_outcome(each, prices.get(each["remedy"], unpriced)) for each in outcomes]
    leading = values["findings"][values.get("leading", 0)]
    start = _before_change(options[0]) if options else _unchanged(leading, None)
    tried = {each["remedy"]: each["candidates"] for each in outcomes}
    return [prices.get(NO_REMEDY, {}) | start, *options], tried


def _of_amounts(values: Values) -> tuple[list[Values], dict[str, int]]:
    options = [
        each
        | {"quality": each["error"], "quality_change": each["error_change"]}
        | {"reads_features": "rescoring" in each["remedy"]}
        | {"holds_for_new_cases": each["role"] == "remedy"}
        for each in values["options"]
    ]
    return [*map(_before_change, options[:1]), *options], {}


def _of_lists(values: Values) -> tuple[list[Values], dict[str, int]]:
    """Each strength of re-ranking becomes an option. Only the advised one has an interval."""
    reranking = values["reranking"]
    if reranking.get("skipped"):
        return [], {}
    submitted, *others = (
        each
        for each in values["findings"]
        if each["grouping"] == reranking["grouping"]
        and each["metric"] in ("exposure_ratio", "demand_ratio")
    )
    recommended = [each for each in others if each["subject"] == "recommended"]

    def finding_at(point: Values) -> Values:
        unsure: Values = {"interval": None, "verdict": "inconclusive", "doubts": []}
        return submitted | unsure | {"value": point["exposure_ratio"]}

    start, *points = reranking["points"]
    options = [_unchanged(finding_at(start), start["ndcg"])]
    for at, point in enumerate(points):
        is_advised = point["chosen"] and recommended
        added = [f"{bonus:.3g} to “{name}”" for name, bonus in point["bonuses"].items() if bonus]
        options.append(
            {
                "remedy": "rerank" if is_advised else f"rerank, strength {at + 1}",
                "title": f"Re-ranking that aims at {point['target']:.3f}",
                "description": f"Choose each list after adding {' and '.join(added) or 'nothing'}.",
                "objection": point["objection"],
                "reads_attribute": reranking["grouping"] != "degree",
                "before": options[0]["before"],
                "after": recommended[0] if is_advised else finding_at(point),
                "quality": point["ndcg"],
                "quality_change": reranking["ndcg_change"] if is_advised else None,
                "moves": {name: s - start["slots"][name] for name, s in point["slots"].items()},
            }
        )
    return options, {"rerank": len(points)}
