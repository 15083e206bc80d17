"""The attributes that laws commonly protect, and the columns' names that suggest them."""

import re
from collections.abc import Iterable

PROTECTED = {
    "sex": "sex|gender|female|male",
    "race or ethnicity": "race|ethnic|ethnicity|white|black|hispanic",
    "age": "age|birth|dob",
    "disability": "disability|disabled",
    "religion": "religion|faith",
}
NOT_OF_PEOPLE = r"(car|vehicle|account|loan|policy|building|property|house)\W*age"


def attribute_in(column: str) -> str | None:
    """Returns the protected attribute that a column's name suggests, if any."""
    name = column.casefold().replace("_", " ")
    if re.search(NOT_OF_PEOPLE, name):
        return None
    return next(
        (each for each, pattern in PROTECTED.items() if re.search(rf"\b({pattern})\b", name)), None
    )


def untested(columns: Iterable[str]) -> list[str]:
    """Returns the protected attributes that none of these columns suggests."""
    tested = set(map(attribute_in, columns))
    return [each for each in PROTECTED if each not in tested]
