"""Code really runs where capsd says yes, and does not where it says no."""

import json
import sys
from pathlib import Path

import pytest
from harness import SOURCE_DIR, tool

HERE = Path(__file__).parent


def test_the_example_forks_and_trains_with_the_selected_kernel(node):
    daemon = node.start_daemon()
    generation = daemon.snapshot()["generation"]
    trained = node.run(sys.executable, SOURCE_DIR / "examples/train.py")
    print(trained.stdout)
    assert trained.returncode == 0, trained.stderr
    assert daemon.snapshot()["generation"] == generation, "a job is no change to the node"
    kernel = "fp8" if node.capsctl("check", "matrix_fp8_ocp").returncode == 0 else ""
    assert f"{kernel} kernel on cuda:0\nchild" in trained.stdout


@pytest.mark.parametrize(
    ("kernel", "requirement"),
    [
        ("tma", 'gate("unsloth.moe_tma")'),
        ("fp8", 'matrix_fp8_ocp and gate("torch.scaled_mm")'),
        ("flash", 'gate("torch.sdpa_flash")'),
        ("efficient", 'gate("torch.sdpa_efficient")'),
        ("cudnn", 'gate("torch.sdpa_cudnn")'),
    ],
)
def test_a_kernel_runs_exactly_where_capsd_says_yes(node, kernel, requirement):
    answer = node.capsctl("check", requirement, "--device", 0, "--python", sys.executable)
    ran = node.run(sys.executable, HERE / "kernels.py", kernel)
    print(answer.stdout)
    assert answer.returncode == (0 if ran.returncode == 0 else 1), ran.stderr


def test_runs_agrees_with_the_driver_on_loading_code(node):
    targets = ["sm_80", "sm_90", "sm_90a", "sm_100", "compute_80", "compute_90a", "compute_100"]
    source = node.write("kernel.cu", 'extern "C" __global__ void one(int* out) { *out = 1; }\n')
    for target in targets:
        form = "--cubin" if target.startswith("sm_") else "--ptx"
        built = node.run(tool("nvcc"), form, "-arch", target, "-o", node.directory / target, source)
        assert built.returncode == 0, built.stderr
    files = [node.directory / target for target in targets]
    statuses = json.loads(node.run(sys.executable, HERE / "driver.py", "load", *files).stdout)
    print(dict(zip(targets, statuses)))
    verdicts = [node.capsctl("check", f'runs("{t}")', "--device", 0).returncode for t in targets]
    assert verdicts == [0 if status == 0 else 1 for status in statuses]
