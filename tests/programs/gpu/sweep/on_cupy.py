"""What the groups that use CuPy share. They make their data on the host, since CuPy compiles each kernel of its own."""

import contextlib
import warnings

import cupy
import numpy

warnings.simplefilter("ignore")
random = numpy.random.default_rng(0)


def synchronize():
    cupy.cuda.runtime.deviceSynchronize()


@contextlib.contextmanager
def named(name):
    """Names a case's launches. The check copies all of the process's memory for each, so the cache is kept small."""
    cupy.get_default_memory_pool().free_all_blocks()
    cupy.cuda.nvtx.RangePush(name)
    try:
        yield
    finally:
        cupy.cuda.nvtx.RangePop()


def host_noise(shape, dtype):
    """Small whole numbers. Their sums are exact in any order, so kernels that add with atomics can be compared."""
    values = random.integers(-30, 31, shape)
    if numpy.dtype(dtype).kind == "c":
        values = values + 1j * random.integers(-30, 31, shape)
    return values.astype(dtype)


def noise(shape, dtype, order="C"):
    return cupy.asarray(numpy.asarray(host_noise(shape, dtype), order=order))
