"""Reusing an earlier audit's results and evidence, where only how they are presented differs."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from auditor.audits.header import AuditHeader
from auditor.audits.kind import TaskKind
from auditor.fingerprint import fingerprint
from auditor.folder.digests import sha256
from auditor.graph.source import Source
from auditor.results.audit import Audit, InputFile
from auditor.runtime.cache import Cache

MOST_BYTES = 2**26  # of evidence. A larger audit has its stages cached all the same.
MOST_IDS = 10**6
PRESENTED = {"title", "about", "report"}
STILL_READ = {"attested", "nouns", "decisions", "unit"}  # of `about`, before the report


class Worked(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """All of an audit but its documents. `downloads` has each downloaded file, by its path."""

    results: str
    files: dict[str, bytes]
    ids: list[str]
    downloads: dict[str, InputFile]
    threads: int


def worked(kept: Worked) -> Worked:
    """The step under whose name the cache holds an audit."""
    return kept


@dataclass(frozen=True)
class Repeats:
    """The place in the cache for the audits that share a header's inputs and choices."""

    cache: Cache
    key: str
    header: AuditHeader

    @classmethod
    def of(cls, cache: Cache, header: AuditHeader, device: str) -> Self | None:
        """None where hashes cannot vouch for the result: for objects, code and pseudonyms."""
        request = header.request
        spec = request.spec
        if request.has_objects or spec.names_code or spec.report.pseudonymise:
            return None
        choices = [
            spec.model_dump(mode="json", exclude=PRESENTED, exclude_unset=e) for e in (True, False)
        ]
        data = [each for each in header.inputs if not each.key.startswith("report.")]
        machine = [device, os.environ.get("OMP_NUM_THREADS"), os.cpu_count(), request.max_memory]
        parts = [choices, spec.about.model_dump(include=STILL_READ), data, machine]
        return cls(cache, cache.key_of(fingerprint(parts)), header)

    def earlier(self, kind: TaskKind, folder: Path) -> tuple[Audit, Worked] | None:
        """Returns such an audit under this header, having put its evidence in the folder."""
        if (kept := self.cache.get(worked, self.key)) is None:
            return None
        for path, then in kept.downloads.items():
            if not Path(path).is_file() or sha256(Path(path)) != then.sha256:
                return None
        for name, content in kept.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        header = self.header
        provenance = header.provenance_with(list(kept.downloads.values()))
        update = {"about": header.about, "style": header.style, "provenance": provenance}
        return kind.results.model_validate_json(kept.results).model_copy(update=update), kept

    def keep(self, results: Audit, folder: Path, source: Source, threads: int) -> None:
        """Stores the results with the folder's files, unless they are large."""
        files = [file for file in folder.rglob("*") if file.is_file()]
        if len(source.ids) > MOST_IDS or sum(file.stat().st_size for file in files) > MOST_BYTES:
            return
        read = [each for each in results.provenance.inputs if each.key == "data.dataset"]
        kept = Worked(
            results=results.model_dump_json(),
            files={file.relative_to(folder).as_posix(): file.read_bytes() for file in files},
            ids=list(source.own_ids),
            downloads=dict(zip(map(str, source.files), read, strict=True)),
            threads=threads,
        )
        self.cache.put(worked, self.key, kept)
