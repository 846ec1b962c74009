"""The rows that any machine can measure, against daemons that replay recorded nodes."""

from __future__ import annotations

import json
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from driver.rig import BenchError, Daemon, Job, Rig, enlarged, recording
from driver.row import Row

REQUIREMENT = "matrix_bf16 and memory >= 16GiB"
SIZES = (8, 64, 640)

# Cost counts as linear if ten times the devices take at most this many times as long.
LINEAR = 15


class Replays:
    def __init__(self, rig: Rig, python: str) -> None:
        self.rig = rig
        self.python = python
        self.rpc = rig.path("bench/bench-rpc")
        hopper = recording("hopper-8gpu")
        self.eight = rig.daemon("8", "--replay", hopper)
        self.partitions = rig.daemon("partitions", "--replay", recording("mi300x-cpx"))
        self.sizes = [self.eight] + [
            rig.daemon(str(n), "--replay", enlarged(hopper, n, rig.scratch / f"{n}.json"))
            for n in SIZES[1:]
        ]
        self.bare = rig.scratch / "bare.sock"
        server = rig.start("bare", [self.rpc, "serve", REQUIREMENT, self.eight.socket, self.bare])
        for _ in rig.waiting_for("bare", server):
            if "ready" in rig.log("bare"):
                break

    def measure(self) -> Iterator[Row]:
        yield from self.whole_processes()
        yield from self.first_verdicts()
        in_process = self.in_process()
        yield from self.repeated_check(in_process["test/8"])
        yield from self.service()
        yield from self.growth(in_process)

    def capsctl(self, daemon: Daemon, *words: str, expect: str) -> Job:
        return Job([daemon.variable, self.rig.path("bin/capsctl"), *words], expect)

    def first(self, daemon: Daemon) -> Job:
        timer, library = self.rig.path("bench/bench-first"), self.rig.path("lib/libcapsd.so.1")
        return Job([daemon.variable, timer, "capsd", library, REQUIREMENT], "yes/daemon")

    def latencies(self, call: str, count: int, *sockets: Path) -> list[float]:
        count = self.rig.amount(count)
        output = self.rig.run(self.rpc, "latency", REQUIREMENT, call, count, *sockets)
        return [float(line) / 1e9 for line in output.split()]

    def whole_processes(self) -> Iterator[Row]:
        row = Row("python", "Python that checks, 8 GPUs", "Python, idle", "within", 1.75, 1.2)
        if self.rig.has_python:
            script = f"import capsd; print(capsd.check({REQUIREMENT!r}).verdict)"
            ours = Job([self.eight.variable, self.python, "-c", script], "yes")
            floor = Job([self.eight.variable, self.python, "-c", "pass"])
            self.rig.race(40, ours, floor)
            row.capsd, row.peer = ours.seconds(), floor.seconds()
        else:
            row.skipped = "the Python package was not built"
        yield row

        row = Row("capsctl", "capsctl check, 8 GPUs", "/bin/true", "within", 3.5, 2)
        ours = self.capsctl(self.eight, "check", REQUIREMENT, expect="yes")
        floor = Job([self.eight.variable, shutil.which("true") or "/bin/true"])
        self.rig.race(400, ours, floor)
        row.capsd, row.peer = ours.seconds(), floor.seconds()
        yield row

    def first_verdicts(self) -> Iterator[Row]:
        many, few = self.first(self.partitions), self.first(self.eight)
        self.rig.race(200, many, few)
        row = Row("partitions", "first verdict, 64 partitions", "with 8 GPUs", "within", 4, 2)
        row.capsd, row.peer = many.reported(1) / 1e9, few.reported(1) / 1e9
        yield row
        work = "memory that libcapsd adds, 8 GPUs"
        yield Row("library_memory", work, "", "under", 2 << 20, None, "bytes", few.reported(2))

    def in_process(self) -> dict[str, float]:
        """Google Benchmark's median seconds, by name."""
        output = self.rig.run(
            self.rig.path("bench/bench-library"),
            "--benchmark_format=json",
            f"--benchmark_min_time={0.001 if self.rig.quick else 0.08}",
            f"--benchmark_repetitions={self.rig.amount(5)}",
            "--benchmark_enable_random_interleaving=true",
            REQUIREMENT,
            *(f"{n}={daemon.directory}" for n, daemon in zip(SIZES, self.sizes)),
        )
        times: dict[str, list[float]] = {}
        for run in json.loads(output)["benchmarks"]:
            if run.get("error_occurred"):
                raise BenchError(f"{run['name']}: {run['error_message']}")
            if run["run_type"] == "iteration":
                times.setdefault(run["run_name"], []).append(run["real_time"] / 1e9)
        return {name: statistics.median(values) for name, values in times.items()}

    def repeated_check(self, seconds: float) -> Iterator[Row]:
        work = "compiled check again, 8 GPUs"
        (trip,) = self.latencies("Check", 3000, self.bare)
        yield Row("again", work, "a bare gRPC round trip", "faster", 100, 1000, "s", seconds, trip)
        silent = self.rig.path("bench/bench-silent")
        made, calls = self.rig.run(silent, REQUIREMENT, variables=[self.eight.variable]).split()
        if made != "0" or calls == "1":
            raise BenchError(f"a repeated check made {made} allocations; system calls: {calls}")
        yield Row("allocations", "  its allocations", "", "under", 0, None, "count", int(made))
        row = Row("system_calls", "  its system calls", "", "under", 0, None, "count")
        if calls == "unknown":
            row.skipped = "this kernel has no seccomp filters"
        else:
            row.capsd = int(calls)
        yield row

    def service(self) -> Iterator[Row]:
        beside = "a bare service"
        # The daemon remembers its answers, so a request that it has never seen is shown too.
        for call in ("Check", "GetSnapshot", "NewCheck"):
            must, aim = (None, None) if call == "NewCheck" else (1.5, 1.1)
            name = "gRPC " + call.replace("NewCheck", "Check, each new")
            key = call.lower()
            row = Row(f"{key}_latency", f"{name}: latency", beside, "within", must, aim)
            row.capsd, row.peer = self.latencies(call, 5000, self.eight.socket, self.bare)
            yield row

            sockets = [self.eight.socket, self.bare] * self.rig.amount(5)
            duration = self.rig.amount(400, 20)
            output = self.rig.run(self.rpc, "throughput", REQUIREMENT, call, duration, *sockets)
            rates = [max(float(line), 1) for line in output.split()]
            row = Row(f"{key}_rate", f"{name}: 64 clients", beside, "within", must, aim, "calls/s")
            row.capsd, row.peer = statistics.median(rates[::2]), statistics.median(rates[1::2])
            yield row

    def growth(self, in_process: dict[str, float]) -> Iterator[Row]:
        firsts = [self.first(daemon) for daemon in self.sizes]
        shows = [self.capsctl(daemon, "show", expect="source: capsd") for daemon in self.sizes]
        self.rig.race(30, *firsts, *shows)
        sockets = [daemon.socket for daemon in self.sizes]
        costs = {
            ("first", "first verdict"): [job.reported(1) / 1e9 for job in firsts],
            ("open", "open and check"): [in_process[f"open/{n}"] for n in SIZES],
            ("check", "check with reasons"): [in_process[f"check/{n}"] for n in SIZES],
            ("again", "compiled check again"): [in_process[f"test/{n}"] for n in SIZES],
            ("newcheck", "gRPC Check, each new"): self.latencies("NewCheck", 500, *sockets),
            ("getsnapshot", "gRPC GetSnapshot"): self.latencies("GetSnapshot", 500, *sockets),
            ("show", "capsctl show"): [job.seconds() for job in shows],
        }
        for (key, work), seconds in costs.items():
            for i in (1, 2):
                large, small = SIZES[i], SIZES[i - 1]
                row = Row(
                    f"growth_{key}_{large}", f"{work}, {large} GPUs", f"with {small}", "within"
                )
                row.must = LINEAR * large / small / 10
                row.capsd, row.peer = seconds[i], seconds[i - 1]
                yield row
