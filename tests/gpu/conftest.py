"""These tests need a real NVIDIA GPU, with PyTorch, Triton and nvcc. Without a GPU they skip."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD_DIR, Node


@pytest.fixture(scope="session")
def gpu_uuids():
    asked = subprocess.run(
        [sys.executable, Path(__file__).with_name("driver.py"), "devices"],
        capture_output=True,
        text=True,
    )
    uuids = json.loads(asked.stdout)["uuids"] if asked.returncode == 0 else []
    if not uuids:
        pytest.skip("needs an NVIDIA GPU")
    return uuids


@pytest.fixture
def node(gpu_uuids):
    """The real machine, with what its loader and its Python need, and capsd's Python package."""
    with Node() as real:
        for name in ("HOME", "LD_LIBRARY_PATH", "CUDA_HOME"):
            if name in os.environ:
                real.env[name] = os.environ[name]
        real.env["PYTHONPATH"] = str(BUILD_DIR / "python")
        yield real
