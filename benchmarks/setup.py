"""Loading the public graphs as an audit would, and publishing tables in the docs."""

import argparse
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from auditor.stages.mitigating import Mitigated, mitigate
from auditor.stages.setting import Setting
from auditor.stages.submitting import Submitted, submit, without_edges

from auditor.graph.dataset import cache_folder, prepare, read_source
from auditor.runtime.cache import Cache
from auditor.runtime.runner import Runner
from auditor.spec.loader import load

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


def submitted_for(spec: dict[str, Any]) -> tuple[Setting, Submitted]:
    request = load(spec)
    source, seed = read_source(request, supplied=False), request.spec.seed
    runner = Runner(Cache(cache_folder() / "stages"))
    setting = Setting(request.spec, prepare(source, request.spec, seed), seed, "cpu", runner)
    return setting, submit(setting, request, source, None)


def mitigated_for(spec: dict[str, Any]) -> tuple[Setting, Submitted, Mitigated]:
    setting, submitted = submitted_for(spec)
    mitigated = mitigate(setting, submitted, without_edges(setting))
    assert isinstance(mitigated, Mitigated)
    return setting, submitted, mitigated


def arguments(description: str | None, **defaults: Any) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--write", action="store_true", help="update the tables in docs/")
    for name, default in defaults.items():
        many = isinstance(default, list)
        kind = type(default[0] if many else default)
        parser.add_argument(f"--{name}", default=default, type=kind, nargs="+" if many else None)
    return parser.parse_args()


def publish(name: str, header: Sequence[str], rows: Iterable[Sequence[Any]], write: bool) -> None:
    """Prints a table and, with `write`, puts it between its markers in the docs."""
    lines = [header, ["---"] * len(header), *rows]
    table = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    print(f"\n{name}\n{table}", flush=True)
    if write:
        page = ROOT / "docs" / "benchmarks.md"
        marked = re.compile(f"(<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        text, found = marked.subn(lambda m: f"{m[1]}{table}\n", page.read_text(encoding="utf-8"))
        assert found == 1, f"{page} has no marker for {name}"
        page.write_text(text, encoding="utf-8")
