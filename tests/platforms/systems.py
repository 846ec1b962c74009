"""Other systems, as folders that a test runs commands in."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import SOURCE_DIR, cannot_run, run, tool

HERE = Path(__file__).parent
TOOLS = (SOURCE_DIR / ".tools").resolve()
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
HOURS = 2 * 3600


def succeed(*command, **options):
    """For steps that take minutes, with the developer's own variables and output."""
    subprocess.run([str(word) for word in command], check=True, timeout=HOURS, **options)


class System:
    def __init__(self, root, emulated=False):
        if os.geteuid() != 0:
            cannot_run("chroot needs root")
        self.root = root
        self.prefix = [HERE / "with-qemu"] if emulated else []
        self.prefix += [HERE / "enter-root", root, SOURCE_DIR, TOOLS, "--"]
        self.env = {"PATH": PATH, "HOME": "/root", "LANG": "C.UTF-8"}

    def run(self, *command):
        return run(*self.prefix, *command, env=self.env, timeout=HOURS)

    def check(self, *command):
        finished = self.run(*command)
        assert finished.returncode == 0, finished.stdout[-8000:] + finished.stderr[-8000:]
        return finished.stdout

    def install(self, *packages):
        self.check("apt-get", "update")
        self.check("apt-get", "install", "--yes", "--no-install-recommends", *packages)

    def has(self, program):
        return self.run("sh", "-c", f"command -v {program}").returncode == 0


def bare_debian(release, root):
    """A new copy of debootstrap's smallest system, which reaches what this machine reaches."""
    kept = TOOLS / "roots" / release
    if not (kept / "etc/debian_version").exists() or (kept / "debootstrap").exists():
        shutil.rmtree(kept, ignore_errors=True)
        kept.mkdir(parents=True)
        succeed(tool("debootstrap"), "--variant=minbase", release, kept)
    succeed("cp", "-a", kept, root)
    shutil.copy("/etc/resolv.conf", root / "etc")
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", root / "etc/host.crt")
    (root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")  # Start no service.
    (root / "usr/sbin/policy-rc.d").chmod(0o755)
    system = System(root)
    system.env["DEBIAN_FRONTEND"] = "noninteractive"
    for name in ("PIP_CERT", "SSL_CERT_FILE", "MAMBA_SSL_VERIFY"):
        system.env[name] = "/etc/host.crt"
    return system


def glibc_only(arch, root):
    """glibc 2.28's loader and libraries, and nothing else."""
    succeed(SOURCE_DIR / "scripts/install-deps", "package", arch)
    libraries = TOOLS / f"glibc-{arch}/lib64"
    shutil.copytree(libraries, root / "lib64", symlinks=True)
    (root / "lib").symlink_to("lib64")
    (root / "etc").mkdir()
    return System(root, emulated=arch != os.uname().machine)
