"""The plural of a noun that a user gave in the singular."""

import re


def plural(noun: str) -> str:
    """Returns the usual English plural. The spec can give any other."""
    if noun.casefold().endswith("person"):
        return noun[:-5] + "eople"
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if re.search("(s|x|z|ch|sh)$", noun) else "s")
