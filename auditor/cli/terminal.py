"""What the commands show on a terminal."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)

from auditor.audits.registry import TASKS
from auditor.cli.output import echo
from auditor.results.audit import Audit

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


def print_summary(results: Audit, out: Path, notices: Sequence[str] = ()) -> None:
    """Page 1 in brief. It ends with the opinion, the advice and where the report is."""
    page = TASKS[results.task].report.page(results)
    paper = page.paper
    for line in filter(None, (*notices, page.restriction, *page.warnings, paper.harm)):
        echo(line)
    echo(f"\n{paper.opinion}. {paper.decision}")
    if page.advice and page.paper.options.rows:  # or else the decision has said what it is
        echo(f"Option A, {results.recommendation.remedy}: {page.advice.description}")
    report = out / "report.pdf"
    echo(f"Audit {results.audit_id}: {report if report.exists() else out / 'report.html'}")
