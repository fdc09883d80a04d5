"""What the groups that use PyTorch share."""

import contextlib
import warnings

import torch

warnings.simplefilter("ignore")
torch.set_num_threads(1)
synchronize = torch.cuda.synchronize


@contextlib.contextmanager
def named(name):
    """Names a case's launches. The check copies all of the process's memory for each, so the cache is kept small."""
    torch.manual_seed(0)
    if torch.cuda.memory_reserved() > 192 << 20:
        torch.cuda.empty_cache()
    with torch.cuda.nvtx.range(name):
        yield


@contextlib.contextmanager
def unchecked():
    """Every process makes its data with the same few kernels, and comparing those again and again wastes time."""
    torch.cuda.profiler.stop()
    try:
        yield
    finally:
        torch.cuda.profiler.start()


@unchecked()
def noise(*shape, dtype=torch.float32, grad=False):
    return torch.randn(*shape, device="cuda", dtype=dtype, requires_grad=grad)


@unchecked()
def signs_like(tensor):
    """-1, 0 and 1. Sums of these are exact in any order, so kernels that add with atomics can be compared."""
    return torch.empty_like(tensor, dtype=torch.int8).random_(-1, 2).to(tensor.dtype)


def backward(output):
    output.backward(signs_like(output))
