"""Independent work on a Ray cluster."""

import contextlib
import logging
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from auditor.errors import AuditError, InputError
from auditor.fingerprint import threads

RETRIES = 5


def _work(stage: Callable[..., Any], shared: bytes, item: Any, threads: int) -> Any:
    import torch

    # The same thread count gives the same order of sums, and so the serial run's very digits.
    torch.set_num_threads(threads)
    return stage(*pickle.loads(shared), item)


class RayWorkers:
    def __init__(self, ray: Any, *, gpu: bool) -> None:
        self._ray = ray
        self._remote = ray.remote(max_retries=RETRIES, num_gpus=int(gpu))(_work)

    def finished(
        self, stage: Callable[..., Any], shared: Sequence[Any], items: dict[int, Any]
    ) -> Iterator[tuple[int, Any]]:
        """Each item's result as it arrives. A lost worker's item is run again."""
        if not items:
            return
        # As bytes, since Ray would hand out read-only arrays, which torch does not support.
        ray = self._ray
        stored = ray.put(pickle.dumps(shared, protocol=4))
        largest = max(node["Resources"].get("CPU", 0) for node in ray.nodes())
        remote = self._remote.options(num_cpus=max(min(threads(), int(largest)), 1))
        waiting = {remote.remote(stage, stored, item, threads()): at for at, item in items.items()}
        while waiting:
            (ready,), _ = ray.wait(list(waiting))
            try:
                result = ray.get(ready)
            except ray.exceptions.RayError as error:
                if isinstance(cause := getattr(error, "cause", None), AuditError):
                    raise cause from None
                raise AuditError(f"A Ray worker failed: {str(error).splitlines()[-1]}") from None
            yield waiting.pop(ready), result


@contextlib.contextmanager
def connect(address: str | None, device: str) -> Iterator[RayWorkers | None]:
    """`local` starts a cluster on loopback. A caller's own connection is used, and left open."""
    if address is None:
        yield None
        return
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    options: dict[str, Any] = {}
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this means loopback
        options = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
    try:
        import ray
    except ImportError:
        raise InputError('--ray needs the extra: pip install ".[ray]" in the checkout.') from None
    if ray.is_initialized():
        yield RayWorkers(ray, gpu=device != "cpu")
        return
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except (OSError, RuntimeError, ValueError) as error:
        raise AuditError(f"Could not reach Ray at {address}: {error}") from None
    try:
        yield RayWorkers(ray, gpu=device != "cpu")
    finally:
        ray.shutdown()
