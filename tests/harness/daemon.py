"""One running capsd. The harness plays its service manager, and so learns when it is ready."""

from __future__ import annotations

import json
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Callable, TypeVar

from harness.waiting import PATIENCE, wait_until

T = TypeVar("T")
Snapshot = dict[str, Any]


def is_settled(snapshot: Snapshot) -> bool:
    parts = [*snapshot.get("backends", []), snapshot.get("library_scan", {})]
    return all(part.get("state") != "probing" for part in parts)


class Daemon:
    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], runtime_dir: Path, scratch: Path
    ) -> None:
        """Starts `command`. Its log and notify socket go into the new directory `scratch`."""
        self.runtime_dir = runtime_dir
        self.snapshot_path = runtime_dir / "snapshot.json"
        self.address = f"unix:{runtime_dir}/capsd.sock"
        self.admin_address = f"unix:{runtime_dir}/admin.sock"

        scratch.mkdir()
        scratch.chmod(0o755)
        self._notifications: list[str] = []
        self._notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._notify.bind(str(scratch / "notify"))
        self._notify.setblocking(False)
        (scratch / "notify").chmod(0o666)
        self._log_path = scratch / "log"
        with self._log_path.open("wb") as log:
            self.process = subprocess.Popen(
                command,
                env={"NOTIFY_SOCKET": str(scratch / "notify"), **env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.pid = self.process.pid
        self._ending_seen = False

    def log(self) -> str:
        return self._log_path.read_text(errors="replace")

    def notifications(self) -> list[str]:
        """Each line that it has sent to its service manager, such as "READY=1"."""
        try:
            while True:
                self._notifications += self._notify.recv(65536).decode().splitlines()
        except BlockingIOError:
            return self._notifications

    def snapshot(self) -> Snapshot:
        """What snapshot.json holds now."""
        snapshot: Snapshot = json.loads(self.snapshot_path.read_text())
        return snapshot

    def wait_until(self, condition: Callable[[], T | None], what: str) -> T:
        """As the plain wait_until, but it fails at once if the daemon ends."""

        def while_running() -> T | None:
            self.notifications()  # The socket's queue is short.
            value = condition()
            if not value and self.process.poll() is not None:
                self._ending_seen = True
                raise AssertionError(f"capsd ended with {self.process.returncode} before {what}")
            return value

        return wait_until(while_running, what)

    def wait_serving(self) -> None:
        """Until it answers, though its probes may still be running."""
        self.wait_until(
            lambda: any(line.startswith("STATUS=") for line in self.notifications()), "its start"
        )

    def wait_ready(self) -> None:
        """Until its first probes have ended and their findings are published."""
        self.wait_until(lambda: "READY=1" in self.notifications(), "READY=1")

    def wait_for_snapshot(self, accept: Callable[[Snapshot], object], what: str) -> Snapshot:
        """The first published snapshot that `accept` takes."""

        def accepted() -> Snapshot | None:
            try:
                snapshot = self.snapshot()
            except FileNotFoundError:
                return None
            return snapshot if accept(snapshot) else None

        return self.wait_until(accepted, what)

    def reload(self) -> Snapshot:
        """Sends SIGHUP, and waits until the files have been read and the probes have ended."""
        seen = len(self.notifications())
        self.process.send_signal(signal.SIGHUP)
        self.wait_until(lambda: "READY=1" in self.notifications()[seen:], "the end of a reload")
        return self.snapshot()

    def wait_for_exit(self) -> int:
        """Its exit status, for a test that expects it to end."""
        self._ending_seen = True
        return self.process.wait(PATIENCE)

    def kill(self) -> None:
        self.process.kill()
        self.wait_for_exit()

    def stop(self) -> None:
        """Sends SIGTERM. A crash, a hang or a sanitizer's report, now or earlier, is a failure."""
        if self._ending_seen and self.process.poll() is not None:
            return
        self.process.terminate()
        try:
            status = self.wait_for_exit()
        finally:
            self.kill()
        assert status == 0, f"capsd ended with {status}"

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._notify.close()
