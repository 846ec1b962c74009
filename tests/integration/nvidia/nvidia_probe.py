"""Runs `capsd-probe cuda` on a described machine."""

import functools
import json
import os
import sys
from typing import NamedTuple

from harness import cannot_run, program, run, tool

BOTH = ("cuda", "nvml")
MIB = 1 << 20
HOPPER_ADDRESSES = [f"0000:{bus}:00.0" for bus in ("18", "2a", "3a", "5d", "9a", "ab", "ba", "db")]


class Found(NamedTuple):
    backend: dict
    devices: list

    def column(self, key):
        return [device.get(key) for device in self.devices]


@functools.cache
def installed(library):
    return (
        run(sys.executable, "-c", f"import ctypes; ctypes.CDLL('lib{library}.so.1')").returncode
        == 0
    )


def machine(base, **nvidia):
    return {"extends": base, "nvidia": nvidia}


def one_gpu(base, index, **keys):
    return machine(base, **{"except": {str(index): keys}})


def describe(node, description, fakes=BOTH):
    for fake, library in zip(BOTH, ("cuda", "nvidia-ml")):
        if fake not in fakes and installed(library):
            cannot_run(f"it needs a machine without lib{library}")
    node.describe(description, fakes)


def run_probe(node, *arguments, command="cuda", prefix=(), env=None):
    """The cuda back end's part of the last report."""
    finished = node.run(
        *prefix, program("capsd-probe"), command, "--root", node.root, *arguments, env=env
    )
    assert finished.returncode == 0, finished.stderr
    report = json.loads(finished.stdout.splitlines()[-1])
    return Found(report["backends"][0], report.get("devices", []))


def probe(node, description, fakes=BOTH, *arguments, **options):
    describe(node, description, fakes)
    return run_probe(node, *arguments, **options)


def bound_by_file_modes():
    """A prefix for a command, under which even root may not open a file of mode 0."""
    dropped = "-dac_override,-dac_read_search"
    if os.geteuid() != 0:
        return []
    return [tool("setpriv"), f"--bounding-set={dropped}", f"--inh-caps={dropped}"]
