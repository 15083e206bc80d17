"""The README's headline figures, made from the tables in docs/benchmarks.md."""

import re

from benchmarks.setup import ROOT, arguments, publish, written_table

HEADER = ["Question", "Measured", "For comparison", "The weakest result"]


def table(name: str) -> list[dict[str, str]]:
    """A table's rows, each by its columns' headings."""
    lines = written_table(ROOT / "docs/benchmarks.md", name).splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def number(cell: str) -> float:
    return float(re.findall(r"-?[\d.]+", cell)[0])


def least(rows: list[dict[str, str]], column: str) -> dict[str, str]:
    return min(rows, key=lambda row: number(row[column]))


def intervals() -> list[str]:
    rows = table("coverage")
    worst = least(rows, "Coverage")
    naive = least(rows, "Coverage without clusters")["Coverage without clusters"]
    return [
        "How often does the report’s 95% range hold the true gap?",
        f"In {worst['Coverage']} of simulated audits, or more",
        f"As few as {naive}, for the usual range that ignores links",
        f"{worst['Coverage']}, for {worst['Nodes']} groups of {worst['Group sizes']} people",
    ]


def passes() -> list[str]:
    everything, *kinds = table("proving-ground")
    counted = [row for row in kinds if row["Breach cleared"]]
    worst = max(counted, key=lambda row: number(row["Breach cleared"]))
    return [
        "How often is an unfair model approved, in simulated audits with damaged data?",
        f"In {everything['Breach cleared']}",
        f"Fair models are approved in {everything['Fair, approved']}",
        f"{worst['Breach cleared']}, for {worst['Worlds'].partition(': ')[2]}",
    ]


def mask() -> list[str]:
    *graphs, mean = table("held-out")
    worst = least(graphs, "TPR gap cut")
    return [
        "Does hiding chosen links from the model narrow its gap, on seven public graphs?",
        f"By {mean['l2 cut']} in its scores, and {mean['TPR gap cut']} in its decisions",
        f"By {table('controls')[-1]['Random removal']} in scores, if the links are random",
        f"On {worst['Graph']}, the gap in decisions moves by {-number(worst['TPR gap cut']):+g}%",
    ]


def rescoring() -> list[str]:
    *graphs, mean = table("few-links")
    worst = least(graphs, "Rescoring")
    wider = mean["A model four times as wide"]
    return [
        "Does weighing their own record more help those with few links, on those graphs?",
        f"Their accuracy changes by {mean['Rescoring']} points",
        f"By {wider} with a model four times as wide",
        f"By {worst['Rescoring']} points on {worst['Graph']}",
    ]


def rows() -> list[list[str]]:
    return [intervals(), passes(), mask(), rescoring()]


if __name__ == "__main__":
    publish("headline", HEADER, rows(), arguments(__doc__).write, ROOT / "README.md")
