"""The code of a row that has no value: no label, no group, no decision."""

NONE = -1  # no label, no group, no edge
BLANK = "(blank)"  # the stratum of those with no value in a column that is allowed for
