"""What a column of decisions is called, and what it holds."""

import re
from collections.abc import Collection

from auditor.tables.column import MISSING, TRUTH_VALUES, identity

DECISION_COLUMNS = ("prediction", "decision", "decided", "final_decision")  # their usual names
DECISION_WORDS = r"approv|accept|declin|denied|refus|reject|grant|decision|decided|hired|blocked"
MOST_SPELLINGS = 500
FLAGS = {*TRUTH_VALUES, "0", "1", "yes", "no", "y", "n"}


def could_be_decisions(name: str, values: Collection[str], classes: Collection[str]) -> bool:
    """Returns whether a column with these values is of classes, or of flags named as decisions."""
    if len(values) > MOST_SPELLINGS:
        return False
    own = set(map(identity, values)) - set(MISSING)
    is_flag = own <= FLAGS and re.search(DECISION_WORDS, name.casefold())
    return bool(own) and (own <= set(map(identity, classes)) or bool(is_flag))
