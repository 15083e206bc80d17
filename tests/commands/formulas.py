"""A second implementation of any advice, which knows only what `remedy/README.md` says."""

import io
import re
import textwrap

import numpy as np
import pandas as pd

FUNCTIONS = {"ln": np.log, "max": np.maximum, "min": np.minimum, "where": np.where}
FUNCTIONS |= {name: getattr(np, name) for name in ("exp", "sqrt", "arctan", "pi")}
TEXT = r'"[^"]*"'


def block(readme, heading):
    return textwrap.dedent(re.search(f"## {heading}.*?\n((    [^\n]*\n)+)", readme, re.DOTALL)[1])


def ten_rows(readme):
    rows = pd.read_csv(io.StringIO(block(readme, "Ten rows")), dtype={"linked to": str})
    links = np.zeros((10, 10))
    for at, others in enumerate(rows.get("linked to", pd.Series([""] * 10)).fillna("")):
        links[at, [int(each) - 1 for each in others.split()]] = 1
    return rows, links


def followed(readme, rows, links=None):
    """Returns every name that the formula sets. `links` is a matrix of 0 and 1."""
    names = FUNCTIONS | {
        "mean": lambda values: links @ values / np.maximum(links.sum(axis=1), 1),
        "largest": lambda values: (links * values).max(axis=1),
        "column": lambda name: rows[name].to_numpy(),
    }

    def value(text):
        text = re.sub(r"(.+) if (.+), else (.+)", r"where(\2, \1, \3)", text)
        return eval(re.sub(r"\[([^]]+)]", r'column("\1")', text), names)

    def holds(text):
        if ", or " in text:
            return np.any([holds(each) for each in text.split(", or ")], axis=0)
        if " and [" in text:
            return np.all([holds(each) for each in re.split(r" and (?=\[)", text)], axis=0)
        if text.endswith("any other known value"):
            return ~chosen
        name, _, rest = text[1:].partition("] is ")
        if not rest:
            return value(text)
        if rest == "blank":
            return rows[name].isna().to_numpy()
        if texts := re.findall(TEXT, rest):
            cells = rows[name].map(lambda cell: f'"{cell}"'.replace('.0"', '"'))
            return cells.isin(texts).to_numpy()
        ends = [float(each) for each in re.findall(r"[\d.]+", rest)]
        low, high = [-np.inf, *ends] if rest.startswith("under") else [*ends, np.inf][:2]
        return rows[name].between(low, high, inclusive="left").to_numpy()

    going = np.ones(len(rows), dtype=bool)
    chosen, last = going, None
    for line in block(readme, "The formula").splitlines():
        if term := re.fullmatch(r"    ([+-]) (\S+) (\*|if) (.+)", line):
            factor = holds(term[4]) if term[3] == "if" else np.nan_to_num(value(term[4]))
            names[last] = names[last] + float(term[1] + term[2]) * factor
            continue
        among = chosen if line.startswith(" ") else True
        if line.startswith("where "):
            condition, _, line = line[6:].partition(":")
            among = chosen = holds(condition)
        if line == " stop here":
            going = going & ~chosen
            continue
        for statement in filter(None, line.strip().split(", and ")):
            last, _, text = statement.partition(" = ")
            names[last] = np.where(among & going, value(text), names.get(last, value(text)))
    return names
