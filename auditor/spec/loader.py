"""From a YAML file or a mapping to a checked Spec."""

import contextlib
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from auditor.errors import InputError, suggestion
from auditor.spec.data import DataSpec
from auditor.spec.frames import FrameNames, is_frame, with_node_table
from auditor.spec.schema import Spec

MAX_BYTES = 256_000
MAX_DEPTH = 16
MAX_VALUES = 50_000
# These may be partitioned folders.
TABLES = (
    "data.nodes",
    "data.edges",
    "model.predictions",
    "model.recommendations",
    "model.embeddings",
)

Location = tuple[str | int, ...]


@dataclass(frozen=True)
class Request:
    """A spec, with the folder that its paths are relative to."""

    spec: Spec
    folder: Path
    file: Path | None = None
    max_memory: float | None = None  # in GiB; reading any of its files stops here
    data: Any = None  # a graph from Python, in place of the spec's
    module: Any = None  # the same for a model
    frames: Mapping[str, Any] = field(default_factory=dict)  # tables from Python, by their names
    is_batch: bool = False  # it is later data, which may lack what the audit renamed
    as_audited: bool = False  # its types are in the order in which an audit checked them
    believes_outcomes: bool = False  # as the stored audit did that it repeats
    checks_decisions: bool = True  # a verdict follows, so no column of decisions may go unread

    @property
    def has_objects(self) -> bool:
        """Whether any input comes from Python, and so cannot be read again."""
        return self.data is not None or self.module is not None or bool(self.frames)

    def changed(self, **sections: Any) -> "Request":
        """The same request, with other values for some of the spec's sections."""
        return replace(self, spec=self.spec.model_copy(update=sections))

    def of_challenger(self, name: str) -> "Request":
        """The same request, with that challenger as its model. Amounts stay amounts."""
        model = self.spec.challengers[name]
        if self.spec.model.output == "amount":
            model = model.model_copy(update={"output": "amount"})
        return replace(self.changed(model=model, challengers={}, sample=False), module=None)

    def path(self, written: str) -> Path:
        return self.folder / Path(written).expanduser()

    def is_same_table(self, one: str, other: str) -> bool:
        return one == other or self.path(one).resolve() == self.path(other).resolve()

    def file_named(self, word: str) -> Path | None:
        """The file that a command's argument names, if it names one."""
        with contextlib.suppress(OSError, RuntimeError, ValueError):  # it need not be a path
            if self.path(word).is_file():
                return self.path(word)
        return None

    @property
    def default_out(self) -> Path | None:
        return self.file and self.file.with_name(f"{self.file.stem}-audit")

    def inputs(self) -> dict[str, str]:
        """The files that the spec names, as written, by their key."""
        data = self.spec.data
        model = self.spec.model
        named: dict[str, str | None] = {}
        for key, tables in (("data.nodes", data.nodes), ("data.edges", data.edges)):
            if isinstance(tables, dict):
                named |= {f"{key}.{name}": table.file for name, table in tables.items()}
            else:
                named[key] = tables
        named |= {
            "data.file": data.file,
            "model.factory": self._code_file(model.factory),
            "model.preprocess": self._code_file(model.preprocess),
            "model.weights": model.weights,
            "model.predictions": model.predictions,
            "model.recommendations": model.recommendations,
            **{f"model.embeddings.{name}": file for name, file in model.embeddings.items()},
            **{f"model.files[{at}]": written for at, written in enumerate(model.files)},
            "report.logo": self.spec.report.logo,
        }
        for name in self.spec.challengers:
            own = self.of_challenger(name).inputs().items()
            named |= {f"challengers.{name}{k[5:]}": v for k, v in own if k.startswith("model.")}
        return {key: name for key, name in named.items() if name and name not in self.frames}

    def _code_file(self, function: str | None) -> str | None:
        """The file in `file.py:function`. A dotted module is found when it is imported."""
        place = (function or "").rpartition(":")[0]
        dotted = all(part.isidentifier() for part in place.split(".")) and not place.endswith(".py")
        return None if dotted and not self.path(place).is_file() else place


