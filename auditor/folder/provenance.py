"""The parts of the results that describe the audit itself: its statements, style and inputs."""

import hashlib
import itertools
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from auditor.fingerprint import fingerprint, versions
from auditor.folder.digests import sha256
from auditor.graph.pseudonyms import Pseudonyms
from auditor.graph.source import Source
from auditor.report.aliases import Kind, ids_in_text
from auditor.report.presentation import about_of, style_of
from auditor.results.audit import InputFile, Provenance
from auditor.results.presentation import About, Style
from auditor.spec.loader import Request, sheet_of
from auditor.spec.schema import Spec
from auditor.tasks.classification.task import Classification

IMPORTED = "imported code"


@dataclass(frozen=True)
class Statements:
    """What is settled before any work starts, so that a fault in it is found at once."""

    about: About
    style: Style
    inputs: list[InputFile]

    @classmethod
    def of(cls, request: Request) -> "Statements":
        spec = request.spec
        inputs = [
            InputFile(key=key, name=written, sha256=input_digest(request.path(written)))
            for key, written in request.inputs().items()
        ]
        return cls(about_of(spec.title, spec.about), style_of(spec.report, request.path), inputs)

    def completed(self, task: Classification) -> dict[str, Any]:
        """Fields of `Results`, with the inputs that only running the audit reveals."""
        source = task.source
        read = [InputFile(key="data.dataset", name=f.name, sha256=sha256(f)) for f in source.files]
        if source.in_memory:
            digest = fingerprint([task.dataset.graph, task.dataset.labels])
            read.append(InputFile(key="in memory", name="the graph", sha256=digest))
        in_python = source.in_memory or getattr(task.kind.plain, "in_memory", None) is not None
        return replace(self, inputs=self.inputs + read).with_code(
            task.kind.request, task.kind.code_files(), task.dataset.pseudonyms, in_python=in_python
        )

    def with_code(
        self,
        request: Request,
        code: list[Path],
        hidden: Pseudonyms | None,
        *,
        in_python: bool = False,
    ) -> dict[str, Any]:
        """Fields of any task's results. `code` is the team's files that were run."""
        spec = resolved(request.spec)
        spec.setdefault("about", {})["date"] = self.about.date.isoformat()
        named = {request.path(each.name).resolve() for each in self.inputs}
        imported = [
            InputFile(key=IMPORTED, name=os.path.relpath(f, request.folder), sha256=sha256(f))
            for f in code
            if f.resolve() not in named
        ]
        command = f"audit run {request.file.name if request.file else 'spec.yaml'}"
        if in_python:
            command = "auditor.run(spec, ...) in Python, with the same objects"
        elif request.spec.model.given("factory", "command"):
            command += " --trust-code"
        provenance = Provenance(
            spec=hidden.spec(spec) if hidden else spec,
            inputs=self.inputs + imported,
            versions=versions(),
            seed=request.spec.seed,
            command=command,
        )
        return {"about": self.about, "style": self.style, "provenance": provenance}


def with_ids_in_text(results: Kind, source: Source) -> Kind:
    """Returns the results with a list of the ids in their texts, which documents must hide too."""
    ids = itertools.chain.from_iterable(nodes.ids for nodes in source.nodes)
    return results.model_copy(update={"ids_in_text": ids_in_text(results, ids)})


def input_digest(path: Path) -> str:
    """Of a file, of the workbook that holds a sheet, or of a folder's files and their names."""
    path = sheet_of(path)[0]
    if not path.is_dir():
        return sha256(path)
    files = sorted(file for file in path.rglob("*") if file.is_file())
    lines = (f"{sha256(file)} {file.relative_to(path).as_posix()}\n" for file in files)
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def resolved(spec: Spec) -> dict[str, Any]:
    """The spec with its defaults, but for the keys whose absence means something."""
    values = spec.model_dump(mode="json", exclude_none=True, by_alias=True)
    for name in {"criteria", "remedies"} - spec.model_fields_set:
        del values[name]
    if spec.model.factory and "architecture" not in spec.model.model_fields_set:
        del values["model"]["architecture"]
    if spec.data.recommend:  # a recommender has defaults of its own for these
        for section, name in (
            ("model", "architecture"),
            ("model", "hidden"),
            ("remedies", "max_usefulness_loss"),
        ):
            if name not in getattr(spec, section).model_fields_set:
                values.get(section, {}).pop(name, None)
    values = _without_blanks(values)
    if spec.data.recommend and "where" in spec.data.model_fields_set:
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
