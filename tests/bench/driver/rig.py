"""The programs under measurement, the daemons that they ask, and the timing of processes."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parents[1]
PATIENCE = 120.0


class BenchError(Exception):
    """A wrong answer, or a program that would not run. No figure counts after one."""


@dataclass
class Job:
    """A command to time. Each copy must succeed and print a line that starts with `expect`."""

    words: Sequence[str | Path]
    expect: str = ""
    copies: int = 1
    turns: list[dict[str, Any]] = field(default_factory=list)

    def seconds(self) -> float:
        """The median, from before the first copy starts until the last has ended."""
        return float(statistics.median(turn["ns"] for turn in self.turns)) / 1e9

    def reported(self, position: int) -> float:
        """The median of a number that the process printed itself."""
        return statistics.median(float(turn["output"].split()[position]) for turn in self.turns)


@dataclass
class Daemon:
    directory: Path
    pid: int

    @property
    def socket(self) -> Path:
        return self.directory / "capsd.sock"

    @property
    def variable(self) -> str:
        return f"CAPSD_RUNTIME_DIR={self.directory}"

    def snapshot(self) -> dict[str, Any]:
        """What it has published; empty until its probes have ended."""
        path = self.directory / "snapshot.json"
        snapshot: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
        parts = [*snapshot.get("backends", []), snapshot.get("library_scan", {})]
        return {} if any(part.get("state") == "probing" for part in parts) else snapshot


def _clean_environment() -> dict[str, str]:
    """Masks and settings would make capsd and its peers answer different questions."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "CAPSD_FAKE_MACHINE"
        or not (
            name.startswith(("CAPSD_", "PYTHONDONTWRITE", "NOTIFY_SOCKET"))
            or name.endswith("_VISIBLE_DEVICES")
        )
    }


class Rig:
    def __init__(self, tree: Path, scratch: Path, root: Path | None, quick: bool) -> None:
        self.tree = tree
        self.scratch = scratch
        self.quick = quick
        self.real_node = ["--root", str(root)] if root else []
        self.processes: list[subprocess.Popen[bytes]] = []
        self.environment = {
            **_clean_environment(),
            "CAPSD_CONFIG_DIR": str(scratch / "etc"),
            "CAPSD_RUNTIME_DIR": str(scratch / "nobody"),
            "CAPSD_CACHE_DIR": str(scratch / "cache"),
            "CAPSD_FALLBACK": "off",
            "PYTHONPATH": str(scratch / "python"),
        }
        # The doctor and Python both look into the working directory.
        self.empty = scratch / "empty"
        self.empty.mkdir()
        # A copy, so that Python can keep its bytecode even if the tree is read-only.
        self.has_python = (tree / "python/capsd").is_dir()
        if self.has_python:
            shutil.copytree(tree / "python/capsd", scratch / "python/capsd")

    def path(self, relative: str) -> Path:
        if not (self.tree / relative).exists():
            raise BenchError(f"no {self.tree / relative}; build it, or name the tree with --tree")
        return self.tree / relative

    def amount(self, full: int, quick: int = 1) -> int:
        return quick if self.quick else full

    def run(self, *words: str | Path | int, variables: Sequence[str] = ()) -> str:
        command = [str(word) for word in words]
        environment = {**self.environment, **dict(item.split("=", 1) for item in variables)}
        done = subprocess.run(
            command,
            cwd=self.empty,
            env=environment,
            capture_output=True,
            text=True,
            timeout=5 * PATIENCE,
        )
        if done.returncode != 0:
            raise BenchError(f"{Path(command[0]).name} failed: {done.stderr.strip()}")
        return done.stdout

    def race(self, rounds: int, *jobs: Job, warm_up: bool = True) -> None:
        """Times the jobs in turn. A first round, which warms the caches, is not counted."""
        words: list[str | Path | int] = []
        for job in jobs:
            words += [job.copies, *job.words, ";"]
        output = self.run(self.path("bench/bench-spawn"), self.amount(rounds) + warm_up, *words)
        for number, line in enumerate(output.splitlines()):
            turn = json.loads(line)
            job = jobs[turn["job"]]
            right = sum(text.startswith(job.expect) for text in turn["output"].splitlines())
            if turn["failures"] or (job.expect and right != job.copies):
                command = " ".join(map(str, job.words))
                raise BenchError(f"wrong answer from {command}: {turn['output'][:500]!r}")
            if number >= len(jobs) or not warm_up:
                job.turns.append(turn)

    def start(self, name: str, words: Sequence[str | Path]) -> subprocess.Popen[bytes]:
        """Starts a server, which runs until the rig is taken down."""
        with (self.scratch / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                words, env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.processes.append(process)
        return process

    def log(self, name: str) -> str:
        return (self.scratch / f"{name}.log").read_text(errors="replace")

    def waiting_for(self, name: str, process: subprocess.Popen[bytes]) -> Iterator[None]:
        """Yields now and then, and fails if the server ends or takes too long."""
        deadline = time.monotonic() + PATIENCE
        while process.poll() is None and time.monotonic() < deadline:
            yield
            time.sleep(0.02)
        raise BenchError(f"the server {name} did not start: {self.log(name)}")

    def daemon(self, name: str, *options: str | Path) -> Daemon:
        directory = self.scratch / name
        process = self.start(name, [self.path("bin/capsd"), "--runtime-dir", directory, *options])
        daemon = Daemon(directory, process.pid)
        for _ in self.waiting_for(name, process):
            if daemon.snapshot() and daemon.socket.exists():
                break
        return daemon

    def stop(self) -> None:
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                print(f"killing {process.pid}, which ignored SIGTERM", file=sys.stderr)
                process.kill()


@contextlib.contextmanager
def set_up(tree: Path, root: Path | None, quick: bool) -> Iterator[Rig]:
    # In /tmp, since a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="capsd-bench-", dir="/tmp") as scratch:
        rig = Rig(tree, Path(scratch), root, quick)
        try:
            yield rig
        finally:
            rig.stop()


def recording(name: str) -> Path:
    installed = HERE / "recordings" / f"{name}.json"
    return installed if installed.exists() else HERE.parent / "machines/recordings" / f"{name}.json"


def enlarged(original: Path, count: int, path: Path) -> Path:
    """Writes a recording with `count` devices, as a node of many such 8-GPU boards would be."""
    snapshot = json.loads(original.read_text())
    devices = snapshot["devices"]
    snapshot["devices"] = [
        {
            **devices[i % len(devices)],
            "uuid": f"GPU-{i:08x}-0000-4000-8000-000000000000",
            "pci_address": f"{i // len(devices):04x}{devices[i % len(devices)]['pci_address'][4:]}",
            "device_nodes": [f"/dev/nvidia{i}"],
            "runtime_index": i,
        }
        for i in range(count)
    ]
    path.write_text(json.dumps(snapshot))
    return path
