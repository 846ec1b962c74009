"""libcapsd as it is installed: its ABI, and programs built against it outside the tree."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest
from harness import BUILD_DIR, SOURCE_DIR, clean_environment, run, tool

LIBRARY = BUILD_DIR / "lib/libcapsd.so.1"
HEADER = SOURCE_DIR / "client/include/capsd/capsd.h"


def succeed(*command, **options):
    finished = run(*command, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def test_the_exports_are_the_kept_list_and_the_headers():
    """A line of symbols.txt is a promise: add to it, and never change or remove one."""
    table = succeed(tool("nm"), "--dynamic", "--defined-only", LIBRARY).splitlines()
    exported = {line.split()[2] for line in table if line.split()[1] != "A"}
    assert exported == set(Path(__file__).with_name("symbols.txt").read_text().split())
    declared = re.findall(r"^CAPSD_API [^(]*?(\w+)\(", HEADER.read_text(), re.M)
    assert {name.partition("@")[0] for name in exported} == set(declared)


def test_it_needs_only_libc():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", succeed(tool("readelf"), "--dynamic", LIBRARY))
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_it_has_no_means_to_start_a_thread_fork_or_load_a_driver():
    table = succeed(tool("nm"), "--dynamic", "--undefined-only", LIBRARY)
    imported = set(re.findall(r" U (\w+)", table))
    assert "posix_spawn" in imported
    assert not imported & {"pthread_create", "fork", "dlopen", "sigaction", "signal", "syslog"}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree that has since been moved."""
    directory = tmp_path_factory.mktemp("install")
    first = directory / "first"
    succeed(tool("cmake"), "--install", BUILD_DIR / "client/capi", "--prefix", first)
    succeed(tool("cmake"), "--install", BUILD_DIR / "server/probe/main", "--prefix", first)
    return first.rename(directory / "moved")


def build_with_cmake(example, prefix, directory):
    source = shutil.copytree(SOURCE_DIR / "examples" / example, directory / "source")
    warnings = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror"
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON"]
    options += [f"-DCMAKE_C_FLAGS={warnings}", f"-DCMAKE_CXX_FLAGS={warnings}"]
    succeed(tool("cmake"), "-G", "Ninja", "-S", source, "-B", directory, *options)
    succeed(tool("cmake"), "--build", directory)


@pytest.fixture(scope="module")
def pick_kernel(prefix, tmp_path_factory):
    directory = tmp_path_factory.mktemp("c")
    build_with_cmake("c", prefix, directory)
    return directory / "pick_kernel"


@pytest.mark.parametrize(
    ("arch", "kernel"),
    [("sm_90", "hopper"), ("sm_120", "tensor_core"), ("gfx942", "cdna"), ("gfx1100", "portable")],
)
def test_the_c_example(node, pick_kernel, arch, kernel):
    lines = succeed(pick_kernel, env={**node.env, "CAPSD_ASSUME": arch}).splitlines()
    assert lines[:2] == [f"device 0: {arch}", f"kernel: {kernel}"]


def test_the_cpp_example(node, prefix, tmp_path):
    build_with_cmake("cpp", prefix, tmp_path)
    output = succeed(tmp_path / "dispatch", env={**node.env, "CAPSD_ASSUME": "sm_90,sm_80,sm_75"})
    assert output == "device 0 (sm_90): fp8\ndevice 1 (sm_80): bf16\ndevice 2 (sm_75): fp16\n"
    refused = node.run(tmp_path / "dispatch", env={"CAPSD_ASSUME": "sm_61"})
    assert refused.returncode == 1 and "matrix_fp16" in refused.stderr


def test_pkg_config_and_c99(node, prefix, tmp_path):
    [pc] = prefix.rglob("capsd.pc")
    env = {**clean_environment(), "PKG_CONFIG_PATH": str(pc.parent)}
    flags = succeed(tool("pkg-config"), "--cflags", "--libs", "capsd", env=env).split()
    source = SOURCE_DIR / "examples/c/pick_kernel.c"
    succeed(tool("cc"), "-std=c99", "-pedantic-errors", source, *flags, "-o", tmp_path / "a.out")
    env = {**node.env, "CAPSD_ASSUME": "sm_90", "LD_LIBRARY_PATH": str(pc.parents[1])}
    assert "kernel: hopper" in succeed(tmp_path / "a.out", env=env)


def test_a_missing_component_is_named(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(user C)\n"
        "find_package(capsd REQUIRED COMPONENTS grpc_client)\n"
    )
    finished = run(tool("cmake"), f"-DCMAKE_PREFIX_PATH={prefix}", ".", cwd=tmp_path)
    assert finished.returncode != 0 and "no component grpc_client" in finished.stderr


def test_with_no_daemon_it_finds_its_own_probe(node, pick_kernel):
    finished = node.run(pick_kernel, env={"PATH": "", "CUDA_VISIBLE_DEVICES": ""})
    assert (finished.returncode, finished.stderr) == (0, "")
    assert re.search(r"^source: .*probe", finished.stdout, re.M), finished.stdout


def rewrite_host(**changes):
    def spoil(path):
        snapshot = json.loads(path.read_text())
        snapshot["host"].update(changes)
        path.write_text(json.dumps(snapshot))

    return spoil


def replace_with_fifo(path):
    path.unlink()
    os.mkfifo(path, 0o644)


SPOILERS = {
    "lease run out": lambda path: os.utime(path, (0, time.time() - 86400)),
    "another boot": rewrite_host(boot_id="00000000-0000-0000-0000-000000000000"),
    "another driver": rewrite_host(driver_versions={"nvidia": "1.2.3"}),
    "anyone can write": lambda path: path.chmod(0o666),
    "the group can write": lambda path: path.chmod(0o664),
    "cut short": lambda path: os.truncate(path, 100),
    "oversized": lambda path: os.truncate(path, 1 << 30),
    "a fifo": replace_with_fifo,
}


@pytest.mark.parametrize("fault", SPOILERS)
def test_a_stale_or_untrusted_snapshot_is_never_believed(node, pick_kernel, fault):
    node.describe("hopper-1gpu", fakes=["cuda", "nvml"])
    daemon = node.start_daemon()
    daemon.kill()  # It leaves its file, whose lease is still good.
    off = {"CAPSD_FALLBACK": "off"}
    assert "kernel: hopper" in node.run(pick_kernel, env=off).stdout

    SPOILERS[fault](daemon.snapshot_path)
    refused = node.run(pick_kernel, env=off)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "snapshot.json" in refused.stderr
    probed = node.run(pick_kernel, env={"CUDA_VISIBLE_DEVICES": ""})
    assert re.search(r"^source: .*one-shot", probed.stdout, re.M), probed.stdout
