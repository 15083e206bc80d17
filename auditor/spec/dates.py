"""Dates as people type them in a spec."""

import contextlib
import datetime
import re
from typing import Any

NAMED_MONTH = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


def typed_date(value: Any) -> Any:
    """The date that a text can only mean. Anything else is left for the schema to judge."""
    if not isinstance(value, str) or re.match(r"\d{4}-\d\d-\d\d", value):
        return value
    words = re.sub(r"(?<=\d)(st|nd|rd|th)\b|[,./-]", " ", value)
    forms = [*NAMED_MONTH, "%Y %m %d", "%d %m %Y"]
    if "." not in value:  # with full stops, the day always comes first
        forms.append("%m %d %Y")
    readings = set()
    for form in forms:
        with contextlib.suppress(ValueError):
            readings.add(datetime.datetime.strptime(" ".join(words.split()), form).date())
    if len(readings) > 1:
        first, second = sorted(readings)[:2]
        raise ValueError(f"{value} could be {first} or {second}; write one of those")
    return readings.pop() if readings else value
