"""Opening a finished audit with its inputs, to repeat it or to explain one more node."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from auditor import pipeline
from auditor.errors import CheckFailed, InputError
from auditor.folder.manifest import sha256
from auditor.folder.tables import read_csv
from auditor.folder.verify import differences, fail_on, open_unaltered
from auditor.models.architectures import Design
from auditor.models.training import Weights
from auditor.results.audit import Manifest, Results
from auditor.results.explanations import NodeExplanation
from auditor.results.record import Skipped
from auditor.runtime.runner import Progress, Runner
from auditor.spec.loader import Request, load, require_trust
from auditor.stages import explaining
from auditor.stages.setting import Setting
from auditor.stages.submitting import submit

REPEATED = {"findings", "rates", "gaps", "mitigation", "alternatives"}


def _request(results: Results, manifest: Manifest, spec: Path | None, trust_code: bool) -> Request:
    """The spec that was audited. A file given as `spec` only says where the inputs are now."""
    if results.provenance.command.startswith("auditor.run"):
        raise InputError("This audit ran on objects in memory, so its inputs cannot be read again.")
    file = (spec or Path(manifest.spec_file)).resolve()
    for each in results.provenance.inputs:
        if each.key.startswith(("data.dataset", "report.")):  # hashed on reading, or not needed
            continue
        if not (path := file.parent / Path(each.name).expanduser()).is_file():
            raise InputError(
                f"{each.key}: {path} is not there. Point --spec at the spec's new place."
            )
        if sha256(path) != each.sha256:
            raise CheckFailed(f"{each.key}: {path} is not the file that was audited.")
    stored = results.provenance.spec | {"report": {"pseudonymise": results.style.pseudonymised}}
    request = replace(load(stored, folder=file.parent), file=file)
    require_trust(request, trust_code)
    return request


def rerun(
    results: Results, manifest: Manifest, spec: Path | None, trust_code: bool, progress: Progress
) -> None:
    """Repeats the audit without the cache."""
    request = _request(results, manifest, spec, trust_code)
    torch.set_num_threads(manifest.threads)
    fresh, _ = pipeline.audit(
        request, Runner(progress=progress), pipeline.Options(device=manifest.device)
    )
    stored = results.model_dump(include=REPEATED)
    problems = list(differences(stored, fresh.model_dump(), "results", within=1e-6))
    downloaded = [
        [i.sha256 for i in r.provenance.inputs if i.key == "data.dataset"] for r in (results, fresh)
    ]
    if downloaded[0] != downloaded[1]:
        problems.insert(0, "the downloaded dataset is not the one that was audited")
    if problems and fresh.provenance.versions != results.provenance.versions:
        problems.insert(0, "library versions differ from the manifest's, which can change training")
    fail_on(
        problems,
        "Repeating the audit gave other results. Another kind of processor can cause that, so"
        " repeat it where it first ran before you doubt the report. What differs",
    )


def explain_node(
    folder: Path, name: str, spec: Path | None, trust_code: bool
) -> tuple[Results, NodeExplanation]:
    results, manifest = open_unaltered(folder)
    request = _request(results, manifest, spec, trust_code)
    setting, source, module = pipeline.read(request, Runner(), "cpu")
    ids = setting.dataset.graph.ids
    if not len(matches := np.flatnonzero((ids == name) | (source.ids == name))):
        raise InputError(f"There is no node {name!r} in this audit. Ids look like {ids[0]!r}.")
    node, weights = int(matches[0]), None
    if results.model.access == "trained":
        state = torch.load(folder / "evidence/model.pt", weights_only=True)
        weights = Weights(
            Design.of(request.spec.model), {k: v.numpy() for k, v in state.items()}, 0
        )
    submitted = submit(setting, request, source, module, weights)
    paths = results.mitigation
    if not isinstance(paths, Skipped):
        assert submitted.model is not None
        keep = _kept(setting, folder)
        after = submitted.rule.outputs(submitted.differentiable.logits(keep))
        model = explaining.explained_model(submitted, keep, after)
        (traced,) = explaining.paths_of(
            setting, model, keep, (submitted.outputs, after), matches[:1]
        )
    cases, decision = (
        explaining.cases_of(setting, submitted, [node], [node]),
        submitted.outputs.decisions[node],
    )
    scores, label = submitted.outputs.probabilities, setting.dataset.labels[node]
    return results, NodeExplanation(
        node=ids[node],
        group=setting.grouping.name_of(node),
        decision=results.scope.classes[decision] if decision >= 0 else None,
        score=None if scores is None or decision < 0 else scores[node, decision],
        label=results.scope.classes[label] if label >= 0 else None,
        paths=paths if isinstance(paths, Skipped) else traced,
        counterfactual=cases if isinstance(cases, Skipped) else cases.counterfactuals[0],
        comparator=cases if isinstance(cases, Skipped) else cases.comparators[0],
    )


def _kept(setting: Setting, folder: Path) -> np.ndarray:
    graph, removed = setting.dataset.graph, read_csv(folder / "evidence/removed_edges.csv")
    links, ids = graph.links, pd.Index(graph.ids)
    ends = np.stack([ids.get_indexer(removed[end]) for end in ("source", "target")])
    ends = ends if links.directed else np.sort(ends, axis=0)
    return ~np.isin(links.edges[0] * links.size + links.edges[1], ends[0] * links.size + ends[1])
