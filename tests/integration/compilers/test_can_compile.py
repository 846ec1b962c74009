"""can_compile and compiler, the gates that ask them, and the doctor's findings."""

import json
import sys

import pytest
from harness import BUILD_DIR, SANITIZED
from harness.elf import shared_library
from harness.gpu_code import install, write_files

TRITON = 'can_compile("triton")'
FLASHINFER = 'can_compile("flashinfer")'


def test_an_image_is_judged_by_its_files_alone(job):
    root = job.node.directory / "image"
    ran = job.node.directory / "ran"
    job.site = root / "usr/lib/python3.11/site-packages"
    job.add_triton()
    write_files(root, {"usr/lib/python3.11/os.py": ""})
    for name in ("python3", "gcc"):
        job.program(f"image/usr/bin/{name}", f"#!/bin/sh\n: >{ran}\n")
    done = job.node.capsctl("doctor", "--json", "--assume", "h100", "--image", root)
    text = str(json.loads(done.stdout)["findings"])
    assert "no Python.h in /usr/include/python3.11" in text
    assert "/usr/bin/gcc states no version" in text
    assert not ran.exists()


@pytest.mark.parametrize(
    ("toolkit", "removed", "machine", "finding", "words"),
    [
        ({}, "bin/nvcc", "h100", "compiler-broken", "CUDA_HOME leads to no nvcc"),
        ({}, "nvvm/bin/cicc", "h100", "compiler-broken", "cicc"),
        ({}, "lib64/libonly.so", "h100", "compiler-input-missing", "-lonly"),
        ({}, "include/only.h", "h100", "compiler-input-missing", "only.h"),
        ({"headers": "13.5"}, None, "h100", "compiler-mismatch", "headers of 13.5"),
        ({"cicc": "13.5"}, None, "h100", "compiler-mismatch", "too new for nvcc 13.0"),
        ({"newest_gcc": 4}, None, "h100", "compiler-mismatch", "refuses gcc"),
        ({"release": "12.8"}, None, "sm_121", "compiler-mismatch", "CUDA 12.9 or later"),
        ({}, None, "h100,cuda_driver=12.8", "compiler-mismatch", "earlier major release"),
        ({"release": "12.8"}, None, "v100", "compiler-mismatch", "before sm_75"),
    ],
)
def test_flashinfer_needs_a_whole_toolkit(job, toolkit, removed, machine, finding, words):
    # The compiler would find the real names in this machine's own folders, if it has a toolkit.
    entry = "[compile flashinfer.nvidia]\nheaders = only.h\nlinks = only cuda\n"
    job.node.write("etc/catalog.d/site.catalog", entry)
    job.add("flashinfer-python", "0.7.2")
    job.add_toolkit()
    assert job.check(FLASHINFER)[0] == "yes"
    home = job.add_toolkit(**toolkit)
    if removed:
        (home / removed).unlink()
    job.assert_lacks(FLASHINFER, (finding, "warning"), words, machine=machine)


def test_a_package_picks_its_own_nvcc(job):
    job.add("flashinfer-python", "0.7.2")
    job.add_toolkit("13.2")
    assert job.check('compiler("nvcc")')[0] == "no"
    job.add_tool("bin/nvcc", "12.4")
    question = 'compiler("nvcc") == 12.4.88 and compiler("nvcc", "flashinfer") == 13.2.*'
    assert job.check(question)[0] == "yes"
    assert job.check('compiler("nvcc", "deepspeed")')[0] == "no"


def test_nvcc_may_be_told_to_take_any_host_compiler(job):
    job.add("flashinfer-python", "0.7.2")
    job.add_toolkit(newest_gcc=4)
    older = job.script("old", 'echo "g++ (GCC) 4.9.0"')
    assert job.check(FLASHINFER, NVCC_APPEND_FLAGS="-allow-unsupported-compiler")[0] == "yes"
    assert job.check(FLASHINFER, NVCC_PREPEND_FLAGS=f" -ccbin={older}")[0] == "yes"


