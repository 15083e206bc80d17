"""The README's headline figures, made from the tables in docs/benchmarks.md."""

import re

from benchmarks.setup import ROOT, arguments, publish, written_table

HEADER = ["Question", "Measured", "The weak side"]


def table(name: str) -> list[dict[str, str]]:
    """A table's rows, each by its columns' headings."""
    lines = written_table(ROOT / "docs/benchmarks.md", name).splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def number(cell: str) -> float:
    return float(re.findall(r"-?[\d.]+", cell)[0])


def least(rows: list[dict[str, str]], column: str) -> dict[str, str]:
    return min(rows, key=lambda row: number(row[column]))


def most(rows: list[dict[str, str]], column: str) -> dict[str, str]:
    return max(rows, key=lambda row: number(row[column]))


def worlds(column: str) -> tuple[str, list[dict[str, str]]]:
    """The proving ground's figure for all worlds, and the rows of the kinds that have one."""
    everything, *kinds = table("proving-ground")
    return everything[column], [row for row in kinds if row[column]]


def of_kind(row: dict[str, str], column: str) -> str:
    return f"{row[column]}, with {row['Worlds'].partition(': ')[2]}"


def unfair_models() -> list[str]:
    column = "Breach cleared"
    overall, kinds = worlds(column)
    return [
        "How often is an unfair model approved?",
        f"In {overall} simulated audits, most of them of damaged data",
        of_kind(most(kinds, column), column),
    ]


def fair_models() -> list[str]:
    column = "Fair, approved"
    overall, kinds = worlds(column)
    return [
        "How often is a fair model approved?",
        f"In {overall} simulated audits",
        of_kind(least(kinds, column), column),
    ]


def advice() -> list[str]:
    mean = table("example")[-1]
    advised, *_, audits = (row["Graph"] for row in table("recommendation") if "**" in row["Graph"])
    return [
        "Does the advice work?",
        f"On the synthetic example the gap goes from {mean['Gap in points']} points, "
        f"and accuracy changes by {mean['All']}",
        f"The gap in false positives goes from {mean['False-positive gap']}. On seven public "
        f"graphs, whose gaps are small, {number(advised):g} of {number(audits):g} audits gave "
        "advice",
    ]


def mask() -> list[str]:
    *graphs, mean = table("held-out")
    worst = least(graphs, "TPR gap cut")
    control = table("controls")[-1]["Random removal"]
    return [
        "Does hiding chosen links from a model narrow its gap?",
        f"On those graphs, by {mean['l2 cut']} in its scores and {mean['TPR gap cut']} in its "
        f"decisions. Hiding random links narrows the first by {control}",
        f"On {worst['Graph']}, the gap in decisions moves by {-number(worst['TPR gap cut']):+g}%",
    ]


def rows() -> list[list[str]]:
    return [unfair_models(), fair_models(), advice(), mask()]


if __name__ == "__main__":
    publish("headline", HEADER, rows(), arguments(__doc__).write, ROOT / "README.md")
