"""capsd.assume, and pytest's fixtures over it."""

import asyncio
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import recording

DESCRIPTOR = 'symbol("triton.language", "make_tensor_descriptor")'


def test_the_real_machine_is_ignored_and_comes_back(capsd, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("CAPSD_GPU_RUNTIME", "hip")
    monkeypatch.setenv("OPT_IN", "1")
    real = 'package("pytest") or symbol("os") or parameter("os", "stat", "path") or library("nccl")'
    assert capsd.check(real) and not capsd.check("tma")
    with capsd.assume("8xh100,cuda_driver=12.4"):
        assert capsd.check('tma and cuda_driver == 12.4 and env("OPT_IN")', at_least=8)
        assert capsd.check(real).verdict == "no" and capsd.package_version("pytest") is None
        assert len(capsd.node().devices) == 8 and capsd.device("cuda:7").compute_units == 132
        assert ThreadPoolExecutor().submit(capsd.check, "tma").result()
        with pytest.raises(KeyError), capsd.assume("none"):
            assert capsd.devices() == [] and capsd.check("tma").verdict == "no"
            raise KeyError
        assert capsd.check("tma")
    assert capsd.check(real) and not capsd.check("tma")


def test_packages_builds_and_facts(capsd):
    packages = {"Triton": "3.6.0", "torch": "2.11.0+cu130", "vllm": "0.11", "my_ext": "1"}
    facts = {
        DESCRIPTOR: True,
        'symbol("flaky")': None,
        'parameter("cudnn", "wrapper", "deterministic")': True,
        'library("cudnn")': "9.19.0",
        'rocm_build("my-ext")': "7.1",
        'has_code("my.ext")': "sm_80, sm_86",
        'has_code("torch")': True,
    }
    with capsd.assume("h100", packages=packages, facts=facts):
        verdicts = {
            'package("triton") >= 3.4 and symbol("triton") and symbol("triton", "language")': "yes",
            'gate("unsloth.moe_tma") and gate("torch.sdpa_flash")': "yes",
            'symbol("triton.language", "dot")': "no",
            'symbol("flaky")': "unknown",
            'symbol("cudnn", "wrapper") and parameter("cudnn", "wrapper", "deterministic")': "yes",
            'library("cudnn", "torch") >= 9.15': "yes",
            'cuda_build("torch") == 13.0 and rocm_build("my_ext") >= 7': "yes",
            'cuda_build("vllm")': "unknown",
            'has_code("vllm")': "unknown",
            'has_code("my-ext") or has_code("absent") or has_code("./ext.so")': "no",
            'has_code("torch", "*cuda*")': "yes",
        }
        assert {text: capsd.check(text).verdict for text in verdicts} == verdicts
        with pytest.raises(capsd.MetadataError, match="cu130"):
            capsd.build("vllm")


@pytest.mark.parametrize(
    ("version", "build"),
    [
        ("2.11.0+cu130", ("cuda", (13, 0))),
        ("2.9.1+rocm7.1.1.git351ff442", ("rocm", (7, 1))),
        ("2.11.0+xpu", ("xpu", None)),
        ("2.11.0+cpu", ("cpu", None)),
    ],
)
def test_an_assumed_build_is_that_of_an_installed_one(capsd, site, version, build):
    assert capsd.build("torch") is None
    with capsd.assume("none", packages={"torch": version}):
        assert capsd.build("Torch") == build
    site.install("torch", version)
    assert capsd.build("torch") == build


@pytest.mark.parametrize(
    ("machine", "version", "verdict"),
    [
        ("v100", "2.11.0+cu126", "yes"),
        ("v100", "2.11.0+cu130", "no"),
        ("rtx5090", "2.7.0+cu126", "no"),
        ("rtx5090", "2.7.0+cu128", "yes"),
        ("h100", "2.11.0", "unknown"),
        ("mi300x", "2.11.0", "unknown"),
        ("b580", "2.11.0", "unknown"),
        ("b580", "2.11.0+xpu", "yes"),
        ("h100", "2.11.0+cpu", "no"),
    ],
)
def test_an_assumed_builds_cuda_must_know_the_chip(capsd, machine, version, verdict):
    with capsd.assume(machine, packages={"torch": version}):
        assert capsd.check('gate("torch.gpu_available")').verdict == verdict


def test_views_keep_the_machine_that_they_were_made_under(capsd):
    earlier = capsd.View()
    with capsd.assume("mi300x", facts={DESCRIPTOR: True}):
        view = capsd.View()
        assert earlier.check('tma and package("pytest")')
        assert capsd.View(assume="sm_80").check('package("pytest")')
    for kept in (view, view.reopen(), pickle.loads(pickle.dumps(view))):
        assert kept.check(f'mfma and {DESCRIPTOR} and not package("pytest")')


def test_a_recording_as_a_decorator(capsd):
    @capsd.assume(recording("pvc"))
    def ask():
        return capsd.check("xmx")

    assert ask() and ask() and not capsd.check("xmx")


@pytest.mark.parametrize(
    ("machine", "arguments", "cause"),
    [
        ("h1000", {}, "h1000"),
        (90, {}, "not int"),
        ("h100", {"packages": {"torch": 2.11}}, "version of torch"),
        ("h100", {"facts": {'symbl("os")': True}}, "symbol"),
        ("h100", {"facts": {"tma": False}}, "cannot be assumed"),
        ("h100", {"facts": {'library("cudnn") >= 9': True}}, "no comparison"),
        ("h100", {"facts": {'library("cudnn")': "new"}}, "give a version"),
        ("h100", {"facts": {'symbol("os")': "no"}}, "True, False or None"),
        ("h100", {"facts": {'has_code("ext")': "hopper!"}}, "hopper"),
    ],
)
def test_a_mistake_is_an_error_at_once(capsd, machine, arguments, cause):
    with pytest.raises((capsd.Error, TypeError, ValueError), match=cause):
        capsd.assume(machine, **arguments).__enter__()
    assert capsd.check('package("pytest")')


SUITE = """
import capsd, pytest

@pytest.fixture
def kernel():
    return capsd.select({"fa3": 'wgmma and package("fa3")', "ck": "mfma"}, default="math")

@pytest.fixture(scope="module")
def shared():
    return capsd.device(0).arch

@pytest.mark.assume_gpus("h100", "mi300x", "none", packages={"fa3": "3"})
def test_each(kernel, shared, capsd_machine):
    assert kernel == {"h100": "fa3", "mi300x": "ck", "none": "math"}[capsd_machine]
    assert shared == "sm_75"

@pytest.mark.assume_gpus("2xsm_90", "b200")
@pytest.mark.parametrize("text", ["tma", "clusters"])
def test_without_the_fixture(text):
    assert capsd.check(text)

def test_one(capsd_assume):
    capsd_assume("mi300x")
    assert capsd.check("mfma")

def test_afterwards():
    assert capsd.device(0).arch == "sm_75"
"""


def test_pytest_runs_a_test_on_each_machine(capsd, node):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "capsd.pytest_plugin",
        "--strict-markers",
        "-v",
    ]
    suite = node.write("test_suite.py", SUITE)
    printed = node.run(*command, suite, env={"CAPSD_ASSUME": "sm_75"}, cwd=node.directory).stdout
    assert " 9 passed in" in printed and "test_each[mi300x] PASSED" in printed, printed


