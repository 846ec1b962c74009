"""What a daemon on this node costs while nobody calls it."""

from __future__ import annotations

import contextlib
import os
import re
import time
from pathlib import Path

from driver.rig import Daemon
from driver.row import Row

GPU_FILE = re.compile(r"/dev/(nvidia|kfd|dri/|dxg)|/lib(cuda|nvidia|amdhip|hsa|ze_)[^/]*$")


class IdleWatch:
    """Counts from now, so the other rows' time is also this one's."""

    def __init__(self, daemon: Daemon) -> None:
        self.proc = Path(f"/proc/{daemon.pid}")
        self.clock = (~daemon.pid << 3) | 2  # What clock_getcpuclockid(3) gives.
        self.start = time.monotonic()
        self.used = self.cpu_seconds()

    def cpu_seconds(self) -> float:
        try:
            return time.clock_gettime(self.clock)
        except OSError:  # Some sandboxes have only the coarser count of ticks.
            fields = (self.proc / "stat").read_text().rsplit(")", 1)[1].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def gpu_files(self) -> set[str]:
        """A process can hold GPU memory only through one of these."""
        paths = [line.split()[-1] for line in (self.proc / "maps").read_text().splitlines()]
        for descriptor in (self.proc / "fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                paths.append(os.readlink(descriptor))
        return {path for path in paths if GPU_FILE.search(path)}

    def measure(self, least_seconds: float) -> list[Row]:
        time.sleep(max(0.0, self.start + least_seconds - time.monotonic()))
        share = 100 * (self.cpu_seconds() - self.used) / (time.monotonic() - self.start)
        resident = 1024 * int((self.proc / "status").read_text().split("VmRSS:")[1].split()[0])
        memory = Row("idle_memory", "idle daemon: resident", "", "under", 25 << 20, unit="bytes")
        cpu = Row("idle_cpu", "idle daemon: share of a core", "", "under", 0.1, unit="%")
        gpu = Row("idle_gpu", "idle daemon: GPU files held", "", "under", 0, unit="count")
        memory.capsd, cpu.capsd, gpu.capsd = resident, share, len(self.gpu_files())
        return [memory, cpu, gpu]
