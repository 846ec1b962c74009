"""verify, watch and refresh, against stand-in drivers and a running daemon."""

import json
import subprocess

import pytest
from harness import PATIENCE, program, recording
from integration.cli.outputs import parsed, refused, succeeded


@pytest.mark.parametrize(
    ("machine", "fakes", "variables", "archs"),
    [
        ("mixed", ["cuda", "nvml"], {}, ["sm_90", "sm_80", "sm_75"]),
        ("mixed", ["cuda", "nvml"], {"CUDA_VISIBLE_DEVICES": "2,0"}, ["sm_75", "sm_90"]),
        ("mixed", ["cuda"], {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, ["sm_75", "sm_80", "sm_90"]),
        ("mixed", ["cuda", "nvml"], {"CUDA_VISIBLE_DEVICES": ""}, []),
        ("gfx1100", ["hip"], {}, ["gfx1100"]),
        ("mi300x-cpx", ["hip"], {}, ["gfx942"] * 64),
        ("pvc", ["intel"], {}, ["pvc"] * 4),
        ("pvc", ["intel"], {"ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE"}, ["pvc"] * 2),
        ("no-gpu", ["cuda", "nvml"], {}, []),
    ],
)
def test_verify_agrees_with_the_runtime(node, machine, fakes, variables, archs):
    node.describe(machine, fakes)
    node.start_daemon()
    result = parsed(node.capsctl("verify", "--json", env=variables))
    assert [pair["seen"]["arch"] for pair in result["devices"]] == archs
    assert succeeded(node.capsctl("verify", env=variables)).startswith("yes: ")


@pytest.mark.parametrize(
    ("assumed", "difference"),
    [
        ("sm_90,sm_86,sm_75", "architecture sm_80, not sm_86"),
        ("sm_90,sm_80", "capsd does not list it"),
        ("sm_90,sm_80,sm_75,sm_75", "the runtime does not list it"),
    ],
)
def test_verify_finds_a_difference(node, assumed, difference):
    node.describe("mixed", ["cuda", "nvml"])
    assert difference in succeeded(node.capsctl("verify", "--assume", assumed), 1)


def test_verify_tells_alike_cards_apart(node):
    node.describe("hopper-8gpu", ["cuda", "nvml"])
    snapshot = parsed(node.capsctl("show", "--json", "--probe", "--root", node.root))
    snapshot["devices"][0]["runtime_index"], snapshot["devices"][1]["runtime_index"] = 1, 0
    done = node.capsctl(
        "verify", "--json", "--snapshot", node.write("s.json", json.dumps(snapshot))
    )
    assert [pair["ordinal"] for pair in parsed(done, 1)["devices"] if pair["difference"]] == [0, 1]


@pytest.mark.parametrize("fault", [{"crash": True}, {"hang": True}, {"code": 802}])
def test_a_runtime_that_fails_confirms_nothing(node, fault):
    node.describe({"extends": "hopper-1gpu", "nvidia": {"faults": {"cuInit": fault}}}, ["cuda"])
    done = node.capsctl("verify", "--assume", "sm_90", "--timeout", "1")
    assert succeeded(done, 3).startswith("unknown: ")


def test_refresh_probes_once_more_and_only_on_the_admin_socket(node):
    node.describe("hopper-1gpu", ["cuda", "nvml"])
    daemon = node.start_daemon()
    assert "1 x NVIDIA" in succeeded(node.capsctl("refresh"))
    assert node.inits("cuInit") == 2
    assert "admin.sock" in refused(node.capsctl("refresh", "--address", daemon.address))
    assert node.inits("cuInit") == 2
    assert parsed(node.capsctl("refresh", "--json"))["devices"][0]["arch"] == "sm_90"


def watching(node, *flags):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [program("capsctl"), "watch", "--duration", str(PATIENCE), *flags]
    return subprocess.Popen(command, env=node.env, text=True, **pipes)


def test_watch_prints_each_change_as_it_comes_and_fails_when_the_daemon_goes(node):
    node.describe("hopper-1gpu", ["cuda", "nvml"])
    daemon = node.start_daemon()
    with watching(node) as watch:
        assert watch.stdout.readline().startswith("source: capsd at unix:")
        assert "1 x NVIDIA" in watch.stdout.readline()
        node.describe("hopper-8gpu")
        assert any("8 x NVIDIA" in line for line in watch.stdout)
        daemon.stop()
        assert "went away" in watch.communicate()[1]
    assert watch.returncode == 2


def test_watch_stops_at_a_count_a_time_or_when_its_reader_leaves(node):
    daemon = node.start_daemon("--replay", recording("pvc"))
    for limit in (["--count", "1"], ["--duration", "0.1"]):
        (line,) = succeeded(node.capsctl("watch", "--json", *limit)).splitlines()
        assert json.loads(line)["devices"][0]["arch"] == "pvc"
    with watching(node, "--json", "--count", "1000") as watch:
        watch.stdout.readline()
        watch.stdout.close()
        node.write("etc/gates.d/new.gates", "new = xmx\n")
        daemon.reload()
        assert (watch.wait(PATIENCE / 2), watch.stderr.read()) == (0, "")


@pytest.mark.parametrize("command", ["watch", "refresh"])
def test_with_no_daemon_they_say_where_they_looked(node, command):
    assert str(node.runtime_dir) in refused(node.capsctl(command))