def test_overlapping_tasks_each_keep_their_own_machine(capsd):
    async def plan(machine, may_end, ended):
        with capsd.assume(machine):
            await may_end.wait()
            arch = capsd.device(0).arch
        ended.set()
        return arch

    async def main():
        events = [asyncio.Event() for _ in range(3)]
        plans = asyncio.gather(plan("t4", *events[:2]), plan("mi300x", *events[1:]))
        await asyncio.sleep(0)
        bystander = capsd.device(0).arch
        events[0].set()
        return [*await plans, bystander]

    assert asyncio.run(main()) == ["sm_75", "gfx942", "gfx942"]
    assert capsd.device(0).arch == "sm_90"


def test_overlapping_threads_each_keep_their_own_machine(capsd):
    together = threading.Barrier(2)

    def plan(machine):
        with capsd.assume(machine, packages={machine: "1"}):
            together.wait()
            found = capsd.device(0).arch, capsd.package_version("t4")
            together.wait()
        return found

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(plan, ["t4", "a100"])) == [("sm_75", (1,)), ("sm_80", None)]
    assert capsd.device(0).arch == "sm_90"


def test_it_decorates_coroutines_and_generators(capsd):
    @capsd.assume("t4")
    async def waits():
        await asyncio.sleep(0)
        return capsd.device(0).arch

    @capsd.assume("a100")
    def generates():
        yield capsd.device(0).arch

    async def streams():
        yield

    assert (asyncio.run(waits()), *generates()) == ("sm_75", "sm_80")
    with pytest.raises(TypeError, match="async generator"):
        capsd.assume("t4")(streams)


@pytest.mark.parametrize(
    ("tag", "build"), [("rocm700", ("rocm", (7, 0))), ("cu92", ("cuda", (9, 2)))]
)
def test_a_tag_means_what_it_does_in_a_real_package(capsd, site, tag, build):
    site.install("vllm", f"1+{tag}")
    real = capsd.build("vllm")
    with capsd.assume("h100", packages={"vllm": f"1+{tag}"}):
        assert capsd.build("vllm") == real == capsd.Build(*build)


def test_compilers_can_be_assumed_and_change_no_gate_unless_they_are(capsd):
    packages = {"torch": "2.11.0+cu130", "triton": "3.6.0"}
    with capsd.assume("h100", packages=packages):
        assert capsd.check('gate("torch.compile")')
        assert capsd.check('can_compile("triton")').verdict == "unknown"
        assert capsd.check('can_compile("cupy") or compiler("nvcc")').verdict == "no"
    facts = {
        'can_compile("triton")': False,
        'can_compile("torch")': True,
        'compiler("nvcc")': "12.9",
    }
    with capsd.assume("h100", packages=packages, facts=facts):
        assert capsd.check('gate("torch.compile")').verdict == "no"
        assert capsd.check('can_compile("torch") and compiler("nvcc", "torch") >= 12.9')