def test_a_package_that_its_user_does_without_is_only_a_note(job):
    job.add("flashinfer-python", "0.7.2")
    job.add("vllm", "0.36.0")
    assert ("compiler-broken", "note") in job.doctor()["ids"]


@pytest.mark.parametrize(
    ("torch", "nvcc", "deepspeed", "extension"),
    [("12.4", "12.1", "yes", "yes"), ("13.0", "13.2", "no", "yes"), ("13.0", "12.9", "no", "no")],
)
def test_nvcc_must_match_torch(job, torch, nvcc, deepspeed, extension):
    job.add_torch(torch)
    job.add("deepspeed", "0.19.5")
    job.add_toolkit(nvcc)
    assert job.check('can_compile("deepspeed")')[0] == deepspeed
    assert job.check('can_compile("deepspeed")', DS_SKIP_CUDA_CHECK="1")[0] == "yes"
    assert job.check('can_compile("torch")')[0] == extension
    assert (("compiler-mismatch", "note") in job.doctor()["ids"]) == (extension == "no")


def test_deep_gemm_under_either_name_needs_a_later_nvcc_for_blackwell(job):
    job.add_torch("12.8")
    job.add("sgl-deep-gemm", "0.2.3", {"deep_gemm/__init__.py": "fp8_gemm_nt = 1"})
    job.add_toolkit("12.8")
    assert job.check('gate("deep_gemm.supported")')[0] == "yes"
    assert job.check('gate("deep_gemm.supported")', machine="b200")[0] == "no"


def test_cupy_needs_nvrtc_of_its_own_major_and_headers(job):
    cupy = 'can_compile("cupy")'
    job.add("cupy-cuda12x", "14.3.0", {"cupy/__init__.py": ""})
    job.add_nvrtc("13.0")
    assert "no libnvrtc" in job.check(cupy)[1]
    job.add_nvrtc("12.6")
    assert "no CUDA headers" in job.check(cupy)[1]
    job.add("nvidia-cuda-runtime-cu12", "12.6", {"nvidia/cuda_runtime/include/cuda_runtime.h": ""})
    assert job.check(cupy)[0] == "yes"
    job.assert_lacks(
        cupy, ("compiler-mismatch", "error"), "does not know this chip", machine="b200"
    )


def test_jax_looks_where_xla_does_and_not_in_cuda_home(job):
    job.add("jax-cuda13-pjrt", "0.12.1")
    home = job.add_tool("cuda/bin/ptxas", "13.77").parents[1]
    write_files(home, {"nvvm/libdevice/libdevice.10.bc": ""})
    question = 'can_compile("jax") and compiler("ptxas", "jax") == 13.77.*'
    assert job.check(question)[0] == "no"
    assert job.check(question, CUDA_ROOT=home)[0] == "yes"
    assert job.check(question, XLA_FLAGS=f"--x=1 --xla_gpu_cuda_data_dir={home}")[0] == "yes"


def test_aiter_needs_a_rocm_that_knows_the_chip(job):
    job.add("amd-aiter", "0.1.20")
    rocm = job.program("rocm/bin/hipcc", "").parents[1]
    job.env["ROCM_PATH"] = str(rocm)
    version = "HIP_VERSION_MAJOR=6\nHIP_VERSION_MINOR=2\n"
    write_files(rocm, {"share/hip/version": version, "amdgcn/bitcode/oclc_isa_version_942.bc": ""})
    gate = 'gate("aiter.supported") and compiler("hipcc", "aiter") == 6.2.*'
    assert "no rocminfo" in job.check(gate, machine="gfx942")[1]
    for name in ("rocminfo", "hipconfig"):
        job.program(f"rocm/bin/{name}", "")
    assert job.check(gate, machine="gfx942")[0] == "yes"
    assert job.check(gate, machine="gfx950")[0] == "no"


