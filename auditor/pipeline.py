"""The order of the stages."""

import contextlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from auditor.explanations.cases import Cases
from auditor.folder.evidence import Evidence
from auditor.folder.manifest import with_audit_id
from auditor.folder.publish import publishing
from auditor.folder.writing import write_folder, write_manifest
from auditor.graph.dataset import cache_folder, prepare, read_source
from auditor.graph.source import Source
from auditor.models.architectures import Design
from auditor.models.kinds import kind_of
from auditor.models.model import Outputs
from auditor.results.audit import Results
from auditor.results.record import Skipped, Subject
from auditor.results.scope import Scope
from auditor.runtime import resources, workers
from auditor.runtime.cache import Cache
from auditor.runtime.runner import Progress, Runner
from auditor.spec.loader import Request
from auditor.stages import explaining, measuring, recording
from auditor.stages.mitigating import Mitigated, mitigate
from auditor.stages.repeating import with_repeats
from auditor.stages.retraining import Retrained, retrain
from auditor.stages.setting import Setting
from auditor.stages.submitting import submit, without_edges
from auditor.statistics.gaps import by_chance, measure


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


def run(
    request: Request, out: Path | None, options: Options, data: Any = None, module: Any = None
) -> Results:
    """The caller has checked that any code named in the spec is trusted."""
    resources.check_device(options.device)
    request = replace(request, max_memory=options.max_memory)
    with contextlib.ExitStack() as stack:
        staging = stack.enter_context(publishing(out)) if out else None
        runner = Runner(
            cache=Cache(cache_folder() / "stages") if options.cache else None,
            workers=stack.enter_context(workers.connect(options.ray, options.device)),
            progress=options.progress,
        )
        results, evidence = audit(request, runner, options, data, module)
        if staging:
            with runner.stage("Writing the report"):
                write_folder(staging, results, evidence, pdf=options.pdf)
            write_manifest(
                staging, results, request, options.device, torch.get_num_threads(), runner.timings
            )
    return results


def read(
    request: Request, runner: Runner, device: str, data: Any = None, module: Any = None
) -> tuple[Setting, Source, Any]:
    spec = request.spec
    kind = kind_of(request, module)
    source = kind.oriented(read_source(request, supplied=kind.reads_data_as_written, data=data))
    return Setting(spec, prepare(source, spec, spec.seed), spec.seed, device, runner), source, kind


def audit(
    request: Request, runner: Runner, options: Options, data: Any = None, module: Any = None
) -> tuple[Results, Evidence]:
    with runner.stage("Reading the data"):
        about, style, inputs = (
            recording.about(request),
            recording.style(request),
            recording.input_files(request),
        )
        setting, source, module = read(request, runner, options.device, data, module)
        dataset = setting.dataset
        needed = resources.estimate(
            dataset.graph,
            len(dataset.known.classes),
            request.spec.model,
            supplied=module.reads_data_as_written,
        )
        resources.check_memory(needed, options.max_memory)
        if options.own_process:
            resources.reuse_large_blocks(dataset.graph, request.spec.model)
    with runner.stage("Preparing the model"):
        submitted = submit(setting, request, source, module)

    def stage(name: str, runs: Any) -> contextlib.AbstractContextManager[Any]:
        """A stage that only records why it was skipped gets no progress bar."""
        return runner.stage(name) if runs else contextlib.nullcontext()

    spec, runnable = request.spec, submitted.model is not None
    with stage("Training a model without edges", dataset.graph.feature_names):
        no_edges = without_edges(setting)
    with stage("Learning the edge masks", runnable and spec.mitigation.enabled):
        mitigated = mitigate(setting, submitted, no_edges)
    with stage("Searching for alternatives", spec.alternatives.enabled):
        retrained = retrain(setting, submitted, mitigated)
    subjects: dict[Subject, Outputs] = {"submitted": submitted.outputs}
    if isinstance(mitigated, Mitigated):
        subjects["mitigated"] = mitigated.outputs
    if isinstance(retrained, Retrained) and retrained.outputs:
        subjects["alternative"] = retrained.outputs
    with runner.stage("Measuring the gaps"):
        scope, findings = measuring.scope(setting, source), measuring.findings(setting, subjects)
        sample, sensitivity = (
            setting.sample(submitted.outputs),
            measuring.variations(setting, submitted),
        )
        chance = by_chance(sample, setting.metric, setting.seed)
    if request.spec.seeds:
        with runner.stage("Repeating with other seeds"):
            sensitivity = with_repeats(sensitivity, setting, request, source, module)
    explained = runnable and spec.explanations.enabled
    with stage("Choosing representatives", explained):
        chosen = explaining.represent(setting, submitted, mitigated)
    with stage("Tracing paths", explained):
        paths = explaining.trace_paths(setting, submitted, mitigated, chosen)
    with stage("Explaining individual cases", explained):
        cases = explaining.individual_cases(setting, submitted, findings[0])
    remarks = {"paths": paths.remark} if paths.remark else {}
    if isinstance(cases, Skipped):
        remarks |= {"counterfactuals": cases.reason, "comparators": cases.reason}
        cases = Cases([], [])
    results = Results(
        audit_id="",
        about=about,
        scope=scope,
        model=measuring.model_summary(setting, submitted, no_edges),
        findings=findings,
        rates=measuring.rates(setting, subjects),
        gaps=measure(sample, setting.metric),
        chance=chance,
        sensitivity=sensitivity,
        mitigation=mitigated if isinstance(mitigated, Skipped) else mitigated.record,
        shift=chosen if isinstance(chosen, Skipped) else chosen.shift,
        paths=paths.explanations,
        counterfactuals=cases.counterfactuals,
        comparators=cases.comparators,
        remarks=remarks,
        alternatives=retrained if isinstance(retrained, Skipped) else retrained.record,
        style=style,
        provenance=recording.provenance(setting, request, source, inputs, about.date),
    )
    weights = {
        "model": submitted.weights,
        "alternative": None if isinstance(retrained, Skipped) else retrained.weights,
    }
    keep = mitigated.keep if isinstance(mitigated, Mitigated) else None
    return with_audit_id(results), Evidence(
        dataset, source.ids, setting.clusters, subjects, keep, weights
    )


def check(request: Request, trust_code: bool) -> tuple[Scope, str]:
    """Everything that can be refused without training: the data, and a line on the model."""
    spec = request.spec
    recording.style(request)
    source = read_source(request, supplied=bool(spec.model.factory))
    setting = Setting(spec, prepare(source, spec, spec.seed), spec.seed, "cpu", Runner())
    if spec.model.factory and not trust_code:
        model = f"{spec.model.factory}, not run; add --trust-code to check it too"
    elif spec.model.factory or spec.model.predictions:
        submitted = submit(setting, request, source, None)
        summary = measuring.model_summary(setting, submitted, None)
        accuracy = (
            f"It is right for {summary.accuracy.value:.1%} of test nodes, against"
            f" {summary.commonest.value:.1%} for always answering the commonest class."
        )
        model = " ".join([f"{submitted.design}.", accuracy, *submitted.notes])
    else:
        model = f"a {Design.of(spec.model)} will be trained"
    return measuring.scope(setting, source), model
