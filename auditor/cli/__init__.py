"""The commands. Errors become messages and exit codes here, and heavy imports wait until needed."""

import atexit
import gc
import json
import os
import signal
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from auditor.cli.init import init
from auditor.cli.output import echo
from auditor.cli.signing import check_trust, sign, trust_option
from auditor.errors import AuditError, CheckFailed, InputError

PATH = click.Path(path_type=Path)
trust_code = click.option(
    "--trust-code", is_flag=True, help="Run the model code that the spec names."
)
spec_option = click.option("--spec", type=PATH, help="Where the spec and its inputs are now.")
no_pdf = click.option("--no-pdf", is_flag=True, help="Write the HTML report only.")
max_memory = click.option(
    "--max-memory", type=float, metavar="GIB", help="Refuse work that is estimated to need more."
)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: echo(
                    f"Warning: {message}", err=True
                )
                return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except (Exception, KeyboardInterrupt) as error:
            if os.environ.get("AUDIT_DEBUG"):
                raise
            echo(f"Error: {_message(error)}", err=True)
            sys.exit(error.exit_code if isinstance(error, AuditError) else 1)
        finally:
            signal.signal(signal.SIGTERM, terminate)


def _message(error: BaseException) -> str:
    if isinstance(error, AuditError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. Any earlier audit is as it was; run the command again to resume."
    if isinstance(error, OSError):
        where = f": {error.filename}" if error.filename else ""
        return f"{error.strerror or error}{where}. Any earlier audit is as it was."
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Any earlier audit is as it was."
    return (
        f"The run failed on {type(error).__name__}: {error}. Set AUDIT_DEBUG=1 for the traceback."
    )


@click.group(cls=_Commands)
@click.version_option(package_name="gnn-audit")
def main() -> None:
    """Fairness audit reports for graph neural networks.

    Exit codes: 0 finished; 1 the run failed; 2 bad spec or data; 3 a gate or a check failed.
    """
    atexit.register(gc.freeze)  # a last collection of the typesetter's boxes is wasted time
    # numpy's and scipy's idle threads would spin on the cores that torch needs
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    gc.set_threshold(50_000)  # at the default, collecting takes a third of the time to typeset


@main.command()
@click.argument("spec", type=PATH)
@click.option("--out", type=PATH, help="The audit folder. Default: NAME-audit beside NAME.yaml.")
@no_pdf
@trust_code
@click.option(
    "--fail-on", type=click.Choice(["exceeds", "inconclusive"]), help="Exit 3 on such a finding."
)
@click.option("--device", default="cpu", show_default=True, help="cpu, cuda or cuda:N.")
@click.option("--ray", metavar="ADDRESS", help="Share work over a running Ray cluster.")
@click.option("--no-cache", is_flag=True, help="Neither read nor write the stage cache.")
@max_memory
def run(
    spec: Path,
    out: Path | None,
    no_pdf: bool,
    trust_code: bool,
    fail_on: str | None,
    device: str,
    ray: str | None,
    no_cache: bool,
    max_memory: float | None,
) -> None:
    """Run the whole audit."""
    from auditor.spec.loader import load, require_trust

    request = load(spec)
    require_trust(request, trust_code)
    from auditor.cli import terminal
    from auditor.commands import run as command
    from auditor.folder.carry_over import held_audit

    out = out or request.default_out
    assert out is not None
    earlier = held_audit(out)
    notices: list[str] = []
    with terminal.progress_bars() as progress:
        options = command.Options(
            not no_pdf, not no_cache, device, ray, max_memory, progress, True, notices.append
        )
        results = command.run(request, out, options)
    if earlier not in (None, results.audit_id):
        notices.append(
            f"It replaced audit {earlier}. To keep an audit, give the next another --out."
        )
    terminal.print_summary(results, out, notices)
    if fail_on and results.opinion.trips(fail_on):
        raise CheckFailed(f"--fail-on {fail_on}: {terminal.why_tripped(results, fail_on)}.")


@main.command()
@click.argument("spec", type=PATH)
@trust_code
def check(spec: Path, trust_code: bool) -> None:
    """Read the spec and its data, and print what was understood. Trains nothing."""
    from auditor.spec.loader import load

    request = load(spec)
    from auditor.commands import run as command

    echo("\n".join(command.check(request, trust_code)))


@main.command()
@click.argument("folder", type=PATH)
@click.argument("spec", type=PATH)
@click.option("--out", type=PATH, required=True, help="The CSV file of decisions to write.")
@click.option(
    "--remedy", metavar="NAME", help="A remedy that was tried. Default: the recommended one."
)
@trust_code
def apply(folder: Path, spec: Path, out: Path, remedy: str | None, trust_code: bool) -> None:
    """Run FOLDER's remedy on the data in SPEC, which needs no labels."""
    import auditor
    from auditor.commands.apply import what_was_applied

    rows = auditor.apply(folder, spec, out=out, remedy=remedy, trust_code=trust_code)
    echo(what_was_applied(folder, remedy))
    changed = (rows["submitted"] != rows["recommended"]).sum()
    echo(f"The remedy changes {changed:,} of {len(rows):,} results. They are all in {out}")


@main.command()
@click.argument("folder", type=PATH)
@click.option("--out", type=PATH, required=True, help="Where the new copies go.")
@click.option(
    "--templates", type=PATH, help="A folder of templates that replace the built-in ones."
)
@no_pdf
def render(folder: Path, out: Path, templates: Path | None, no_pdf: bool) -> None:
    """Write the report again from FOLDER/results.json."""
    from auditor.commands.afterwards import inputs_of, rendered
    from auditor.folder.copies import write_copies

    _check_outside(out, folder)
    files, notice = rendered(folder, templates, pdf=not no_pdf)
    if notice:
        echo(notice, err=True)
    for file in write_copies(out, files, inputs_of(folder, templates=templates)):
        echo(file)


@main.command()
@click.argument("folders", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="Where the trend report goes.")
@no_pdf
def trend(folders: tuple[Path, ...], out: Path, no_pdf: bool) -> None:
    """Report on several audits in date order."""
    from auditor.commands.afterwards import inputs_of, trend_files
    from auditor.folder.copies import write_copies

    files = trend_files(list(folders), pdf=not no_pdf)
    for file in write_copies(out, files, inputs_of(*folders)):
        echo(file)


@main.command()
@click.argument("folder", type=PATH, metavar="AUDIT")
@click.argument("spec", type=PATH)
@click.option("--out", type=PATH, required=True, help="Where the page and its figures go.")
@click.option("--remedy", metavar="NAME", help="The remedy that was adopted. Default: none.")
@no_pdf
@max_memory
def monitor(
    folder: Path, spec: Path, out: Path, remedy: str | None, no_pdf: bool, max_memory: float | None
) -> None:
    """Check the log in SPEC against AUDIT. Exits 3 on an alarm."""
    from auditor.commands import monitor as command
    from auditor.spec.loader import load

    _check_outside(out, folder)
    request = replace(load(spec), max_memory=max_memory)
    page = command.monitor(folder, request, remedy, out, pdf=not no_pdf)
    for line in (
        page.basis,
        *page.notes,
        f"{page.headline}. {' '.join(page.reasons)}",
        f"The page is in {out}",
    ):
        echo(line)
    if page.monitoring.alarms:
        sys.exit(CheckFailed.exit_code)


def _check_outside(out: Path, folder: Path) -> None:
    if out.resolve().is_relative_to(folder.resolve()) or (out / "manifest.json").exists():
        raise InputError(f"--out {out} is inside an audit folder, which would no longer verify.")


@main.command()
@click.argument("folder", type=PATH)
@click.option("--rerun", is_flag=True, help="Also repeat the audit from its inputs.")
@trust_option
@spec_option
@trust_code
def verify(
    folder: Path, rerun: bool, trust: tuple[Path, ...], spec: Path | None, trust_code: bool
) -> None:
    """Check the hashes, and recompute the findings from the evidence."""
    from auditor.audits import verifying
    from auditor.folder.digests import seal, unlisted_files
    from auditor.report.sections.doubts import since_signed
    from auditor.report.text.words import count

    results, manifest = verifying.verify(folder)
    check_trust(folder, trust)
    if rerun:
        from auditor.cli import terminal
        from auditor.commands import rerun as command

        with terminal.progress_bars() as progress:
            command.rerun(results, manifest, spec, trust_code, progress)
    echo(
        f"Audit {results.audit_id} verified: {len(manifest.outputs)} files match their hashes, "
        f"and the evidence gives the same {count(len(results.findings), 'finding')}."
    )
    echo(
        "The folder's seal, which changes with any byte of any of them, is"
        f" {seal(folder, manifest)}."
    )
    for caution in verifying.cautions(results):
        echo(caution)
    for line in since_signed(results, verifying.by_todays_rule(folder, results)):
        echo(line)
    if rerun:
        echo("Repeating the audit from its inputs gave the same results.")
    if extra := unlisted_files(folder, manifest):
        echo(f"Not part of the audit, and not checked: {', '.join(extra[:10])}.")


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("folder", type=PATH)
@click.argument("node")
@click.option("--json", "as_json", is_flag=True, help="Print the records instead of sentences.")
@click.option("--html", type=PATH, help="Also write a page with the diagrams.")
@spec_option
@trust_code
def explain(
    folder: Path, node: str, as_json: bool, html: Path | None, spec: Path | None, trust_code: bool
) -> None:
    """Explain one node of a finished audit, by its id or its alias in the report."""
    from auditor.commands.afterwards import explained, inputs_of
    from auditor.folder.copies import write_copies

    explanation = explained(folder, node, spec, trust_code)
    echo(explanation.record.model_dump_json(indent=1) if as_json else explanation.text())
    if html:
        page = {html.name: explanation.page().encode()}
        write_copies(html.parent, page, inputs_of(folder), "--html")


@main.command()
@click.argument("old", type=PATH)
@click.argument("new", type=PATH)
def compare(old: Path, new: Path) -> None:
    """Print what changed between two audits, as Markdown."""
    from auditor.commands.afterwards import compared

    echo(compared(old, new))


@main.command()
def schema() -> None:
    """Print the spec's JSON Schema, for editors."""
    from auditor.spec.schema import Spec

    echo(json.dumps(Spec.model_json_schema(), indent=2))


main.add_command(init)
main.add_command(sign)
