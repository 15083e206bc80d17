"""A Ray cluster for tests and benchmarks, which starts only where no request can leave.

A starting cluster asks cloud metadata addresses where it is. `python -m benchmarks.loopback ARGS`
runs `python ARGS` in a new Linux network namespace, whose only interface is loopback.
"""

import contextlib
import fcntl
import logging
import os
import shutil
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator

UNSHARE = ("unshare", "--map-root-user", "--net")
SET_INTERFACE_FLAGS = 0x8914  # SIOCSIFFLAGS, in linux/sockios.h
UP = 0x1


def is_isolated() -> bool:
    """Returns whether loopback is this process's only network interface."""
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def can_isolate() -> bool:
    """Returns whether this system lets a user make a network namespace."""
    if shutil.which("unshare") is None:
        return False
    return subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode == 0


@contextlib.contextmanager
def ray_cluster() -> Iterator[str]:
    """Starts a cluster on loopback, connects this process to it, and yields its address."""
    if not is_isolated():
        raise SystemExit("This starts Ray, so run it through `python -m benchmarks.loopback`.")
    with socket.socket() as any_socket:  # in a new namespace, loopback is down
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sh22x", b"lo", UP))
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this means loopback
    import ray

    cluster = ray.init(
        "local",
        include_dashboard=False,
        logging_level=logging.ERROR,
        log_to_driver=False,
        _node_ip_address="127.0.0.1",
    )
    try:
        yield cluster.address_info["gcs_address"]
    finally:
        ray.shutdown()


if __name__ == "__main__":
    os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, *sys.argv[1:]])