def sheet_of(path: Path) -> tuple[Path, str | None]:
    """The file and the sheet that `book.xlsx#name` means. Any other path names no sheet."""
    file, mark, sheet = path.name.rpartition("#")
    if mark and not path.exists() and Path(file).suffix:
        return path.with_name(file), sheet
    return path, None


def load(
    source: str | Path | Mapping[str, Any] | Spec,
    *,
    data: Any = None,
    module: Any = None,
    folder: Path | None = None,
) -> Request:
    """Checks a spec, and that its files exist. `data` is a graph or a frame to replace its own."""
    if isinstance(source, str | Path):
        file = Path(source)
        reader = _Reader(str(source))
        values = reader.read(file)
        request_folder = file.resolve().parent
    else:
        file = None
        reader = _Reader("spec")
        values = (
            source.model_dump(exclude_unset=True, by_alias=True)
            if isinstance(source, Spec)
            else dict(source)
        )
        request_folder = folder or Path.cwd()
    name = reader.name
    if is_frame(data):
        values, data = with_node_table(values, data, has_module=module is not None), None
    tables = FrameNames()
    values = tables.named(values)
    try:
        spec = Spec.model_validate(values if data is None else {"data": {}, **values})
    except ValidationError as error:
        raise InputError(_message(name, error, reader.lines)) from None
    if data is None and not spec.data.filled("nodes", "file", "dataset"):
        raise InputError(f"{name}: data needs nodes and edges, or file, or dataset.")
    given = {"data": data, "module": module, "frames": tables.frames}
    request = Request(spec, request_folder, file and file.resolve(), **given)
    _check_sections(request, name)
    for each in spec.challengers:
        _check_sections(request.of_challenger(each), f"{name}: challengers.{each}")
    for where, written in request.inputs().items():
        path = sheet_of(request.path(written))[0]
        if not (path.is_file() or (path.is_dir() and where.startswith(TABLES))):
            raise InputError(f"{name}: {where}: there is no file {request.path(written)}.")
    if spec.report.templates and not request.path(spec.report.templates).is_dir():
        raise InputError(f"{name}: report.templates: there is no folder {spec.report.templates}.")
    return request


def _check_sections(request: Request, name: str) -> None:
    """Refuses data that the spec's kind of model cannot be audited on."""
    spec = request.spec
    data = spec.data
    model = spec.model
    is_supplied = model.is_supplied or request.module is not None
    reads_links = not is_supplied and model.architecture != "mlp"
    if data.nodes and not data.edges and reads_links:
        raise InputError(
            f"{name}: data: a node table needs edges too, unless `model` gives your own model,"
            " its recorded outputs, or `architecture: mlp`."
        )
    if model.factory and isinstance(data.nodes, str) and not (data.features or model.preprocess):
        raise InputError(
            f"{name}: data.features must list the columns that the factory's model takes, or"
            " model.preprocess must make them."
        )
    outputs = {model.score or "score", model.decision or "prediction"}
    given = {column for criterion in spec.criteria for column in criterion.given}
    if model.predictions and (own := sorted(given & outputs)):
        raise InputError(
            f"{name}: criteria.given names {own[0]}, which is the model’s own output. Allowing for"
            " it would explain any gap away."
        )
    if not data.nodes and (stray := model.filled("command", "preprocess")):
        raise InputError(f"{name}: model.{stray[0]} is given tables, so it needs data.nodes.")


def require_trust(request: Request, trusted: bool) -> None:
    """Refuses a spec that names code, unless the user has said that it may run."""
    model = request.spec.model
    if trusted:
        return
    for name in request.spec.challengers:
        require_trust(request.of_challenger(name), trusted)
    if model.factory:
        raise InputError(
            f"model.factory runs the code in {model.factory.rpartition(':')[0]}. "
            "Read that file, then add --trust-code."
        )
    if model.command:
        raise InputError(
            f"model.command runs {' '.join(model.command)!r}. "
            "Read what it does, then add --trust-code."
        )


