"""Waiting for what another process will do, with no guess at how long it takes."""

from __future__ import annotations

import time
from typing import Callable, TypeVar

T = TypeVar("T")

# Seconds. Only a failing test waits this long, so it can allow for a very busy machine.
PATIENCE = 90.0


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = PATIENCE) -> T:
    """The first true value that `condition` returns. `what` completes "waiting for"."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up after {timeout:g} s of waiting for {what}")
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
