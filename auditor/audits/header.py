"""The parts of the results that describe the audit itself: its statements, style and inputs."""

import datetime
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from auditor.fingerprint import fingerprint, frame_digest, versions
from auditor.folder.digests import input_digest, sha256
from auditor.measures import MEASURES
from auditor.results.aliases import Kind, ids_in_text
from auditor.results.audit import InputFile, Provenance
from auditor.results.findings import MeasureWords
from auditor.results.presentation import About, Style
from auditor.spec.loader import Request
from auditor.spec.schema import Spec
from auditor.tasks.task import Task

IMPORTED = "imported code"


@dataclass(frozen=True)
class AuditHeader:
    """What is settled before any work starts, so that a fault in it is found at once."""

    request: Request
    about: About
    style: Style
    inputs: list[InputFile]

    @classmethod
    def of(cls, request: Request, style: Style) -> "AuditHeader":
        spec = request.spec
        inputs = [
            InputFile(key=key, name=written, sha256=input_digest(request.path(written)))
            for key, written in request.inputs().items()
        ]
        date = spec.about.date or datetime.date.today()
        about = About.model_validate(spec.about.model_dump() | {"title": spec.title, "date": date})
        return cls(request, about, style, inputs)

    def provenance(self, task: Task) -> Provenance:
        """Returns how the audit ran, with the inputs that only running it reveals."""
        request = self.request
        source = task.source
        read = [InputFile(key="data.dataset", name=f.name, sha256=sha256(f)) for f in source.files]
        if source.in_memory:
            content = [source.links, source.labels, [each.features for each in source.nodes]]
            read.append(InputFile(key="in memory", name="the graph", sha256=fingerprint(content)))
        for name, frame in request.frames.items():
            read.append(InputFile(key="in memory", name=name, sha256=frame_digest(frame)))
        named = {request.path(each.name).resolve() for each in self.inputs}
        read += [
            InputFile(key=IMPORTED, name=os.path.relpath(f, request.folder), sha256=sha256(f))
            for f in task.code_files()
            if f.resolve() not in named
        ]
        found = self.provenance_with(read)
        hidden = task.pseudonyms
        return found.model_copy(update={"spec": hidden.spec(found.spec)}) if hidden else found

    def provenance_with(self, read: list[InputFile]) -> Provenance:
        """Returns how the audit ran, given the further inputs that it `read`."""
        request = self.request
        in_python = request.has_objects
        spec = resolved(request.spec)
        spec.setdefault("about", {})["date"] = self.about.date.isoformat()
        command = f"audit run {request.file.name if request.file else 'spec.yaml'}"
        if in_python:
            command = "auditor.run(spec, ...) in Python, with the same objects"
        elif request.spec.names_code:
            command += " --trust-code"
        return Provenance(
            spec=spec,
            inputs=self.inputs + read,
            versions=versions(),
            seed=request.spec.seed,
            command=command,
            in_python=in_python,
        )


def measure_words(output: str) -> dict[str, MeasureWords]:
    """Each criterion's wording, which the results carry so that the report needs nothing else."""
    return {
        name: MeasureWords(
            title=each.title, meaning=each.meaning, is_ratio=each.is_ratio, unit=each.unit
        )
        for name, each in MEASURES.items()
        if each.reads == output
    }


def with_ids_in_text(results: Kind, ids: Iterable[str]) -> Kind:
    """Returns the results with a list of the ids in their texts, which documents must hide too."""
    return results.model_copy(update={"ids_in_text": ids_in_text(results, ids)})


def resolved(spec: Spec) -> dict[str, Any]:
    """The spec with its defaults, but for the keys whose absence means something."""
    values = spec.model_dump(mode="json", exclude_none=True, by_alias=True)
    for name in {"criteria", "remedies", "causes"} - spec.model_fields_set:
        del values[name]
    if spec.model.factory and "architecture" not in spec.model.model_fields_set:
        del values["model"]["architecture"]
    values = _without_blanks(values)
    if "where" in spec.data.model_fields_set:
        values["data"].setdefault("where", {})
    return values


def _without_blanks(values: Any) -> Any:
    """Drops empty lists and mappings where they are the default."""
    if isinstance(values, list):
        return [_without_blanks(item) for item in values]
    if not isinstance(values, dict):
        return values
    filled = {k: v for k, v in values.items() if v not in ([], {}) or k in ("features", "try")}
    return {k: v if k == "arguments" else _without_blanks(v) for k, v in filled.items()}
