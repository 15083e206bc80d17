"""Where a step's heavy work is done. This runs it here and now; `runtime` caches and shares it."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

Result = TypeVar("Result")

# Who is told what share of the running step is done.
WATCHER: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)
CURRENT: "ContextVar[Work | None]" = ContextVar("work", default=None)


def current_work() -> "Work":
    """Returns where the running stage's work is done, for a reader that is handed none."""
    return CURRENT.get() or Work()


def counted(count: int) -> Iterator[int]:
    """As `range`, for a step's main loop, whose progress is shown."""
    watcher = WATCHER.get()
    for done in range(count):
        yield done
        if watcher:
            watcher((done + 1) / count)


@dataclass(kw_only=True)
class Work:
    """Runs functions whose results depend on their arguments alone."""

    device: str = "cpu"

    @property
    def shared(self) -> bool:
        """Whether portable work goes to other processes, and so is worth cutting into tasks."""
        return False

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Names the work in a block, for progress and timings."""
        yield

    def run(self, step: Callable[..., Result], *arguments: Any) -> Result:
        """`step(*arguments)`."""
        return self.map(step, arguments[:-1], arguments[-1:], portable=False)[0]

    def map(
        self,
        step: Callable[..., Result],
        shared: Sequence[Any],
        items: Sequence[Any],
        *,
        portable: bool,
        cached: bool = True,
    ) -> list[Result]:
        """`step(*shared, item)` for each item. Only `portable` work may leave this process."""
        return [step(*shared, item) for item in items]

    def stream(
        self,
        step: Callable[..., Result],
        shared: Sequence[Any],
        items: Sequence[Any],
        *,
        portable: bool,
    ) -> Iterator[Result]:
        """As `map`, but the results come in order, a few at a time, and are never cached."""
        return (step(*shared, item) for item in items)
