"""A worker that runs an engine leads a process group, so that the programs which the engine starts end with it."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

# What the engine and its programs get between SIGTERM and SIGKILL.
GRACE_SECONDS = 1
has_begun = threading.Event()


def run(start: Callable[[], Any]) -> None:
    os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    has_begun.set()
    start()
    # As in a process of its own, it lasts as long as its threads do.
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()


def stop() -> None:
    """For the thread that has seen the daemon go."""
    if has_begun.is_set():
        os.killpg(0, signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.killpg(0, signal.SIGKILL)


def outlast_programs() -> None:
    """For the main thread as it ends, since `stop` must still be there for a program that ignores SIGTERM."""
    if has_begun.is_set():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
