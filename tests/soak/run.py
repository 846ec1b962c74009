"""Soaks a real daemon on its Unix socket while its probes are refreshed and killed.

It fails on a wrong answer, a failed call, or growth in the daemon's memory or descriptors.
"""

import argparse
import contextlib
import multiprocessing
import os
import resource
import signal
import statistics
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import PATIENCE, SANITIZED, Node, wait_until  # noqa: E402
from integration.rpc import usage  # noqa: E402
from integration.rpc.reflected import Client, connect  # noqa: E402
from soak.load import Tally, run_clients  # noqa: E402


def kill_cuda_probe(daemon):
    for pid in usage.children(daemon.pid):
        with contextlib.suppress(OSError):
            if b"\0cuda\0" in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGKILL)
                return True
    return False


def refresh(admin, daemon, kill):
    """Tells whether it killed the probe."""
    call = admin.Refresh.future()
    killed = False
    while kill and not killed and not call.done():
        killed = kill_cuda_probe(daemon)
        time.sleep(0.01)
    call.result()
    return killed


def follow(watch, tally):
    with contextlib.suppress(Exception):  # It ends by being cancelled.
        for snapshot in watch:
            tally.add_snapshot(snapshot)


def soak(daemon, admin, options):
    """Runs the clients. Gives their tally, the kills, and (queries, MiB) after each refresh."""
    spawn = multiprocessing.get_context("spawn")
    results = spawn.Queue()
    counters = [spawn.Value("q", 0, lock=False) for _ in range(options.processes)]
    each = -(-options.queries // options.clients)
    workers = [
        spawn.Process(
            target=run_clients,
            args=(daemon.address, range(i, options.clients, len(counters)), each, count, results),
            daemon=True,
        )
        for i, count in enumerate(counters)
    ]
    for worker in workers:
        worker.start()
    deadline = time.monotonic() + 60 * options.minutes
    samples, kills = [], 0
    while results.qsize() < len(workers) or len(samples) < 4:
        if time.monotonic() > deadline or any(worker.exitcode for worker in workers):
            sys.exit("the clients did not finish")
        kills += refresh(admin, daemon, kill=len(samples) % 3 == 1)
        daemon.notifications()
        samples.append((sum(count.value for count in counters), usage.resident_mib(daemon.pid)))
        time.sleep(0.1)
    tally = Tally()
    for _ in workers:
        tally.merge(results.get(timeout=PATIENCE))
    return tally, kills, samples


def memory_near(samples, share):
    """The median over the fifth of the samples that are nearest to that share of the queries."""
    nearest = sorted(samples, key=lambda sample: abs(sample[0] - share * samples[-1][0]))
    return statistics.median(mib for _, mib in nearest[: 1 + len(samples) // 5])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=1000)
    parser.add_argument("--queries", type=int, default=1_000_000)
    parser.add_argument("--processes", type=int, default=4, help="that the clients run in")
    parser.add_argument("--minutes", type=float, default=30, help="after which it gives up")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    with Node() as node:
        slow = {"faults": {"cuInit": {"sleep_ms": 150}}}  # Long enough to be killed.
        node.describe({"extends": "hopper-8gpu", "nvidia": slow}, fakes=["cuda", "nvml"])
        daemon = node.start_daemon("--probe-timeout", PATIENCE)
        with Client(connect(daemon.admin_address)) as admin:
            watched = Tally()
            watch = admin.Watch(timeout=None)
            watcher = threading.Thread(target=follow, args=(watch, watched), daemon=True)
            watcher.start()
            admin.Refresh()
            before = usage.descriptors(daemon.pid)
            started = time.monotonic()
            tally, kills, samples = soak(daemon, admin, options)
            seconds = time.monotonic() - started
            admin.Refresh()
            with contextlib.suppress(AssertionError):
                wait_until(lambda: usage.descriptors(daemon.pid) <= before, "connections to close")
            after = usage.descriptors(daemon.pid)
            watch.cancel()
            watcher.join()
        daemon.stop()
        node.daemons.clear()  # Its log has lines for every refresh.

    tally.merge(watched)
    wrong = tally.wrong_answers()
    early, late = memory_near(samples, 0.4), memory_near(samples, 0.9)
    print(f"{tally.queries:,} queries from {options.clients:,} clients in {seconds:.0f} s")
    print(f"{len(samples)} refreshes, {kills} probes killed, {len(tally.probe_ok)} snapshots")
    print(f"{len(wrong)} wrong answers; {sum(tally.unknowns.values()):,} were unknown")
    print(f"resident memory: {early:.1f} MiB at 40% of the queries, {late:.1f} MiB at 90%")
    print(f"descriptors: {before} before, {after} after")
    problems = wrong[:10]
    if kills == 0:
        problems.append("no probe was killed")
    if not SANITIZED and late > 1.05 * early + 3:
        problems.append("memory grew")
    if after > before:
        problems.append("descriptors grew")
    sys.exit("\n".join(problems) or 0)


if __name__ == "__main__":
    main()
