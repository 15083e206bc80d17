"""The parts of the report that every kind of audit shares, and the order of the sections."""

BODY = ("model", "affected", "causes", "remedies", "links", "actions")
ANNEX = ("scope", "findings", "periods", "sensitivity", "options")
FOLDED = ("mitigation", "shift", "paths", "cases", "alternatives")  # in the HTML alone


def number_of(section: str) -> int:
    """Returns the number that a section is printed under."""
    return (*BODY, *ANNEX, *FOLDED).index(section) + 1
