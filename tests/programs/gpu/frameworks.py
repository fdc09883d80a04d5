"""Small programs on the frameworks that bring their own kernels. Usage: python frameworks.py NAME"""

import os
import sys


def run_jax():
    # JAX would take most of the GPU's memory, which other checks need at the same time.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp

    def loss(weights, batch):
        return jnp.sort(jax.nn.softmax(batch @ weights), axis=1)[:, -1].sum()

    weights, batch = jnp.zeros((128, 64)), jnp.ones((256, 128))
    value, gradient = jax.jit(jax.value_and_grad(loss))(weights, batch)
    assert jax.default_backend() == "gpu" and abs(float(value) - 4) < 1e-3 and gradient.shape == (128, 64)
    assert int(jax.jit(lambda x: jax.lax.fori_loop(0, 10, lambda k, x: x + k, x))(jnp.int32(0))) == 45


def run_cupy():
    import cupy
    import cupyx.scipy.sparse

    values = cupy.arange(10_000, dtype=cupy.float64)
    square = cupy.ElementwiseKernel("T x", "T y", "y = x * x", "square")
    assert float(square(values).sum()) == sum(k * k for k in range(10_000))
    assert bool((cupy.sort(values[::-1]) == values).all())
    for size in (1024, 1000, 1009, 1 << 20):
        assert bool(cupy.allclose(cupy.fft.irfft(cupy.fft.rfft(cupy.arange(size)), size), cupy.arange(size), atol=1e-5))
    matrix = cupy.random.default_rng(0).random((200, 200)) + 20 * cupy.eye(200)
    assert bool(cupy.allclose(matrix @ cupy.linalg.inv(matrix), cupy.eye(200)))
    assert bool(cupy.allclose(cupyx.scipy.sparse.csr_matrix(matrix) @ matrix, matrix @ matrix))


def run_numba():
    import numpy

    # Numba's CUDA target still uses a name that NumPy 2.5 dropped.
    numpy.row_stack = numpy.vstack
    from numba import cuda

    @cuda.jit
    def halve_evens(values):
        index = cuda.grid(1)
        if index < values.size and values[index] % 2 == 0:
            values[index] //= 2

    values = cuda.to_device(numpy.arange(1000))
    halve_evens[8, 128](values)
    assert list(values.copy_to_host()[:5]) == [0, 1, 1, 3, 2]


def run_operators():
    """Library kernels of many kinds must give what the CPU gives."""
    import torch
    from torch.nn import functional

    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    matrix, images, filters = torch.randn(257, 257), torch.randn(3, 8, 37, 41), torch.randn(16, 8, 3, 3)
    operators = [
        lambda m, i, f: m.sort(1).values.cumsum(0),
        lambda m, i, f: m.flatten().topk(100).values,
        lambda m, i, f: (m * 9).int().unique().float(),
        lambda m, i, f: m[m > 1].lgamma().erf(),
        lambda m, i, f: m.median(0).values + m.logsumexp(1) + m.var(1),
        lambda m, i, f: torch.linalg.solve(m.double() + 40 * torch.eye(257, device=m.device), m.double()),
        lambda m, i, f: torch.linalg.svdvals(m.double()[:40]),
        lambda m, i, f: torch.fft.fft2(m).abs(),
        lambda m, i, f: m.relu().to_sparse_csr() @ m,
        lambda m, i, f: functional.max_pool2d(functional.conv2d(i, f, padding=1), 3),
        lambda m, i, f: functional.interpolate(functional.batch_norm(i, None, None, training=True), 50, mode="bicubic"),
        lambda m, i, f: functional.scaled_dot_product_attention(*[i[..., :32].contiguous()] * 3, is_causal=True),
    ]
    for number, operator in enumerate(operators):
        found = operator(matrix.cuda(), images.cuda(), filters.cuda()).cpu()
        assert torch.allclose(found, operator(matrix, images, filters), rtol=1e-3, atol=1e-2), number


def run_compile():
    import torch

    def block(x):
        return torch.nn.functional.gelu(x @ x).softmax(1).sum(0)

    x = torch.randn(256, 256, device="cuda") / 16
    compiled = torch.compile(block, mode="reduce-overhead")
    for _ in range(4):
        assert torch.allclose(compiled(x), block(x), atol=1e-3)


def run_profiler():
    import torch

    x = torch.ones(512, 512, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        assert (x @ x).sum().item() == 512**3
    assert any("reduce_kernel" in event.name for event in profile.events())


def run_ranges():
    import torch

    layer, x = torch.nn.Linear(64, 64).cuda(), torch.ones(8, 64, device="cuda")
    layer(x)
    with torch.cuda.nvtx.range("step"), torch.autograd.profiler.emit_nvtx():
        layer(x).relu().sum().item()


def run_rank():
    import torch

    assert torch.full((1000 * (1 + int(os.environ["RANK"])),), 2.0, device="cuda").mean().item() == 2


def run_children():
    import multiprocessing

    for method in ("fork", "spawn"):
        child = multiprocessing.get_context(method).Process(target=run_numba)
        child.start()
        child.join()
        assert child.exitcode == 0


if __name__ == "__main__":
    globals()[f"run_{sys.argv[1]}"]()
    print(f"{sys.argv[1]}: ok")
