"""`audit run`: reading the inputs, running the pipeline, and publishing its folder."""

import contextlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from auditor.audits import pipeline
from auditor.audits.header import AuditHeader, with_ids_in_text
from auditor.audits.kind import TaskKind
from auditor.audits.registry import resolve
from auditor.commands.repeats import Repeats
from auditor.commands.writing import write_documents, write_manifest
from auditor.errors import InputError
from auditor.fingerprint import threads
from auditor.folder.access import Inputs
from auditor.folder.digests import sha256, with_audit_id
from auditor.folder.publish import publishing
from auditor.formulas.readme import readme
from auditor.graph.source import Source
from auditor.readers.reading import cache_folder
from auditor.report.documents.presentation import style_of
from auditor.report.nodes.sections.scope import data_flags
from auditor.report.text.choice import worded
from auditor.results.audit import Audit
from auditor.runtime import resources, workers
from auditor.runtime.cache import Cache
from auditor.runtime.runner import Progress, Runner
from auditor.spec.loader import Request
from auditor.tables.memory import GIB


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


@dataclass(frozen=True)
class Options:
    """How to run. None of these changes what is asked."""

    pdf: bool = True
    cache: bool = True
    device: str = "cpu"
    ray: str | None = None
    max_memory: float | None = None
    progress: Progress | None = field(default=None, compare=False)
    own_process: bool = False  # allows settings that outlast the audit
    notify: Callable[[str], None] = _to_stderr


def run(request: Request, out: Path | None, options: Options) -> Audit:
    """The caller has checked that any code named in the spec is trusted."""
    kind, request = resolve(replace(request, max_memory=options.max_memory))
    if not kind.shares_work and (options.ray or options.device != "cpu"):
        raise InputError("This audit runs on one machine’s CPU: leave out --ray and --device.")
    resources.check_device(options.device)
    with contextlib.ExitStack() as stack:
        inputs = Inputs.of(request)
        staging = stack.enter_context(publishing(out, inputs, options.notify)) if out else None
        shared = stack.enter_context(workers.connect(options.ray, options.device))
        runner = Runner(workers=shared, progress=options.progress, device=options.device)
        with runner.stage("Reading the data"):
            header = AuditHeader.of(request, style_of(request.spec.report, request.path))
        cache = Cache(cache_folder() / "stages")
        repeats = Repeats.of(cache, header, options.device) if options.cache else None
        if staging and repeats and (earlier := repeats.earlier(kind, staging)):
            results, kept = earlier
            results, used = with_ids_in_text(results, kept.ids), kept.threads
        else:
            results, source = _work_out(kind, header, staging, runner, options)
            used = threads()
            if staging and repeats:
                repeats.keep(results, staging, source, used)
            results = with_ids_in_text(results, source.own_ids)
        if staging is None:
            return with_audit_id(results)
        with runner.stage("Writing the report"):
            results = write_documents(staging, results, pdf=options.pdf)
        write_manifest(staging, results, request, options.device, used, runner.timings)
    return results


def _work_out(
    kind: TaskKind, header: AuditHeader, folder: Path | None, runner: Runner, options: Options
) -> tuple[Audit, Source]:
    """Returns the results and what they are of, having written any evidence and remedies."""
    with contextlib.ExitStack() as stack:
        with runner.stage("Reading the data"):
            task = stack.enter_context(kind.open(header.request, True))
            resources.check_memory(kind.memory(task), options.max_memory)
        if options.own_process:
            resources.reuse_freed_blocks(2**27 if task.source.lean else 2**31)
        if options.cache:
            runner.cache = Cache(cache_folder() / "stages", tuple(map(sha256, task.code_files())))
        results, audited = pipeline.audit(kind, task, header, runner)
        results = worded(results)
        if folder:
            with runner.stage("Writing the report"):
                signature = pipeline.write(folder, kind, results, audited)
                advice = audited.search.advice.best.candidate if audited.search.advice else None
                system = audited.development.submitted.whole
                text = readme(results, header.request.spec, system, advice, signature)
                (folder / "remedy/README.md").write_text(text, encoding="utf-8", newline="\n")
    return results, task.source


def check(request: Request, trust_code: bool) -> list[str]:
    """Returns what was understood, in lines, having refused all that can be without training."""
    kind, request = resolve(request)
    AuditHeader.of(request, style_of(request.spec.report, request.path))
    with kind.open(request, trust_code) as task:
        memory = f"Memory: up to about {kind.memory(task) / GIB:.1f} GiB"
        understood = kind.check(task, trust_code)
    flags = data_flags(understood.scope) if understood.scope else []
    return [*understood.lines, *(f"Note: {flag}" for flag in flags), memory]
