"""Running a team's code: with its own imports, and with its errors turned into messages."""

import contextlib
import importlib
import itertools
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from auditor.errors import InputError, ModelError, described, suggestion

GENERATED = ("_propagate", "_edge_updater")  # PyG writes a module for each class of layer
INSTALLED = [
    Path(str(folder)).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        Path(__file__).parents[1],
    )
]


@contextlib.contextmanager
def their_code(what: str) -> Iterator[None]:
    """Turns whatever the team's code raises into a message, and keeps its prints off stdout."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise ModelError(f"{what} raised {described(error)}") from None


@dataclass(eq=False)
class Imports:
    """One model's own Python modules. They are in `sys.modules` only while its code runs.

    Otherwise a second audit in the same process would find the first one's `net`, and run that.
    """

    folders: list[Path] = field(default_factory=list)
    modules: dict[str, ModuleType] = field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        """The source of each module that the model has imported, other than installed ones."""
        written = (each for name, each in self.modules.items() if not name.endswith(GENERATED))
        sources = (vars(module).get("__file__") for module in written)
        return sorted({Path(source).resolve() for source in sources if source})

    def function(self, written: str, folder: Path, key: str) -> Callable[..., Any]:
        """What `file.py:name` or `package.module:name` names. This runs the team's code."""
        place, _, name = written.rpartition(":")
        file = (folder / Path(place).expanduser()).resolve()
        packages = list(itertools.takewhile(_is_package, file.parents)) if file.is_file() else []
        near = [file.parent, file.parents[len(packages)]] if file.is_file() else []
        self.folders = list(dict.fromkeys([*self.folders, *near, folder.resolve()]))
        self.__dict__.pop("_namesakes", None)
        with self.active(), their_code(f"{key}: {Path(place).name}"):
            if not file.is_file():
                module = importlib.import_module(place)
            elif packages and file.suffix == ".py":
                parts = [package.name for package in reversed(packages)]
                own = [] if file.stem == "__init__" else [file.stem]
                module = importlib.import_module(".".join([*parts, *own]))
            else:
                module = _run_file(file)
        found = getattr(module, name, None)
        if not callable(found):
            offered = [each for each, value in vars(module).items() if callable(value)]
            raise InputError(
                f"{key}: {Path(place).name} has no {name!r}. {suggestion(name, offered)}"
            )
        return found

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        if not self.folders:
            yield
            return
        hidden = {name: sys.modules.pop(name) for name in self._namesakes if name in sys.modules}
        others = set(sys.modules)
        path = list(sys.path)
        # Cached bytecode is trusted by its source's size and second, so it can miss a quick edit.
        settings = sys.dont_write_bytecode
        sys.dont_write_bytecode = True
        sys.path[:0] = map(str, self.folders)
        sys.modules.update(self.modules)
        try:
            yield
        finally:
            for name in set(sys.modules) - others:
                if name in self.modules or _is_local(name):
                    self.modules[name] = sys.modules[name]
            for name in self.modules:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)
            sys.path[:] = path
            sys.dont_write_bytecode = settings

    @cached_property
    def _namesakes(self) -> list[str]:
        """Modules that the caller imported, under names that the model's own folders supply."""
        importlib.invalidate_caches()
        folders = list(map(str, self.folders))
        tops = {name.partition(".")[0] for name in sys.modules} - {"__main__"}
        shadowed = {top for top in tops if PathFinder.find_spec(top, folders) and _is_local(top)}
        theirs = [name for name in sys.modules if name.partition(".")[0] in shadowed]
        prefixes = tuple(f"{name}_" for name in theirs)
        generated = (name for name in sys.modules if name.endswith(GENERATED))
        return [*theirs, *(name for name in generated if name.startswith(prefixes))]


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file() and folder.name.isidentifier()


def _run_file(file: Path) -> ModuleType:
    """The file as a module. PyG and TorchScript look a class's module up by its name."""
    name = file.stem if file.stem not in sys.modules else f"audited_{file.stem}"
    for known in (file.stem, name):
        if getattr(sys.modules.get(known), "__file__", None) == str(file):
            return sys.modules[known]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def _is_local(name: str) -> bool:
    """Whether a module is somebody's own file or folder, and not Python's or an installed one."""
    if name.endswith(GENERATED):  # it belongs to whoever wrote the layer
        owners = (name[:at] for at, letter in enumerate(name) if letter == "_")
        return any(owner in sys.modules and _is_local(owner) for owner in owners)
    known = getattr(sys.modules.get(name), "__dict__", {})
    folders = getattr(known.get("__path__"), "_path", [])  # a package with no __init__.py
    place = known.get("__file__") or next(iter(folders), None)
    if not isinstance(place, str) or not Path(place).is_absolute() or not Path(place).exists():
        return False
    if place.endswith((".so", ".pyd")) or name == "_remote_module_non_scriptable":
        return False  # these cannot be imported twice
    return not any(map(Path(place).resolve().is_relative_to, INSTALLED))