@pytest.mark.parametrize(
    "requirement", ['can_compile("tirton")', 'compiler("nvc")', 'compiler("nvcc", "numpy")']
)
def test_an_unknown_name_is_an_error_that_lists_the_known(job, requirement):
    done = job.capsctl("check", requirement)
    assert done.returncode == 2
    assert "triton" in done.stderr or "nvcc, ptxas" in done.stderr


def test_a_site_can_add_a_package(job):
    entry = "[compile newnet.nvidia]\ndistributions = newnet\nprograms = newcc\n"
    job.node.write("etc/catalog.d/site.catalog", entry)
    job.add("newnet", "1.0")
    job.assert_lacks('can_compile("newnet")', ("compiler-missing", "warning"), "newcc")
    job.script("newcc", "")
    assert job.check('can_compile("newnet")')[0] == "yes"


@pytest.mark.parametrize("damage", ["truncated", "deleted", "lacks a library", "shadowed"])
def test_no_gate_passes_a_damaged_torch(job, damage):
    job.add_torch()
    gate = 'gate("torch.sdpa_flash")'
    assert job.check(gate)[0] == "yes"
    library = job.site / "torch/lib/libtorch_cuda.so"
    if damage == "truncated":
        library.write_bytes(library.read_bytes()[:200])
    elif damage == "deleted":
        library.unlink()
    elif damage == "shadowed":
        checkout = job.node.write("checkout/torch/__init__.py", "").parents[1]
        job.python.write_text(job.python.read_text().replace('PATH="', f'PATH="{checkout}:'))
    else:
        write_files(job.site, {"torch/_C.abi3.so": shared_library("_C.so", ["libgone.so.1"])})
    assert job.check(gate)[0] != "yes"


def test_only_a_package_that_lists_no_files_is_judged_by_its_release(job):
    job.add_torch()
    job.add_triton()
    (job.bin / "gcc").unlink()
    (job.site / "torch/lib/libtorch_cuda.so").unlink()
    for record in job.site.glob("*/RECORD"):
        record.unlink()
    assert job.check(TRITON)[0] == "unknown"
    assert job.check('gate("torch.compile")')[0] == "yes"


def test_a_package_that_an_engine_brings_for_later_chips_is_no_fault(job):
    job.add("sgl-deep-gemm", "0.2.3", {"deep_gemm/__init__.py": ""})
    job.add_toolkit()
    assert job.doctor(machine="a100")["ids"] == [("compiler-mismatch", "warning")]
    info = install(job.site, "sglang", "0.5.23", {})
    with (info / "METADATA").open("a") as metadata:
        metadata.write("Requires-Dist: sgl-deep-gemm\n")
    assert job.doctor(machine="a100")["ids"] == [("compiler-mismatch", "note")]
    (job.node.directory / "cuda/bin/nvcc").unlink()
    assert job.doctor(machine="a100")["ids"] == [("compiler-broken", "note")]
    assert job.doctor(machine="h100")["ids"] == [("compiler-broken", "warning")]


@pytest.mark.skipif(bool(SANITIZED), reason="sanitizer builds have no Python package")
def test_every_route_gives_the_same_answer(job):
    job.add_triton()
    job.node.describe("hopper-1gpu", ["cuda", "nvml"])
    daemon = job.node.start_daemon()
    question = f'{TRITON} and compiler("ptxas", "triton") >= 12.9 and compiler("cc")'
    program = "import capsd, sys; print(capsd.check(sys.argv[1]).verdict)"
    for compiler, verdict in (("gcc", "yes"), ("absent", "no")):
        assert job.check(question, machine=None, CC=compiler)[0] == verdict
        remote = job.capsctl(
            "check", question, "--address", daemon.address, machine=None, CC=compiler
        )
        assert remote.stdout.startswith(verdict), remote.stderr
        env = {**job.env, "CC": compiler, "PYTHONPATH": f"{job.site}:{BUILD_DIR / 'python'}"}
        assert job.node.run(sys.executable, "-c", program, question, env=env).stdout.split() == [
            verdict
        ]
