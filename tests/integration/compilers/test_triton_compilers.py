"""What Triton compiles with: the C compiler, ptxas, the driver and the caches."""

import shutil
from pathlib import Path

import pytest
from harness import tool, wait_until
from harness.elf import shared_library

TRITON = 'can_compile("triton")'


def test_triton_needs_a_c_compiler_and_no_toolkit(job):
    job.add_torch()
    job.add_triton()
    del job.env["CUDA_HOME"]
    gates = f'{TRITON} and gate("triton.usable") and gate("torch.compile")'
    assert job.check(gates)[0] == "yes"
    assert all(severity == "note" for _, severity in job.doctor()["ids"])
    (job.bin / "gcc").unlink()
    job.assert_lacks(TRITON, ("compiler-missing", "warning"), "no C compiler")
    assert job.check('gate("triton.usable") or gate("torch.compile")')[0] == "no"
    assert job.check('gate("torch.gpu_available")')[0] == "yes"


@pytest.mark.parametrize(
    ("script", "verdict", "words"),
    [
        ("exit 3", "no", "exited with status 3"),
        ("kill -SEGV $$", "no", "killed by signal 11"),
        ("while :; do :; done", "no", "did not finish within"),
        ("while :; do echo flood; done", "no", "did not finish within"),
        (r"printf 'any\033[2J\000\377thing'", "unknown", "names no version"),
        ("read line; exit 4", "no", "status 4"),
        (
            '[ "$1" = --version ] && echo "cc (GCC) 12.1" || { echo "as: error"; exit 1; }',
            "no",
            "as:",
        ),
    ],
)
def test_a_compiler_that_misbehaves_is_named(job, script, verdict, words):
    job.add_triton()
    compiler = job.script("broken-cc", script)
    options = {"CC": compiler, "CAPSD_IMPORT_TIMEOUT": "2" if "finish" in words else "60"}
    job.assert_lacks(TRITON, ("compiler-broken", "warning"), words, verdict, **options)
    found, reason = job.check('gate("triton.usable")', **options)
    assert (found, str(compiler) in reason, "\x1b" in reason) == (verdict, True, False)


@pytest.mark.parametrize(
    ("variable", "value", "finding", "words", "in_3_3"),
    [
        ("CC", "", "compiler-broken", "CC is set, and empty", "no"),
        ("TRITON_CACHE_DIR", "", "compiler-cache", "is set, and empty", "yes"),
        ("TRITON_PTXAS_PATH", "/usr/bin", "compiler-broken", "is no program", "unknown"),
        ("TRITON_PTXAS_PATH", "/etc/passwd", "compiler-broken", "is no program", "unknown"),
    ],
)
def test_triton_takes_some_variables_at_their_word(job, variable, value, finding, words, in_3_3):
    job.add_triton()
    job.assert_lacks(TRITON, (finding, "warning"), words, **{variable: value})
    shutil.rmtree(job.site)
    job.add_triton("3.3.1")
    assert job.check(TRITON, **{variable: value})[0] == in_3_3


def test_triton_needs_its_own_library(job):
    job.add("triton", "3.8.0", {"triton/_C/libtriton.so": shared_library("libtriton.so")})
    (job.site / "triton/_C/libtriton.so").unlink()
    job.env["TRITON_PTXAS_PATH"] = str(job.add_tool("ptxas", "12.9"))
    job.assert_lacks('gate("triton.usable")', ("compiler-missing", "warning"), "is gone")


def test_torch_compile_needs_the_cache_that_is_named_for_it(job):
    job.add_torch()
    job.add_triton()
    below_a_file = job.node.write("file", "") / "cache"
    gate, finding = 'gate("torch.compile")', ("compiler-cache", "warning")
    job.assert_lacks(gate, finding, "cannot use its cache", TORCHINDUCTOR_CACHE_DIR=below_a_file)
    assert job.check(gate, TORCHINDUCTOR_CACHE_DIR=job.node.directory / "new/cache")[0] == "yes"


def test_a_hung_compiler_leaves_no_child(job):
    job.add_triton()
    pids = job.node.directory / "pids"
    compiler = job.script("cc", f"{tool('sleep')} 600 & echo $$ $! >{pids}; wait")
    assert job.check(TRITON, CC=compiler, CAPSD_IMPORT_TIMEOUT="2")[0] == "no"

    def has_ended(pid):
        try:
            with open(f"/proc/{pid}/stat") as status:
                return status.read().split()[2] == "Z"
        except OSError:
            return True

    wait_until(
        lambda: all(map(has_ended, pids.read_text().split())), "the compiler's processes to end"
    )


def test_a_wrapper_is_asked_once(job):
    job.add_triton()
    log = job.node.directory / "calls"
    wrapper = job.script("wrapper", f'echo called >>{log}; exec gcc "$@"')
    version = job.node.run("gcc", "-dumpfullversion").stdout.strip()
    major = version.split(".")[0]
    question = f'compiler("cc", "triton") == {version} and {TRITON}'

    def is_kept():
        calls = log.read_text() if log.exists() else ""
        return job.check(question, CC=wrapper)[0] == "yes" and log.read_text() == calls

    wait_until(is_kept, "the answer to be kept")
    assert f"gcc {major} at" in job.check(f'compiler("cc") >= {major}')[1]


