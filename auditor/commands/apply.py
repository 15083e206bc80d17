"""`audit apply` and `auditor.load_remedy`: an audit's remedy, on new data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from auditor.audits.kind import Shipped, TaskKind
from auditor.audits.opening import open_unaltered, read_results
from auditor.audits.registry import TASKS, resolve
from auditor.commands.audited_spec import as_audited
from auditor.commands.batches import batch_spec, model_spec
from auditor.errors import InputError
from auditor.folder.access import Inputs
from auditor.folder.copies import check_replaceable, write_copies
from auditor.folder.digests import RESULTS
from auditor.folder.saved_remedies import SIGNATURE, read_candidate, settings_file
from auditor.folder.tables import csv_bytes, frame_of
from auditor.results.audit import Audit, Manifest
from auditor.spec.frames import is_frame
from auditor.spec.loader import Request, load, require_trust
from auditor.tasks.signature import InputSignature


@dataclass(frozen=True, eq=False)
class LoadedRemedy:
    """An audit's remedy, read and verified once, which then decides batch after batch.

    `module` is the team's model from Python. Code that the audited spec names runs only if it is
    `trusted`.
    """

    shipped: Shipped
    manifest: Manifest
    name: str
    module: Any = None
    trusted: bool = False

    @classmethod
    def of(cls, folder: Path, remedy: str | None, module: Any, trusted: bool) -> Self:
        """Returns the remedy that is named, or else the advice."""
        results, manifest = open_unaltered(folder)
        if results.format_version == 1:
            raise InputError(
                f"{folder} is from a release that saved no remedy. Run the audit again."
            )
        name = remedy or results.recommendation.remedy
        if name in results.provenance.spec.get("challengers", {}):
            raise InputError(
                f"{name} is a challenger, which is your own model: run it, and audit it."
            )
        candidate = read_candidate(folder, TASKS[results.task].remedies, name)
        shipped = Shipped(folder, results, signature_of(folder, results), candidate)
        return cls(shipped, manifest, name, module, trusted)

    def __call__(self, data: Any, edges: Any = None, outputs: Any = None) -> pd.DataFrame:
        """Returns a row for each case of a graph or of a node table, as `auditor.apply` does.

        Beside a table, `edges` has its links, and `outputs` the model's recorded outputs if those
        are not in it. In a typed graph, `data` and `edges` map each type's name to its frame.
        """
        return self.rows(self.request_for(data, edges, outputs))

    def __repr__(self) -> str:
        return f"<The remedy {self.name!r} of audit {self.shipped.results.audit_id}>"

    def request_for(self, data: Any, edges: Any = None, outputs: Any = None) -> Request:
        """Returns the audited spec, with this batch in place of its data."""
        values = batch_spec(self.shipped.results, self.module, data, edges, outputs)
        graph = None if is_frame(data) or isinstance(data, dict) else data
        request = load(values, data=graph, module=self.module, folder=self._spec_folder)
        require_trust(request, self.trusted)
        return request

    def check_model(self, request: Request | None = None) -> None:
        """Refuses a model that is not the audited one, as far as that shows without data."""
        if request is None:
            spec = model_spec(self.shipped.results, self.module)
            request = Request(spec, self._spec_folder, module=self.module)
            require_trust(request, self.trusted)
        kind, request = self._as_audited(request)
        kind.load(self.shipped, request)

    def rows(self, request: Request, out: Path | None = None) -> pd.DataFrame:
        """Returns what the model gives for the data, as submitted and under the remedy."""
        kind, request = self._as_audited(request)
        if out is None:
            return _beside_its_cases(kind.apply(self.shipped, request), request)
        audited = Inputs.of_audit(self.shipped.folder, self.manifest)
        inputs = Inputs.of(request) | Inputs(audited.named)
        check_replaceable(out, inputs)
        rows = kind.apply(self.shipped, request)
        write_copies(out.parent, {out.name: csv_bytes(rows)}, inputs)
        return _beside_its_cases(rows, request)

    @property
    def _spec_folder(self) -> Path:
        return Path(self.manifest.spec_file).parent

    def _as_audited(self, request: Request) -> tuple[TaskKind, Request]:
        shipped = self.shipped
        kind, request = resolve(replace(request, checks_decisions=False))
        if kind.name != shipped.results.task:
            raise InputError(
                f"{shipped.folder} is an audit of {shipped.results.task}, and the spec is not."
            )
        return kind, as_audited(request, shipped.results, shipped.signature, shipped.candidate)


def _beside_its_cases(rows: Mapping[str, np.ndarray], request: Request) -> pd.DataFrame:
    """Returns the rows as a frame. Cases that came in a frame keep its index, to be joined by."""
    found = frame_of(rows)
    data = request.spec.data
    tables = {name: each.file for name, each in data.node_types.items()}
    if data.scored_link and isinstance(data.edges, dict):
        tables = {name: each.file for name, each in data.edges.items()}
    cases = request.frames.get(tables.get(data.scored or "", ""))
    if cases is not None and not data.recommend and len(cases) == len(found):
        found.index = cases.index
    return found


def what_was_applied(folder: Path, remedy: str | None) -> str:
    """Returns which remedy `apply` ran from this folder, and what the audit had against it."""
    advice = read_results(folder / RESULTS).recommendation
    if remedy not in (None, advice.remedy):
        return f"Applied {remedy}, which is not what the audit advises."
    if advice.remedy == "none":
        return "The audit advises no remedy, so none was applied."
    if advice.failed_test:
        return (
            f"Applied {advice.remedy}. It failed the audit’s final test, so do not adopt it"
            f" without another. {advice.contradiction}"
        )
    return f"Applied {advice.remedy}, as the audit advises."


def signature_of(folder: Path, results: Audit) -> InputSignature:
    """The folder's own, or as much of one as an earlier format shows."""
    if (file := settings_file(folder, SIGNATURE)).exists():
        return InputSignature.model_validate_json(file.read_bytes())
    return TASKS[results.task].old_formats.signature(folder, results)
