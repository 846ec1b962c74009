"""What a daemon says of a real GPU, beside what PyTorch and the libraries say."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from harness import program

TORCH_FACTS = """
import json, torch
cards = [torch.cuda.get_device_properties(i) for i in range(torch.cuda.device_count())]
print(json.dumps([{
    "name": card.name,
    "uuid": f"GPU-{card.uuid}",
    "arch": f"sm_{card.major}{card.minor}",
    "memory_bytes": str(card.total_memory),
    "compute_units": card.multi_processor_count,
    "shared_memory_bytes": str(card.shared_memory_per_block_optin),
    "l2_cache_bytes": str(card.L2_cache_size),
    "warp_size": card.warp_size,
} for card in cards]))
"""


def test_facts_equal_pytorchs(node):
    daemon = node.start_daemon()
    theirs = json.loads(node.run(sys.executable, "-c", TORCH_FACTS).stdout)
    ours = json.loads(node.capsctl("devices", "--json", "--address", daemon.address).stdout)
    print(theirs)
    assert [{key: device.get(key) for key in theirs[0]} for device in ours["devices"]] == theirs


def test_hoppers_features_are_yes_on_hopper_alone(node):
    daemon = node.start_daemon()
    arch = daemon.snapshot()["devices"][0]["arch"]
    expected = {
        "tma and wgmma and matrix_fp8_ocp": arch == "sm_90",
        "tcgen05": arch in ("sm_100", "sm_103", "sm_110"),
        "usable and not mfma": True,
    }
    for requirement, passes in expected.items():
        answer = node.capsctl("check", requirement, "--address", daemon.address)
        print(answer.stdout)
        assert answer.returncode == (0 if passes else 1)


def test_a_thousand_queries_start_the_driver_once(node):
    log = node.directory / "probes"
    wrapper = node.write(
        "probe", f'#!/bin/sh\necho "$1" >>{log}\nexec {program("capsd-probe")} "$@"\n'
    )
    wrapper.chmod(0o755)
    node.env["CAPSD_PROBE"] = str(wrapper)
    daemon = node.start_daemon()
    for _ in range(1000):
        assert node.capsctl("check", "usable", "--address", daemon.address).returncode == 0
    assert log.read_text().split().count("cuda") == 1
    process = Path(f"/proc/{daemon.pid}")
    assert not re.search("libcuda|libnvidia|/dev/nvidia", (process / "maps").read_text())
    assert not [fd for fd in (process / "fd").iterdir() if "nvidia" in str(fd.resolve())]


def test_an_unprivileged_daemon_sees_the_same(node):
    expected = json.loads(node.capsctl("show", "--json", "--probe").stdout)["devices"]
    prefix = []
    if os.geteuid() == 0:
        prefix = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs"]
        os.chown(node.runtime_dir, 65534, 65534)
    for name in ("capsd", "capsd-probe"):
        shutil.copy(program(name), node.directory)
    daemon = node.start_daemon(prefix=prefix, executable=node.directory / "capsd")
    assert Path(f"/proc/{daemon.pid}/status").read_text().split("Uid:")[1].split()[0] != "0"
    assert daemon.snapshot()["devices"] == expected
    assert node.capsctl("check", "usable", env={"CAPSD_FALLBACK": "off"}).returncode == 0


def test_verify_agrees_with_the_driver(node):
    node.start_daemon()
    for env in ({}, {"CUDA_VISIBLE_DEVICES": ""}, {"CUDA_VISIBLE_DEVICES": "0,0"}):
        verified = node.capsctl("verify", env=env)
        assert verified.returncode == 0, verified.stdout + verified.stderr


def test_library_versions_equal_the_libraries_own(node):
    script = Path(__file__).with_name("compare_libraries.py")
    compared = node.run(sys.executable, script, program("capsctl"))
    print(compared.stdout)
    assert compared.returncode == 0, compared.stderr