@pytest.mark.parametrize(
    ("variable", "value", "finding", "words"),
    [
        ("CC", "/none/gcc", "compiler-broken", "/none/gcc"),
        ("CC", "env gcc", "compiler-broken", "env gcc"),  # Triton runs it without a shell.
        ("TRITON_CACHE_DIR", "/dev/null/cache", "compiler-cache", "/dev/null/cache"),
        ("TRITON_HOME", "/dev/null", "compiler-cache", "/dev/null/.triton/cache"),
    ],
)
def test_a_variable_that_leads_nowhere_has_no_fallback(job, variable, value, finding, words):
    job.add_triton()
    job.assert_lacks(TRITON, (finding, "warning"), words, **{variable: value})


def test_gcc_needs_an_assembler_on_the_path(job):
    job.add_triton()
    (job.bin / "as").unlink()
    job.assert_lacks(TRITON, ("compiler-broken", "warning"), "'as'")


@pytest.mark.parametrize(
    ("triton", "ptxas", "blackwell", "machine", "verdict"),
    [
        ("3.5.0", "12.8", None, "b200", "yes"),
        ("3.5.0", "12.8", None, "b300", "no"),
        ("3.6.0", "12.8", "12.9", "b300", "yes"),
        ("3.6.0", "13.0", "12.9", "sm_110", "no"),
        ("3.6.0", "13.0", None, "v100", "no"),
        ("3.8.0", "11.8", "13.3", "a100", "yes"),
        ("3.8.0", "11.8", "13.3", "h100", "no"),  # It has no sm_90a.
        ("3.9.0", "11.8", "13.4", "h100", "yes"),
        ("3.9.0", "12.9", "11.7", "h100", "no"),
        ("3.8.0", "12.9", "13.3", "sm_107", "no"),
        ("3.9.0", "12.9", "13.4", "sm_107", "yes"),
        ("3.9.0", "12.9", "13.4", "h100,cuda_driver=12.8", "unknown"),
        ("3.9.0", "12.9", "13.4", "a100,cuda_driver=12.8", "yes"),
        ("3.9.0", "12.9", "13.4", "sm_130", "unknown"),
    ],
)
def test_tritons_ptxas_must_suit_the_chip(job, triton, ptxas, blackwell, machine, verdict):
    job.add_triton(triton, ptxas, blackwell)
    assert job.check(TRITON, machine=machine)[0] == verdict
    errors = {name for name, severity in job.doctor(machine=machine)["ids"] if severity == "error"}
    assert errors == ({"triton-ptxas"} if verdict == "no" else set())


def test_the_variable_in_tritons_remedy_mends_it(job):
    job.add_triton("3.9.0", "12.9", "11.7")
    newer = job.add_tool("ptxas", "13.0")
    assert "TRITON_PTXAS_BLACKWELL_PATH" in job.doctor()["text"]
    assert job.check(TRITON, TRITON_PTXAS_PATH=newer)[0] == "no"
    assert job.doctor(TRITON_PTXAS_BLACKWELL_PATH=newer)["ids"] == []
    assert job.check('compiler("ptxas", "triton") < 12')[0] == "yes"
    assert job.check('compiler("ptxas", "triton") == 12.9.*', machine="a100")[0] == "yes"


def test_triton_passes_over_a_named_ptxas_that_fails_and_never_looks_on_the_path(job):
    job.add_triton()
    assert job.check(TRITON, TRITON_PTXAS_PATH=job.script("bad", "exit 1"))[0] == "yes"
    (job.site / "triton/backends/nvidia/bin/ptxas").unlink()
    job.add_tool("bin/ptxas", "13.0")
    job.assert_lacks(TRITON, ("compiler-missing", "warning"), "no ptxas")
    (job.node.directory / "env/conda-meta").mkdir()
    assert job.check(TRITON)[0] == "yes"


@pytest.mark.parametrize("version", ["2.0.0", "3.5.1"])
def test_an_earlier_triton_links_the_driver_by_its_unnumbered_name(job, version):
    job.add_triton(version)
    job.node.describe("hopper-1gpu", ["cuda", "nvml"])
    job.node.start_daemon()
    driver = job.node.write("driver/libcuda.so.1", shared_library("libcuda.so.1"))
    options = {"machine": None, "TRITON_LIBCUDA_PATH": driver.parent}
    if any(any(Path("/usr").glob(f"{each}/libcuda.so")) for each in ("lib*", "lib/*-linux-gnu")):
        pytest.skip("the linker would find this machine's own libcuda.so")
    finding = ("compiler-input-missing", "warning")
    job.assert_lacks(TRITON, finding, f"-lcuda: {driver.parent} has", **options)
    assert job.check(TRITON, TRITON_LIBCUDA_PATH=driver.parent)[0] != "no"
    job.node.write("driver/libcuda.so", shared_library("libcuda.so.1", machine=0))
    assert job.check(TRITON, **options)[0] == "no"
    stub = job.node.write("stubs/libcuda.so", shared_library("libcuda.so.1"))
    assert finding not in job.doctor(LIBRARY_PATH=stub.parent, **options)["ids"]
    job.node.write("driver/libcuda.so", shared_library("libcuda.so.1"))
    assert finding not in job.doctor(**options)["ids"]


def test_a_later_triton_needs_no_unnumbered_name(job):
    job.add_triton("3.6.0")
    job.node.describe("hopper-1gpu", ["cuda", "nvml"])
    job.node.start_daemon()
    assert job.check(TRITON, machine=None)[0] == "yes"
