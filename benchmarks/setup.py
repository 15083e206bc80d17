"""Loading the public graphs as an audit would, and publishing tables in the docs."""

import argparse
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from auditor.audits.advice import FinalTest
from auditor.audits.nodes.opening import task_of
from auditor.audits.nodes.side_effects import with_side_effects
from auditor.audits.registry import resolve
from auditor.models.kinds.registry import kind_of
from auditor.readers.reading import cache_folder
from auditor.remedies.choice import Attempt, attempt
from auditor.remedies.nodes.edge_mask import EdgeMask
from auditor.remedies.nodes.registry import REMEDIES
from auditor.remedies.search import Search, search_remedies
from auditor.runtime.cache import Cache
from auditor.runtime.runner import Runner
from auditor.spec.loader import Request, load
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.system import System
from auditor.tasks.nodes.task import NodeTask

ROOT = Path(__file__).parents[1]
GRAPHS = {
    "cora": "Cora",
    "citeseer": "Citeseer",
    "pubmed": "PubMed",
    "amazon_photo": "Amazon Photo",
    "amazon_computers": "Amazon Computers",
    "coauthor_cs": "Coauthor CS",
    "coauthor_physics": "Coauthor Physics",
}


def data_folder() -> Path:
    if "AUDIT_DATA" not in os.environ:
        raise SystemExit("Set AUDIT_DATA to the folder of public graphs: see docs/benchmarks.md.")
    return Path(os.environ["AUDIT_DATA"]).resolve()


def graph_spec(name: str, **keys: Any) -> dict[str, Any]:
    return {"data": {"file": str(data_folder() / "benchmarks" / f"{name}.npz")}, **keys}


@dataclass(frozen=True)
class Audited:
    """An audit as far as its split."""

    task: NodeTask
    system: System
    held_out: HeldOut
    runner: Runner

    @cached_property
    def development(self) -> Development:
        return self.task.split(self.system, self.runner)[0]


def advice_on(audit: Audited) -> tuple[Search, FinalTest]:
    """Returns the search with its advice, and the test that gave it, by the pipeline's own step."""
    search = search_remedies(REMEDIES, audit.development)
    test = FinalTest.of(audit.development, audit.held_out, with_side_effects).of_finalists(search)
    return test.advise(search)[0], test


def request_of(spec: Any, data: Any = None, module: Any = None) -> Request:
    """The spec as a command would hand it on, with its task's defaults."""
    return resolve(load(spec, data=data, module=module))[1]


def audited(spec: dict[str, Any], data: Any = None, module: Any = None) -> Audited:
    runner = Runner(Cache(cache_folder() / "stages"))
    with task_of(kind_of(request_of(spec, data, module))) as task:
        system = task.submit(runner)
        return Audited(task, system, task.held_out(system, runner), runner)


def mask_of(audit: Audited) -> Attempt:
    mask = attempt(EdgeMask(), audit.development.for_mask)
    assert isinstance(mask, Attempt)
    return mask


def masked(spec: dict[str, Any]) -> tuple[Audited, System]:
    """The audit, and its model under the chosen mask."""
    audit = audited(spec)
    return audit, mask_of(audit).best.system


def arguments(description: str | None, **defaults: Any) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--write", action="store_true", help="update the tables in docs/")
    for name, default in defaults.items():
        many = isinstance(default, list)
        kind = type(default[0] if many else default)
        parser.add_argument(f"--{name}", default=default, type=kind, nargs="+" if many else None)
    return parser.parse_args()


def _marked(name: str) -> re.Pattern[str]:
    return re.compile(f"(<!-- {name} -->\n)(.*?)(?=<!-- end -->)", re.DOTALL)


def written_table(page: Path, name: str) -> str:
    """What stands between a table's markers."""
    return _marked(name).findall(page.read_text(encoding="utf-8"))[0][1]


def as_markdown(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def publish(
    name: str,
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    write: bool,
    page: Path = ROOT / "docs/benchmarks.md",
    is_shown: Callable[[Sequence[Any]], bool] = bool,
) -> None:
    """Prints a table and, with `write`, puts the rows that are shown between its markers."""
    rows = list(rows)
    print(f"\n{name}\n{as_markdown(header, rows)}", flush=True)
    if write:
        table = as_markdown(header, filter(is_shown, rows))
        text, found = _marked(name).subn(lambda m: m[1] + table, page.read_text(encoding="utf-8"))
        assert found == 1, f"{page} has no marker for {name}"
        page.write_text(text, encoding="utf-8")


def compas_spec(**keys: Any) -> dict[str, Any]:
    """The COMPAS deciles, for Black and white defendants, with their priors and age as features."""
    file = str(data_folder() / "compas/compas.csv")
    data = {"nodes": file, "id": "row", "label": "two_year_recid", "favourable": 0}
    data |= {
        "features": ["priors", "age_band"],
        "where": {"race": ["African-American", "Caucasian"]},
    }
    return {
        "data": data,
        "groups": [{"by": "race"}],
        "model": {"predictions": file, "score": "decile_score", "score_class": 1, "cutoff": 5},
        "criteria": [{"metric": "false_positive_rate", "positive": 1}],
        **keys,
    }


def is_summary(row: Sequence[Any]) -> bool:
    """Whether a row is one in bold, which sums up others."""
    return str(row[0]).startswith("**")
