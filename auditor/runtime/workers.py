"""Independent work on a Ray cluster.

These are plain tasks, not Ray Data: a node's number is its row, so blocks must keep their bounds
and their order, and a serial run must do the very same sums.
"""

import collections
import contextlib
import itertools
import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from auditor.errors import AuditError, InputError
from auditor.fingerprint import threads

RETRIES = 5
STARTS_A_CLUSTER = ("local", "")  # the addresses for which `ray.init` starts its own


def _work(stage: Callable[..., Any], shared: bytes, item: Any, threads: int) -> Any:
    import torch

    # The same thread count gives the same order of sums, and so the serial run's very digits.
    torch.set_num_threads(threads)
    return stage(*pickle.loads(shared), item)


class RayWorkers:
    def __init__(self, ray: Any, *, gpu: bool) -> None:
        self._ray = ray
        self._remote = ray.remote(max_retries=RETRIES, num_gpus=int(gpu))(_work)

    def in_order(
        self, stage: Callable[..., Any], shared: Sequence[Any], items: Sequence[Any]
    ) -> Iterator[Any]:
        """Each item's result. A lost worker's item is run again.

        Only two tasks for each core are out at once, so that unread results cannot pile up.
        """
        if not items:
            return
        # As bytes, since Ray would hand out read-only arrays, which torch does not support.
        ray = self._ray
        stored = ray.put(pickle.dumps(shared, protocol=4))
        cores = [node["Resources"].get("CPU", 0) for node in ray.nodes()]
        remote = self._remote.options(num_cpus=max(min(threads(), int(max(cores))), 1))
        tasks = (remote.remote(stage, stored, item, threads()) for item in items)
        waiting = collections.deque(itertools.islice(tasks, max(2 * int(sum(cores)), 1)))
        while waiting:
            try:
                result = ray.get(waiting.popleft())
            except ray.exceptions.RayError as error:
                if isinstance(cause := getattr(error, "cause", None), AuditError):
                    raise cause from None
                raise AuditError(f"A Ray worker failed: {str(error).splitlines()[-1]}") from None
            waiting.extend(itertools.islice(tasks, 1))
            yield result


@contextlib.contextmanager
def connect(address: str | None, device: str) -> Iterator[RayWorkers | None]:
    """Joins a running cluster. A caller's own connection is used, and left open.

    An audit never starts a cluster: one that starts asks cloud metadata addresses where it is,
    whatever its settings, and an audit makes no network request.
    """
    if address is None:
        yield None
        return
    if address.strip() in STARTS_A_CLUSTER:
        raise InputError(
            "--ray needs the address of a running cluster. An audit does not start one, because"
            " Ray then contacts cloud metadata addresses. On one machine, leave --ray out."
        )
    try:
        import ray
    except ImportError:
        raise InputError('--ray needs the extra: pip install ".[ray]" in the checkout.') from None
    if ray.is_initialized():
        yield RayWorkers(ray, gpu=device != "cpu")
        return
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError) as error:
        raise AuditError(f"Could not reach Ray at {address}: {error}") from None
    try:
        yield RayWorkers(ray, gpu=device != "cpu")
    finally:
        ray.shutdown()
