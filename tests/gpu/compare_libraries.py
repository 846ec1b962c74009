#!/usr/bin/env python3
"""Compares the library versions that capsd found with what each library says when it is loaded.

Usage: compare_libraries.py [CAPSCTL]

Each library is loaded in a child of its own. A version must equal the library's own as far as both
go, and the preferred copy must be the file that the loader opens for its soname. The exit status
is 0 if everything agrees and at least one version was compared.
"""

from __future__ import annotations

import ctypes
import json
import os
import re
import subprocess
import sys
from typing import Any, Callable

Numbers = list[int]
VersionCall = Callable[[ctypes.CDLL], Numbers]


def out_ints(function: Any, count: int, *before: int) -> Numbers:
    values = [ctypes.c_int(-1) for _ in range(count)]
    status = function(*before, *map(ctypes.byref, values))
    if status != 0:
        raise RuntimeError(f"{function.__name__} gave error {status}")
    return [value.value for value in values]


def unpack(packed: int, major: int, minor: int) -> Numbers:
    return [packed // major, packed % major // minor, packed % minor]


def cuda_runtime(library: ctypes.CDLL) -> Numbers:
    return unpack(out_ints(library.cudaRuntimeGetVersion, 1)[0], 1000, 10)[:2]


def cudnn(library: ctypes.CDLL) -> Numbers:
    library.cudnnGetVersion.restype = ctypes.c_size_t
    packed = library.cudnnGetVersion()
    return unpack(packed, 10000 if packed >= 90000 else 1000, 100)


def nccl(library: ctypes.CDLL) -> Numbers:
    packed = out_ints(library.ncclGetVersion, 1)[0]
    return unpack(packed, 10000 if packed >= 20900 else 1000, 100)


def onednn(library: ctypes.CDLL) -> Numbers:
    library.dnnl_version.restype = ctypes.POINTER(ctypes.c_int * 3)
    return list(library.dnnl_version().contents)


VERSION_CALLS: dict[str, VersionCall] = {
    "cuda_runtime": cuda_runtime,
    "nvrtc": lambda library: out_ints(library.nvrtcVersion, 2),
    "cublas": lambda library: [out_ints(library.cublasGetProperty, 1, i)[0] for i in range(3)],
    "cudnn": cudnn,
    "nccl": nccl,
    "rccl": nccl,
    "hip": lambda library: unpack(out_ints(library.hipRuntimeGetVersion, 1)[0], 10**7, 10**5),
    "onednn": onednn,
}


def answer_in_child(name: str, target: str) -> None:
    """Prints the library's own version, and the files that loading it mapped."""
    version = VERSION_CALLS[name](ctypes.CDLL(target))
    with open("/proc/self/maps") as maps:
        files = sorted({line.split(maxsplit=5)[-1].strip() for line in maps})
    print("\n" + json.dumps({"version": version, "files": files}), flush=True)
    os._exit(0)


def ask(name: str, target: str) -> dict[str, Any]:
    command = [sys.executable, __file__, "--child", name, target]
    child = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if child.returncode != 0:
        raise RuntimeError((child.stderr.strip() or f"status {child.returncode}").splitlines()[-1])
    answer: dict[str, Any] = json.loads(child.stdout.splitlines()[-1])
    return answer


def toolkit_version(prefix: str) -> Numbers:
    nvcc = subprocess.run([f"{prefix}/bin/nvcc", "--version"], capture_output=True, text=True)
    release = re.search(r"release (\d+)\.(\d+)", nvcc.stdout)
    if release is None:
        raise RuntimeError("nvcc names no release")
    return [int(number) for number in release.groups()]


def soname_of(path: str) -> str:
    """The shortest numbered name beside the file that leads to it."""
    directory, name = os.path.split(path)
    stem = name[: name.index(".so")] + ".so."
    names = [each for each in os.listdir(directory) if each.startswith(stem)]
    own = [each for each in names if os.path.realpath(f"{directory}/{each}") == path]
    return min(own, key=len, default=name)


def compare(entry: dict[str, Any]) -> tuple[str, str]:
    """The outcome (ok, WRONG or skipped), and what was seen."""
    name, path = entry["name"], entry["path"]
    if "version" not in entry:
        return "skipped", "capsd gives no version"
    if name != "cuda_toolkit" and name not in VERSION_CALLS:
        return "skipped", "no version call is known"
    try:
        own = toolkit_version(path) if name == "cuda_toolkit" else ask(name, path)["version"]
    except (OSError, RuntimeError, subprocess.TimeoutExpired) as error:
        return "skipped", str(error)
    seen = "it says " + ".".join(map(str, own))
    if any(int(ours) != theirs for ours, theirs in zip(entry["version"].split("."), own)):
        return "WRONG", seen
    if entry.get("preferred") and name in VERSION_CALLS:
        try:
            loaded = ask(name, soname_of(path))["files"]
        except RuntimeError as error:
            return "WRONG", f"{seen}, but it is preferred and the loader says: {error}"
        if path not in loaded:
            return "WRONG", f"{seen}, but it is preferred and the loader opens another copy"
        seen += "; the loader opens it"
    return "ok", seen


def main(capsctl: str = "capsctl") -> int:
    shown = subprocess.run([capsctl, "show", "--probe", "--json"], stdout=subprocess.PIPE)
    shown.check_returncode()
    outcomes = []
    for entry in json.loads(shown.stdout).get("libraries", []):
        outcome, seen = compare(entry)
        outcomes.append(outcome)
        version = entry.get("version", "?")
        print(f"{outcome:8}{entry['name']:15}{version:11}{entry['path']}: {seen}")
    print(", ".join(f"{outcomes.count(each)} {each}" for each in ("ok", "WRONG", "skipped")))
    return 0 if "ok" in outcomes and "WRONG" not in outcomes else 1


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        answer_in_child(*sys.argv[2:])
    if len(sys.argv) > 2 or sys.argv[1:] in (["-h"], ["--help"]):
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
