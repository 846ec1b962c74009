"""Asks ptxas which instructions a chip takes, and nvdisasm whether they are native."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .model import CheckError, Evidence, Findings, Support, record
from .nvidia_probes import PROBES, Probe
from .tools import run, version_of

NOT_ON_THIS_CHIP = re.compile(
    r"requires \.target|not supported on \.target|cannot be compiled for architecture"
)
REGISTER_BANKS = [("r", "b32", 16), ("f", "f32", 8), ("d", "f64", 4), ("q", "b64", 2)]
HEADER_LINES = 3


def _kernel(index: int, probe: Probe) -> str:
    """A kernel on one line, so that an error's line number names the probe."""
    registers = [(f"%{bank}{i}", kind) for bank, kind, size in REGISTER_BANKS for i in range(size)]
    # Each register is loaded before the probe and stored after it, or ptxas would drop the probe.
    return " ".join(
        [
            f".visible .entry probe{index}(.param .u64 data) .maxntid 128 .minnctapersm 1 {{",
            ".reg .b64 %base; .reg .b16 %h; .reg .pred %p;",
            *(f".reg .{kind} %{bank}<{size}>;" for bank, kind, size in REGISTER_BANKS),
            "ld.param.u64 %base, [data];",
            *(f"ld.global.{kind} {r}, [%base+{8 * i}];" for i, (r, kind) in enumerate(registers)),
            "setp.ne.b32 %p, %r15, 0; cvt.u16.u32 %h, %r14;",
            probe.ptx,
            *(
                f"st.global.{kind} [%base+{512 + 8 * i}], {r};"
                for i, (r, kind) in enumerate(registers)
            ),
            "ret; }",
        ]
    )


class Ptxas:
    def __init__(self, path: Path) -> None:
        self.path = path
        release = version_of(path, r"release (\d+\.\d+)")
        self.name = f"ptxas {release}"
        # Older releases lack some of the probes' syntax.
        self.usable = tuple(map(int, release.split("."))) >= (12, 9)
        listed = re.findall(r"\d+\.\d+", run(path, "--list-version").stdout)
        self._isa = listed[-1] if listed else "8.8"
        self._targets = set(re.findall(r"'(sm_\d+a?)'", run(path, "--help").stdout))

    def knows(self, chip: str) -> bool:
        return self.usable and chip in self._targets

    def assemble(self, chip: str, cubin: Path) -> dict[int, str]:
        """Assembles every probe that it can. Returns the errors of the others, by index."""
        target = f"{chip}a" if f"{chip}a" in self._targets else chip
        source = cubin.with_suffix(".ptx")
        rejected: dict[int, str] = {}
        while True:
            header = [f".version {self._isa}", f".target {target}", ".address_size 64"]
            kernels = ["" if i in rejected else _kernel(i, p) for i, p in enumerate(PROBES)]
            source.write_text("\n".join([*header, *kernels, ""]))
            result = run(self.path, "-arch", target, source, "-o", cubin)
            if result.returncode == 0:
                return rejected
            before = len(rejected)
            for line, error in re.findall(r"line (\d+); error *: *(.*)", result.stderr):
                if not NOT_ON_THIS_CHIP.search(error):
                    raise CheckError(f"{self.name} rejects a probe for {chip} as wrong: {error}")
                rejected.setdefault(int(line) - HEADER_LINES - 1, error)
            if len(rejected) == before:
                raise CheckError(f"{self.name} failed for {chip}: {result.stderr.strip()}")


def _disassemble(cubin: Path, disassemblers: Sequence[Path]) -> dict[int, str] | None:
    """Each probe's machine code, by index."""
    for nvdisasm in disassemblers:
        result = run(nvdisasm, "--print-code", "--no-dataflow", cubin)
        pieces = re.split(r"^\.text\.probe(\d+):", result.stdout, flags=re.MULTILINE)
        if result.returncode == 0 and len(pieces) > 1:
            return {int(index): code for index, code in zip(pieces[1::2], pieces[2::2])}
    return None


def examine(chip: str, ptxas: Ptxas, disassemblers: Sequence[Path]) -> Findings:
    with tempfile.TemporaryDirectory() as directory:
        cubin = Path(directory, "probes.cubin")
        rejected = ptxas.assemble(chip, cubin)
        code = _disassemble(cubin, disassemblers)
    findings: Findings = {}
    for index, probe in enumerate(PROBES):
        if index in rejected:
            evidence = Evidence(Support.ABSENT, f"{ptxas.name} says: {rejected[index]}")
        elif probe.features == "matrix_fp64" or (chip, probe.features) == ("sm_107", "matrix_int8"):
            evidence = Evidence(
                Support.UNTOLD, "ptxas emits the opcode where NVIDIA lists no such unit"
            )
        elif probe.features == "wave64" and code is None:
            evidence = Evidence(Support.UNTOLD, "no nvdisasm here reads this chip's code")
        elif code is None:
            evidence = Evidence(Support.ACCEPTED, "no nvdisasm here reads this chip's code")
        elif match := re.search(probe.native, code[index]):
            evidence = Evidence(Support.NATIVE, f"{ptxas.name} emits {match[0]}")
        else:
            evidence = Evidence(Support.ABSENT, f"{ptxas.name} emits no native instruction")
        record(findings, probe.features, evidence)
    return findings
