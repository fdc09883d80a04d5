"""Small programs on the frameworks that bring their own kernels. Usage: python frameworks.py NAME"""

import os
import sys


def run_jax():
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
