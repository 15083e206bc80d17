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

from auditor.cli.output import echo
from auditor.report.sections import doubts
from auditor.report.tasks import report_of
from auditor.report.text import words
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
    page = report_of(results).page(results)
    text = page.text
    warnings = [*page.on_the_model, *doubts.in_brief(results)]
    for line in filter(None, (*notices, page.restriction, *warnings, text.harm)):
        echo(line)
    echo(f"\n{text.opinion}. {text.decision}")
    if (advised := results.advised) and text.names_options:
        echo(f"Option A, {advised.remedy}: {advised.description}")
    report = out / "report.pdf"
    echo(f"Audit {results.audit_id}: {report if report.exists() else out / 'report.html'}")


def why_tripped(results: Audit, gate: str) -> str:
    """Returns what the opinion holds against the model, in the codes of `results.json`."""
    opinion = results.opinion
    reasons = []
    for finding in (results.findings[at] for at in opinion.failed):
        if gate == "exceeds" and finding.verdict != "exceeds":
            continue
        part = finding.period or finding.stratum
        where = (f" in {part}" if part else "") + " before overrides" * finding.before_overrides
        where += " as recorded" * finding.as_recorded
        kinds = ", ".join(dict.fromkeys(doubt.kind for doubt in finding.doubts))
        doubted = f" (doubts: {kinds})" if kinds else ""
        reasons.append(f"{finding.metric} by {finding.grouping}{where}: {finding.verdict}{doubted}")
    for each in opinion.not_cleared if opinion.grounds == "within_in_part" else ():
        who = f" for {each.group}" if each.group else ""
        reasons.append(f"{each.metric} by {each.grouping}{who}: not cleared ({each.reason})")
    if opinion.grounds == "nothing_assessed":
        reasons.append("nothing could be assessed")
    if opinion.grounds == "not_useful":
        reasons.append(words.small(report_of(results).page(results).failure))
    return "; ".join(reasons)
