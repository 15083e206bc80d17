"""What the commands show on a terminal."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)
from rich.table import Table

from auditor.audits.registry import TASKS
from auditor.cli.output import echo, plain
from auditor.report.text import lookup
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import Audit
from auditor.results.remedies import NO_REMEDY

SECONDS_BETWEEN_LINES = 30


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=not stderr)


@contextlib.contextmanager
def progress_bars(
    clock: Callable[[], float] = time.monotonic,
) -> Iterator[Callable[[str, float, int], None]]:
    """A bar for each stage on a terminal. A log gets a line, and more while a stage is slow."""
    console = _console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn())
    tasks: dict[str, TaskID] = {}
    logged = clock()
    with Progress(
        *columns, console=console, disable=not console.is_terminal, get_time=clock
    ) as bars:

        def report(stage: str, done: float, total: int) -> None:
            nonlocal logged
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=None)
                logged = clock()
                if not console.is_terminal:
                    console.print(f"{stage}...")
            if not done:
                return
            task = bars.tasks[tasks[stage]]
            if done / total < task.completed:  # the stage has begun another loop
                bars.reset(tasks[stage])
            bars.update(tasks[stage], completed=done / total, total=1)
            left = task.time_remaining
            if left and not console.is_terminal and clock() - logged > SECONDS_BETWEEN_LINES:
                logged = clock()
                console.print(f"{stage}: {done / total:.0%} of this step, about {left:.0f} s left")

        yield report


def print_summary(results: Audit, out: Path) -> None:
    """Page 1's headline and warnings, the findings, and where the files are."""
    console = _console()
    page = TASKS[results.task].report.page(results)
    for line in filter(None, (page.headline, page.restriction, *page.warnings)):
        echo(line)
    table = Table("Model", "Groups", "Criterion", "Value", "95% interval", "Verdict", box=None)
    unchanged = results.recommendation.remedy == NO_REMEDY
    for finding in results.findings:
        quiet_period = finding.period and finding.verdict != "exceeds"
        if quiet_period or (unchanged and finding.subject == "recommended"):
            continue
        text = FindingName(finding, results)
        cells = (
            ", ".join(filter(None, [finding.subject, lookup.part(finding)])),
            text.grouping,
            " for ".join(filter(None, [text.criterion, finding.positive])),
            text.amount,
            text.span,
            text.verdict,
        )
        table.add_row(*map(plain, cells))
    console.print()
    Console(width=max(console.width, 110), markup=False, emoji=False).print(table)
    echo(f"\nRecommended remedy: {results.recommendation.remedy}")
    echo(f"Audit {results.audit_id} is in {out}")
    for file in sorted(out.iterdir()):
        echo(f"  {file.name}{'/' if file.is_dir() else ''}")
