"""`audit run`: reading the inputs, running the pipeline, and publishing its folder."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from auditor import pipeline
from auditor.causes.flips import actionable
from auditor.commands.tasks import part_of
from auditor.errors import InputError
from auditor.folder.access import private_files
from auditor.folder.digests import sha256, with_audit_id
from auditor.folder.evidence import write_evidence
from auditor.folder.input_signature import of_classifier
from auditor.folder.provenance import Statements, with_ids_in_text
from auditor.folder.publish import publishing
from auditor.folder.shipping import write_remedies
from auditor.folder.writing import write_documents, write_manifest
from auditor.graph.reading import cache_folder
from auditor.models.in_blocks import InBlocks, read_for
from auditor.models.kinds import kind_of
from auditor.models.submitted import ModelKind
from auditor.remedies.kinds import eligible
from auditor.results.audit import Audit
from auditor.runtime import resources, workers
from auditor.runtime.cache import Cache
from auditor.runtime.runner import Progress, Runner
from auditor.spec.loader import Request
from auditor.tasks.classification.task import Classification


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


@contextlib.contextmanager
def task_of(
    kind: ModelKind, data: Any = None, *, run_code: bool = True
) -> Iterator[Classification]:
    """The spec's data, read and split. Whatever the model starts is stopped afterwards."""
    request = kind.request
    eligible(request.spec)  # refuses an unknown remedy before any work
    with contextlib.closing(kind):
        kind, source = read_for(kind, data, run_code=run_code)
        source = kind.oriented(source) if run_code else source
        task = Classification.of(source, kind, request.spec.seed)
        actionable(task.dataset.graph, request.spec)  # refuses a feature that cannot be changed
        yield task


def memory_needed(task: Classification) -> float:
    """The audit's estimated peak, in bytes."""
    classes = len(task.dataset.known.classes)
    if isinstance(task.kind, InBlocks):
        return resources.estimate_in_blocks(task.dataset.graph, classes, task.spec)
    return resources.estimate(
        task.dataset.graph, classes, task.spec.model, supplied=task.kind.reads_data_as_written
    )


def audit_classifier(
    request: Request, runner: Runner, options: Options, data: Any, module: Any
) -> tuple[Audit, Callable[[Path], None]]:
    """The results, and what writes their evidence."""
    with contextlib.ExitStack() as stack:
        with runner.stage("Reading the data"):
            statements = Statements.of(request)
            task = stack.enter_context(task_of(kind_of(request, module), data))
            resources.check_memory(memory_needed(task), options.max_memory)
        if options.own_process:
            resources.reuse_freed_blocks(2**27 if isinstance(task.kind, InBlocks) else 2**31)
        if options.cache:
            runner.cache = Cache(
                cache_folder() / "stages", tuple(map(sha256, task.kind.code_files()))
            )
        results, evidence = pipeline.audit(task, statements, runner)
        results = with_ids_in_text(results, task.source)
        signature = of_classifier(task, evidence.search.development.submitted.whole)

    def write(folder: Path) -> None:
        write_evidence(folder, results, evidence)
        write_remedies(folder, evidence.search, task.dataset.encoder)
        signature.write(folder)

    return results, write


def run(
    request: Request, out: Path | None, options: Options, data: Any = None, module: Any = None
) -> Audit:
    """The caller has checked that any code named in the spec is trusted."""
    if request.spec.data.recommend and (options.ray or options.device != "cpu"):
        raise InputError(
            "A recommender is audited on one machine’s CPU: leave out --ray and --device."
        )
    resources.check_device(options.device)
    request = replace(request, max_memory=options.max_memory)
    with contextlib.ExitStack() as stack:
        inputs = private_files(request)
        staging = stack.enter_context(publishing(out, options.notify, inputs)) if out else None
        shared = stack.enter_context(workers.connect(options.ray, options.device))
        runner = Runner(workers=shared, progress=options.progress, device=options.device)
        results, write = part_of(request.spec.task, "run")(request, runner, options, data, module)
        if staging is None:
            return with_audit_id(results)
        with runner.stage("Writing the report"):
            write(staging)
            results = write_documents(staging, results, pdf=options.pdf)
        write_manifest(staging, results, request, options.device, runner.timings)
    return results
