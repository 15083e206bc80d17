"""Running a team's code: with its own imports, and with its errors turned into messages."""

import contextlib
import importlib
import site
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from auditor.errors import InputError, ModelError, described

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
        sources = (vars(module).get("__file__") for module in self.modules.values())
        return sorted({Path(source).resolve() for source in sources if source})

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
                if name in self.modules or _is_local(sys.modules[name]):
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
        shadowed = {
            top
            for top in tops
            if top in sys.modules
            and PathFinder.find_spec(top, folders)
            and _is_local(sys.modules[top])
        }
        return [name for name in sys.modules if name.partition(".")[0] in shadowed]


def _is_local(module: object) -> bool:
    """Whether a module is somebody's own file or folder, and not Python's or an installed one."""
    known = getattr(module, "__dict__", {})
    folders = getattr(known.get("__path__"), "_path", [])  # a package with no __init__.py
    place = known.get("__file__") or next(iter(folders), None)
    if not isinstance(place, str) or not Path(place).is_absolute():
        return False
    if (
        place.endswith((".so", ".pyd")) or not Path(place).exists()
    ):  # these cannot be imported twice
        return False
    generated = known.get("__name__", "").endswith(
        ("_propagate", "_edge_updater", "_template", "_non_scriptable")
    )
    return not generated and not any(map(Path(place).resolve().is_relative_to, INSTALLED))
