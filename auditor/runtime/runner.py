"""Runs stages through the cache and the workers, and reports progress."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from auditor.fingerprint import fingerprint
from auditor.runtime.cache import Cache
from auditor.runtime.workers import RayWorkers
from auditor.work import CURRENT, WATCHER, Work

Result = TypeVar("Result")
Progress = Callable[[str, float, int], None]  # a stage's name, its parts done, and its parts in all


@dataclass
class Runner(Work):
    """Work that is cached, shared over Ray where it can be, timed and reported."""

    cache: Cache | None = None
    workers: RayWorkers | None = None
    progress: Progress | None = None
    timings: dict[str, float] = field(default_factory=dict)
    _stage: str = ""

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage = name
        started = time.perf_counter()
        self._report(0, 1)
        token = CURRENT.set(self)
        try:
            yield
        finally:
            CURRENT.reset(token)
        self.timings[name] = round(self.timings.get(name, 0) + time.perf_counter() - started, 3)
        self._report(1, 1)

    @property
    def shared(self) -> bool:
        return self.workers is not None

    def map(
        self,
        stage: Callable[..., Result],
        shared: Sequence[Any],
        items: Sequence[Any],
        *,
        portable: bool,
        cached: bool = True,
    ) -> list[Result]:
        """`stage(*shared, item)` for each item. Only `portable` work leaves this process."""
        cache = self.cache if cached else None
        results = {}
        keys = []
        if cache:
            common = fingerprint(shared)
            keys = [cache.key(stage, common, fingerprint(item)) for item in items]
            stored = enumerate(cache.get(stage, key) for key in keys)
            results = {at: result for at, result in stored if result is not None}
        wanted = {at: item for at, item in enumerate(items) if at not in results}
        finished = self.stream(stage, shared, list(wanted.values()), portable=portable)
        for at, result in zip(wanted, finished, strict=True):
            results[at] = result
            if cache:
                cache.put(stage, keys[at], result)
        return [results[at] for at in range(len(items))]

    def stream(
        self,
        stage: Callable[..., Result],
        shared: Sequence[Any],
        items: Sequence[Any],
        *,
        portable: bool,
    ) -> Iterator[Result]:
        if self.workers and portable:
            finished = self.workers.in_order(stage, shared, items)
        else:
            finished = (
                self._watched(at, len(items), stage, *shared, item) for at, item in enumerate(items)
            )
        for done, result in enumerate(finished, 1):
            yield result
            self._report(done, len(items))

    def _watched(
        self, done: int, count: int, stage: Callable[..., Result], *arguments: Any
    ) -> Result:
        """Runs one of `count` items, whose own loop can report how far it is."""
        token = WATCHER.set(lambda share: self._report(done + share, count))
        try:
            return stage(*arguments)
        finally:
            WATCHER.reset(token)

    def _report(self, done: float, total: int) -> None:
        if self.progress:
            self.progress(self._stage, done, total)
