"""The Python package as the build tree has it, in this process and in others."""

import importlib
import os
import sys
import textwrap

import pytest
from harness import BUILD_DIR, cannot_run

PACKAGE_PARENT = BUILD_DIR / "python"


@pytest.fixture
def capsd(node, monkeypatch):
    """The package, in a process that has the node's variables and assumes one sm_90."""
    if not (PACKAGE_PARENT / "capsd/__init__.py").exists():
        cannot_run("the Python package has not been built; it needs Python's headers")
    for name in list(os.environ):
        if name.startswith(("CAPSD_", "CUDA_", "HIP_", "ROCR_", "HSA_", "ZE_", "NVTE_")):
            monkeypatch.delenv(name)
    node.env["PYTHONPATH"] = str(PACKAGE_PARENT)
    for name, value in {**node.env, "CAPSD_ASSUME": "sm_90"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(PACKAGE_PARENT)
    return importlib.import_module("capsd")


class Site:
    """A directory of modules and distributions that a test fills."""

    def __init__(self, path):
        self.path = path

    def write(self, relative, text=""):
        file = self.path / relative
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(textwrap.dedent(text).encode())
        importlib.invalidate_caches()
        return file

    def install(self, name, version):
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        self.write(f"{name.replace('-', '_')}-{version}.dist-info/METADATA", metadata)


@pytest.fixture
def site(capsd, node, tmp_path, monkeypatch):
    """On the path of this process and of the node's. What is imported from it is forgotten."""
    path = tmp_path / "site"
    path.mkdir()
    node.env["PYTHONPATH"] += f":{path}"
    monkeypatch.setenv("PYTHONPATH", node.env["PYTHONPATH"])
    monkeypatch.syspath_prepend(path)
    yield Site(path)
    for name in list(sys.modules):
        if any(path.glob(name.partition(".")[0])) or (path / f"{name}.py").exists():
            del sys.modules[name]


@pytest.fixture
def python(capsd, node):
    """Runs code in a fresh interpreter on the node, and returns what it printed."""

    def run(code, *flags, **env):
        finished = node.run(sys.executable, *flags, "-c", textwrap.dedent(code), env=env)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout.strip()

    return run
