"""Runs one kernel on device 0 and checks its result: kernels.py tma|fp8."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def double_tile(source, target, size: tl.constexpr):
    load = tl.make_tensor_descriptor(source, [size, size], [size, 1], [size, size])
    store = tl.make_tensor_descriptor(target, [size, size], [size, 1], [size, size])
    store.store([0, 0], 2 * load.load([0, 0]))


def tma():
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    source = torch.randn(64, 64, device="cuda")
    target = torch.empty_like(source)
    kernel = double_tile[(1,)](source, target, 64)
    # Triton falls back to plain loads on a chip without TMA, so look at what it generated.
    assert "cp.async.bulk.tensor" in kernel.asm["ptx"]
    assert torch.equal(target, 2 * source)


def fp8():
    a, b = (torch.randint(-2, 3, (128, 128), device="cuda").float() for _ in range(2))
    one = torch.ones((), device="cuda")
    fp8_a, fp8_b = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)
    product = torch._scaled_mm(fp8_a, fp8_b.t(), one, one, out_dtype=torch.float32)
    assert torch.equal(product, a @ b.t())


if __name__ == "__main__":
    {"tma": tma, "fp8": fp8}[sys.argv[1]]()
