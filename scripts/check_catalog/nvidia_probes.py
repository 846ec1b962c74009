"""One PTX instruction for each way in which an NVIDIA chip can have a feature."""

from __future__ import annotations

from typing import NamedTuple


class Probe(NamedTuple):
    features: str
    ptx: str  # One line, over the registers that nvidia.py declares.
    native: str  # What the disassembly holds unless ptxas emulated it.


def _vector(bank: str, count: int, first: int = 0) -> str:
    return "{" + ",".join(f"%{bank}{first + i}" for i in range(count)) + "}"


def _mma(kind: str, b_registers: int = 2, extra: str = "", op: str = "mma") -> str:
    sum_, a, b = _vector("f", 4), _vector("r", 4), _vector("r", b_registers, 4)
    shape, types = kind.split(".", 1)
    return f"{op}.sync.aligned.{shape}.row.col.{types} {sum_}, {a}, {b}, {sum_}{extra};"


def _scaled_mma(shape: str, kind: str, scales: int, element: str, scale: str) -> str:
    types = f"f32.{element}.{element}.f32.{scale}"
    return _mma(
        f"{shape}.kind::{kind}.block_scale.scale_vec::{scales}X.{types}",
        extra=", %r8, {0,0}, %r9, {0,0}",
    )


def _wmma(types: str, sum_: str, registers: int) -> str:
    a, b = _vector("r", registers), _vector("r", registers, registers)
    return f"wmma.mma.sync.aligned.row.col.m16n16k16.{types} {sum_}, {a}, {b}, {sum_};"


def _wgmma(kind: str, modifiers: str) -> str:
    return (
        "wgmma.fence.sync.aligned; "
        f"wgmma.mma_async.sync.aligned.{kind} {_vector('f', 4)}, %q0, %q1, %p, {modifiers}; "
        "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
    )


def _tcgen05(kind: str) -> str:
    scales = "[%r2], [%r3], " if "block_scale" in kind else ""
    return f"tcgen05.mma.cta_group::1.kind::{kind} [%r0], %q0, %q1, %r1, {scales}%p;"


def _tensor_copy(destination: str, multicast: bool) -> str:
    qualifier, mask = (".multicast::cluster", ", %h") if multicast else ("", "")
    return (
        f"cp.async.bulk.tensor.2d.shared::{destination}.global.mbarrier::complete_tx::bytes"
        f"{qualifier} [%r0], [%q0, {{%r1,%r2}}], [%r3]{mask};"
    )


def _warp_size_is(lanes: int) -> Probe:
    # ptxas folds the product into a constant that no other instruction holds.
    ptx = "mul.lo.u32 %r1, WARP_SZ, 0x1234567; xor.b32 %r0, %r0, %r1;"
    return Probe(f"wave{lanes}", ptx, hex(lanes * 0x1234567))


PROBES = [
    Probe("matrix_fp16", _wmma("f32.f32", _vector("f", 8), 8), r"\bHMMA"),
    Probe("matrix_int8", _wmma("s32.s8.s8.s32", _vector("r", 8, 8), 2), r"\bIMMA"),
    Probe("matrix_bf16", _mma("m16n8k16.f32.bf16.bf16.f32"), r"\bHMMA\S*BF16"),
    Probe("matrix_tf32", _mma("m16n8k8.f32.tf32.tf32.f32"), r"\bHMMA\S*TF32"),
    Probe(
        "matrix_fp64",
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%d0,%d1}, {%d2}, {%d3}, {%d0,%d1};",
        r"\bDMMA",
    ),
    Probe(
        "matrix_sparse",
        _mma("m16n8k32.f32.f16.f16.f32", 4, ", %r8, 0", op="mma.sp::ordered_metadata"),
        r"\bHMMA\.SP",
    ),
    Probe("matrix_fp8_ocp", _mma("m16n8k32.f32.e4m3.e4m3.f32"), r"\bQMMA"),
    Probe("matrix_fp6", _mma("m16n8k32.kind::f8f6f4.f32.e3m2.e3m2.f32"), r"\bQMMA\S*E3M2"),
    Probe("matrix_fp4", _mma("m16n8k32.kind::f8f6f4.f32.e2m1.e2m1.f32"), r"\bQMMA\S*E2M1"),
    Probe("matrix_mxfp8", _scaled_mma("m16n8k32", "mxf8f6f4", 1, "e4m3", "ue8m0"), r"\bQMMA\.SF"),
    Probe("matrix_mxfp4", _scaled_mma("m16n8k64", "mxf4", 2, "e2m1", "ue8m0"), r"\bOMMA\.SF"),
    Probe("matrix_nvfp4", _scaled_mma("m16n8k64", "mxf4nvf4", 4, "e2m1", "ue4m3"), r"\bOMMA\.SF"),
    Probe("wgmma", _wgmma("m64n8k16.f32.f16.f16", "1, 1, 0, 0"), r"\bHGMMA"),
    Probe("matrix_fp8_ocp", _wgmma("m64n8k32.f32.e4m3.e4m3", "1, 1"), r"\bQGMMA"),
    Probe("tcgen05", _tcgen05("f16"), r"\bUTCHMMA"),
    # A run-time descriptor picks among these three types.
    Probe("matrix_fp8_ocp matrix_fp6 matrix_fp4", _tcgen05("f8f6f4"), r"\bUTCQMMA"),
    Probe("matrix_mxfp8", _tcgen05("mxf8f6f4.block_scale.block32"), r"\bUTCQMMA"),
    Probe("matrix_mxfp4", _tcgen05("mxf4.block_scale.block32"), r"\bUTCOMMA"),
    Probe("matrix_nvfp4", _tcgen05("mxf4nvf4.block_scale.block16"), r"\bUTCOMMA"),
    Probe("cp_async", "cp.async.cg.shared.global [%r0], [%q0], 16; cp.async.wait_all;", "LDGSTS"),
    Probe("tma", _tensor_copy("cta", multicast=False), r"\bUTMALDG"),
    Probe("tma_multicast", _tensor_copy("cluster", multicast=True), r"\bUTMALDG\S*MULTICAST"),
    Probe("clusters", "barrier.cluster.arrive; barrier.cluster.wait;", r"\bUCGABAR"),
    Probe("setmaxnreg", "setmaxnreg.inc.sync.aligned.u32 256;", r"\bUSETMAXREG"),
    Probe("pdl", "griddepcontrol.wait; griddepcontrol.launch_dependents;", r"\bACQBULK"),
    Probe("stmatrix", "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r0], {%r1};", r"\bSTSM"),
    Probe(
        "atomic_add_bf16",
        "atom.global.add.noftz.bf16x2 %r0, [%q0], %r1;",
        r"\bATOMG?\.\S*ADD\.BF16",
    ),
    _warp_size_is(32),
    _warp_size_is(64),
]
