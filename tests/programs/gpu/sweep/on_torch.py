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


def noise(*shape, dtype=torch.float32, grad=False):
    return torch.randn(*shape, device="cuda", dtype=dtype, requires_grad=grad)


def backward(output):
    output.backward(torch.randn_like(output))
