"""What the commands show on a terminal."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Table

from auditor.report import words
from auditor.report.front_page import FrontPage
from auditor.report.sections import data_flags
from auditor.results.audit import Results
from auditor.results.scope import Scope
from auditor.spec.schema import Spec


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=not stderr)


@contextlib.contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each stage on a terminal, and a line for each in a log."""
    console = _console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn())
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:

        def report(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=None)
                if not console.is_terminal:
                    console.print(f"{stage}...")
            if done:
                bars.update(tasks[stage], completed=done, total=total)

        yield report


def print_summary(results: Results, out: Path) -> None:
    console, page = _console(), FrontPage(results)
    for line in (page.headline, *page.warnings):
        console.print(line)
    table = Table("Model", "Groups", "Criterion", "Value", "95% interval", "Verdict", box=None)
    for finding in results.findings:
        table.add_row(
            finding.subject,
            words.grouping(finding.grouping),
            words.METRICS[finding.metric],
            words.amount(finding.value, finding.metric),
            words.interval(finding.interval, finding.metric),
            words.VERDICTS[finding.verdict],
        )
    console.print()
    Console(width=max(console.width, 110), markup=False, emoji=False).print(table)
    console.print(f"\nAudit {results.audit_id} is in {out}")
    for file in sorted(out.iterdir()):
        console.print(f"  {file.name}{'/' if file.is_dir() else ''}")


def print_understood(spec: Spec, scope: Scope, model: str) -> None:
    direction = "directed" if scope.directed else "undirected"
    split = ", ".join(f"{count:,} {name}" for name, count in scope.split.items() if count)
    lines = [
        f"Data: {scope.source}",
        (
            f"Graph: {scope.nodes:,} nodes, {scope.edges:,}"
            f" {direction}{', weighted' * scope.weighted} edges, {scope.features:,} features"
        ),
        (
            f"Label: {scope.label} ({', '.join(scope.classes)}); favourable:"
            f" {scope.favourable or 'none'}"
        ),
        f"Split: {split} ({'supplied' if scope.split_supplied else 'random'})",
    ]
    for each in scope.groupings:
        sizes = [f"{group.group} {group.size:,}" for group in each.groups]
        sizes += [f"unknown {each.unknown:,}"] * bool(each.unknown)
        threshold = "" if each.threshold is None else f" (low is at most {each.threshold:g})"
        lines.append(f"Groups by {words.grouping(each.grouping)}{threshold}: {', '.join(sizes)}")
    lines.append("Criteria: " + ", ".join(f"{c.metric} at {c.limit:g}" for c in spec.criteria))
    lines += [f"Model: {model}", *(f"Note: {note}" for note in scope.notes + data_flags(scope))]
    _console().print("\n".join(lines))