@dataclass
class _Reader:
    """Reads scalars as text, so that the schema converts them and `NO` or `010` survive."""

    name: str
    lines: dict[Location, int] = field(default_factory=dict)
    values: int = 0

    def read(self, file: Path) -> dict[str, Any]:
        try:
            if file.stat().st_size > MAX_BYTES:
                raise InputError(f"{self.name}: a spec may be at most {MAX_BYTES:,} bytes.")
            text = file.read_text(encoding="utf-8-sig")
            self._check_nesting(text)
            root = yaml.compose(text, Loader=yaml.SafeLoader)
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise InputError(f"{self.name} is not UTF-8 text. Save it as UTF-8.") from None
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = f"{self.name}, line {mark.line + 1}" if mark else self.name
            problem = getattr(error, "problem", None) or "it holds a control character"
            raise InputError(
                f"{where}: this is not valid YAML ({problem}). Indent with plain spaces, "
                "and put quotes round a value that holds a colon."
            ) from None
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{self.name}: a spec is a set of keys, with at least `data:`.")
        return self._value(root, ())

    def _check_nesting(self, text: str) -> None:
        depth = 0
        for event in yaml.parse(text, Loader=yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise InputError(f"{self.name}: a spec may nest at most {MAX_DEPTH} levels deep.")

    def _value(self, node: yaml.Node, at: Location) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or len(at) > MAX_DEPTH:
            raise InputError(
                f"{self.name}: with its aliases written out, a spec may hold at most "
                f"{MAX_VALUES:,} values, {MAX_DEPTH} levels deep."
            )
        self.lines.setdefault(at, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*at, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, at)
        kind = node.tag.rpartition(":")[2]
        if (
            at[:2] == ("model", "arguments") or at[:3:2] == ("challengers", "arguments")
        ) and kind in ("int", "float", "bool"):
            return yaml.safe_load(node.value)  # no schema stands behind a factory's arguments
        return None if kind == "null" else node.value.strip()

    def _mapping(self, node: yaml.MappingNode, at: Location) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for name, value in node.value:
            line = name.start_mark.line + 1
            if not isinstance(name, yaml.ScalarNode):
                raise InputError(f"{self.name}, line {line}: put quotes round text with braces.")
            if name.value in entries:
                raise InputError(f"{self.name}, line {line}: the key {name.value!r} is repeated.")
            self.lines[(*at, name.value)] = line
            entries[name.value] = self._value(value, (*at, name.value))
        if at == ("report",) and entries.get("colour", "") is None:
            raise InputError(f"{self.name}: report.colour needs quotes, as # starts a comment.")
        if isinstance(entries.get("<<"), dict):
            entries = entries.pop("<<") | entries
        return {name: value for name, value in entries.items() if value is not None}


def _message(name: str, error: ValidationError, lines: dict[Location, int]) -> str:
    problems = error.errors()
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    at = tuple(part for part in problem["loc"] if "[" not in str(part))  # drop union branches
    line = next((lines[at[:end]] for end in range(len(at), 0, -1) if at[:end] in lines), None)
    where = f"{name}, line {line}" if line else name
    dotted = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in at).lstrip(".")
    match problem["type"]:
        case "extra_forbidden":
            return f"{where}: unknown key {dotted}. {suggestion(str(at[-1]), _keys(at[:-1]))}"
        case "missing":
            return f"{where}: {dotted} is required."
        case "value_error":
            return f"{where}: {dotted + ': ' if dotted else ''}{problem['ctx']['error']}."
        case "model_type":
            expected = f"expected keys such as {', '.join(_keys(at)[:3])}"
        case "list_type":
            expected = "expected a list, with a dash before each entry"
        case _:
            expected = problem["msg"].replace("Input should", "it should")
    return f"{where}: {dotted} is {str(problem['input'])[:60]!r}, but {expected}."


def _keys(at: Location) -> list[str]:
    """The keys of the section at this place in a spec."""
    section: type[BaseModel] = Spec
    parts = iter(part for part in at if isinstance(part, str))
    for part in parts:
        if part == "challengers" or (section is DataSpec and part in ("nodes", "edges")):
            next(parts, None)  # its own name
        section = _section_in(section.model_fields[part].annotation) or section
    return list(section.model_fields)


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if inner := typing.get_args(annotation):
        return next(filter(None, map(_section_in, inner)), None)
    is_section = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return annotation if is_section else None
