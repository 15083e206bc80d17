"""A team's program, kept running and asked one request at a time."""

import collections
import contextlib
import json
import logging
import os
import queue
import signal
import subprocess
import threading
import weakref
from pathlib import Path
from typing import IO, Any

import psutil

from auditor.errors import InputError

LOG = logging.getLogger("auditor.command")
LOG_LINES = 12
LONGEST_LINE = 2_000
PARTING_SECONDS = 2


class CommandFailed(InputError):
    """The program died, hung or gave an answer that cannot be used."""


class Process:
    """Started with no shell, in a process group of its own, so that its children end with it."""

    def __init__(self, arguments: list[str], folder: Path, timeout: float) -> None:
        self._timeout = timeout
        self._log: collections.deque[str] = collections.deque(maxlen=LOG_LINES)
        self._answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        try:
            self._child = subprocess.Popen(
                arguments,
                cwd=folder,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            advice = ""
            if len(arguments) == 1 and " " in arguments[0]:
                advice = " No shell is used, so list each argument, as in [python, serve.py]."
            raise CommandFailed(
                f"model.command: {arguments[0]!r} cannot be started: {error.strerror}.{advice}"
            ) from None
        self._stop = weakref.finalize(self, _stop, self._child)
        unheard: queue.SimpleQueue[bool] = queue.SimpleQueue()
        streams = ((self._child.stdout, self._answers), (self._child.stderr, unheard))
        self._readers = [
            threading.Thread(target=_read, args=(*each, self._log), daemon=True) for each in streams
        ]
        for reader in self._readers:
            reader.start()

    @property
    def running(self) -> bool:
        return self._stop.alive

    def ask(self, request: dict[str, Any]) -> None:
        """Sends one request, and waits for the line `done`."""
        assert self._child.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # it has ended, which is reported below
            self._child.stdin.write(json.dumps(request) + "\n")
            self._child.stdin.flush()
        waited = 0.0
        while waited < self._timeout:
            ended = self._child.poll() is not None  # its children may still hold its output open
            pause = min(self._timeout - waited, 0.5)
            waited += pause
            with contextlib.suppress(queue.Empty):
                if self._answers.get(timeout=pause):
                    return
                ended = True
            if ended:
                self.close()
                raise self.failure(f"ended with code {self._child.returncode} before it answered.")
        raise self.failure(
            f"did not print `done` within {self._timeout:g} seconds. It must flush its output;"
            " if it needs longer, raise model.timeout."
        )

    def failure(self, problem: str) -> CommandFailed:
        """Stops the program, and returns an error that ends with its last lines."""
        self.close()
        lines = "".join(f"\n  {line}" for line in list(self._log))
        ending = f" Its log ends:{lines}" if lines else " Its log is empty."
        return CommandFailed(f"model.command {problem}{ending}")

    def close(self) -> None:
        self._stop()
        for reader in self._readers:
            reader.join(PARTING_SECONDS)


def _read(
    stream: IO[str], answers: "queue.SimpleQueue[bool]", log: "collections.deque[str]"
) -> None:
    """Puts True for each `done`, and False at the end."""
    with stream:
        while line := stream.readline(LONGEST_LINE):
            if line.strip() == "done":
                answers.put(True)
            elif line.strip():
                log.append("".join(c if c.isprintable() else " " for c in line.rstrip()[:300]))
                LOG.info("%s", log[-1])
    answers.put(False)


def _stop(child: "subprocess.Popen[str]") -> None:
    """The end of its input asks it to leave. Whatever is left after that is killed."""
    family = []
    with contextlib.suppress(psutil.Error):
        family = psutil.Process(child.pid).children(recursive=True) if child.poll() is None else []
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        assert child.stdin is not None
        child.stdin.close()
        child.wait(PARTING_SECONDS)
    if hasattr(os, "killpg"):
        with contextlib.suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
    child.kill()
    child.wait()
