"""A job with stand-in packages and toolkits, and only the programs that a test gives it."""

import functools
import json
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import run, tool
from harness.elf import shared_library
from harness.gpu_code import cuda_library, install, install_torch, python_with, write_files

VERDICTS = {0: "yes", 1: "no", 3: "unknown"}


@functools.cache
def cuda_tool(release):
    """A program that holds its release as NVIDIA's do."""
    text = f"Cuda compilation tools, release {release}, V{release}.88"
    with tempfile.TemporaryDirectory() as folder:
        source = f'int puts(const char*); int main(void) {{ puts("{text}"); }}'
        done = run(tool("cc"), "-x", "c", "-", "-o", f"{folder}/tool", input=source)
        assert done.returncode == 0, done.stderr
        return Path(folder, "tool").read_bytes()


class Job:
    def __init__(self, node):
        self.node = node
        self.site = node.directory / "env/lib/python3/site-packages"
        self.python = python_with(self.site)
        self.bin = self.script("ninja", "").parent
        for name in ("gcc", "g++", "c++", "as", "ld"):
            (self.bin / name).symlink_to(tool(name))
        self.env = {"PATH": str(self.bin), "HOME": str(node.directory)}
        self.env["CUDA_HOME"] = str(node.directory / "cuda")

    def program(self, relative, content):
        path = self.node.write(relative, content)
        path.chmod(0o755)
        return path

    def script(self, name, text):
        return self.program(f"bin/{name}", f"#!/bin/sh\n{text}\n")

    def add(self, name, version, files=None):
        install(self.site, name, version, files or {})
        for each in files or {}:
            (self.site / each).chmod(0o755)

    def add_torch(self, cuda="13.0"):
        files = {"torch/lib/libtorch_cuda.so": cuda_library("sm_80 sm_90 sm_100")}
        install_torch(self.site, f"2.11.0+cu{cuda.replace('.', '')}", files, cuda=cuda)

    def add_triton(self, version="3.8.0", ptxas="12.9", blackwell=None):
        bundled = {"ptxas": ptxas, "ptxas-blackwell": blackwell}
        files = {f"triton/backends/nvidia/bin/{k}": cuda_tool(v) for k, v in bundled.items() if v}
        self.add("triton", version, files)

    def add_tool(self, relative, release):
        return self.program(relative, cuda_tool(release))

    def add_nvrtc(self, release):
        major = release.split(".")[0]
        folder = "nvidia/cu13" if major == "13" else "nvidia/cuda_nvrtc"
        names = (f"libnvrtc.so.{major}", f"libnvrtc-builtins.so.{release}")
        files = {f"{folder}/lib/{name}": shared_library(name) for name in names}
        self.add("nvidia-cuda-nvrtc", release, files)

    def add_toolkit(self, release="13.0", headers=None, cicc=None, newest_gcc=99):
        home = self.node.directory / "cuda"
        shutil.rmtree(home, ignore_errors=True)
        self.add_tool("cuda/bin/nvcc", release)
        self.add_tool("cuda/nvvm/bin/cicc", cicc or release)
        major, minor = map(int, (headers or release).split("."))
        files = dict.fromkeys(
            ["include/cuda_runtime.h", "include/curand.h", "include/only.h", "lib64/libonly.so"], ""
        )
        files["include/cuda_runtime_api.h"] = f"#define CUDART_VERSION  {major * 1000 + minor * 10}"
        files["include/crt/host_config.h"] = f"#if __GNUC__ > {newest_gcc}\n#error\n#endif\n"
        write_files(home, {**files, "lib64/libcudart.so": "", "lib64/stubs/libcuda.so": ""})
        return home

    def capsctl(self, *words, machine="h100,cuda_driver=13.0", **env):
        source = ["--assume", machine] if machine else []
        variables = {**self.env, **{name: str(value) for name, value in env.items()}}
        return self.node.capsctl(*words, "--python", self.python, *source, env=variables)

    def check(self, requirement, **options):
        """The verdict and its words."""
        done = self.capsctl("check", requirement, **options)
        assert done.returncode in VERDICTS, done.stderr
        return VERDICTS[done.returncode], done.stdout

    def assert_lacks(self, requirement, finding, words, verdict="no", **options):
        """The term and the doctor name the same cause."""
        found, reason = self.check(requirement, **options)
        assert (found, words in reason) == (verdict, True), reason
        report = self.doctor(**options)
        assert finding in report["ids"], report["text"]
        assert words.lower() in report["text"].lower()

    def doctor(self, *flags, **options):
        done = self.capsctl("doctor", "--json", *flags, **options)
        assert done.stdout, done.stderr
        report = json.loads(done.stdout)
        assert all(each["remedy"] for each in report["findings"])
        report["ids"] = [(each["id"], each["severity"]) for each in report["findings"]]
        report["text"] = "\n".join(each["message"] + each["remedy"] for each in report["findings"])
        return report


@pytest.fixture
def job(node):
    return Job(node)
