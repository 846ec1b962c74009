"""Runs one kernel on device 0 and checks its result: kernels.py NAME."""

import sys

import torch
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel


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


def attention(backend):
    q, k, v = (torch.randn(1, 2, 128, 64, device="cuda", dtype=torch.half) for _ in range(3))
    with sdpa_kernel(backend):
        result = torch.nn.functional.scaled_dot_product_attention(q, k, v)
    assert torch.allclose(result, (q @ k.mT / 8).softmax(-1) @ v, atol=1e-2)


KERNELS = {
    "tma": tma,
    "fp8": fp8,
    "flash": lambda: attention(SDPBackend.FLASH_ATTENTION),
    "efficient": lambda: attention(SDPBackend.EFFICIENT_ATTENTION),
    "cudnn": lambda: attention(SDPBackend.CUDNN_ATTENTION),
}

if __name__ == "__main__":
    KERNELS[sys.argv[1]]()
