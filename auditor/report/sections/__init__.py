"""One module for each section, named as its template is. This is their order."""

BODY = ("model", "affected", "causes", "remedies", "links", "actions")
ANNEX = (
    "scope",
    "findings",
    "periods",
    "sensitivity",
    "mitigation",
    "shift",
    "paths",
    "cases",
    "alternatives",
)


def number_of(section: str) -> int:
    """Returns the number that a section is printed under."""
    return (*BODY, *ANNEX).index(section) + 1
