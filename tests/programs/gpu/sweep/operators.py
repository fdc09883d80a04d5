"""PyTorch's own samples of each of its operators (OpInfo), enlarged, forwards and backwards.

The samples have a few dozen elements, which would hide every fault that depends on timing. So their tensors are
stretched, and filled with random picks of their own values, which keeps those in the operator's domain.
"""

import functools
import importlib.util
import itertools
import sys
import types
import unittest
import zlib

import torch
from on_torch import named, signs_like, synchronize, unchecked
from torch.utils._pytree import tree_leaves, tree_map

__all__ = ["cases", "named", "synchronize"]

# PyTorch's test helpers derive a class from this package's, which the samples never use.
if importlib.util.find_spec("expecttest") is None:
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase)

ELEMENTS = 300_000
# For factorisations and convolutions, whose work grows faster. The groups `solvers` and `networks` have large ones.
MATRIX_ELEMENTS = 12_000
MOST_STRETCH = 1501
SAMPLES = 3
OTHER_TYPES = [torch.bfloat16, torch.float64, torch.int64, torch.float16, torch.uint8]
# The values of these operators' arguments must fit each other, and a kernel asserts that they do.
RIGID = ("embedding_bag", "_segment_reduce", "repeat_interleave", "ctc_loss", "max_unpool", "multinomial", "lu_unpack")
RIGID += ("lu_solve", "ldl_solve", "tensor_split", "masked_scatter", "as_strided")
# These make tensors whose size is a product of those of their inputs.
GROWING = ("combinations", "cartesian_prod", "meshgrid", "kron", "outer", "diag", "vander", "block_diag", "addr")
# PyTorch has no gradient for arbitrary weights of its outputs.
FORWARD_ONLY = ("linalg.eig",)
CPU_ONLY = ("sparse.mm.reduce",)


def is_dense(value):
    return isinstance(value, torch.Tensor) and value.layout == torch.strided and value.is_cuda


@unchecked()
def stretched(tensor, factor, dimensions):
    if not is_dense(tensor) or tensor.numel() == 0:
        return tensor
    shape = [size * factor if size > 1 and axis < dimensions else size for axis, size in enumerate(tensor.shape)]
    picks = torch.randint(tensor.numel(), shape, device="cuda")
    return tensor.detach().take(picks).requires_grad_(tensor.requires_grad)


def versions(arguments, elements):
    """The arguments stretched in every dimension, then only in the first, and then as they are."""
    tensors = list(filter(is_dense, tree_leaves(arguments)))
    for dimensions in (64, 1) if elements and tensors else ():
        factor = MOST_STRETCH
        for tensor in tensors:
            growing = sum(size > 1 for size in tensor.shape[:dimensions])
            if growing and tensor.numel():
                factor = min(factor, int((elements / tensor.numel()) ** (1 / growing)))
        if factor > 1:
            yield tree_map(functools.partial(stretched, factor=factor | 1, dimensions=dimensions), arguments)
    yield arguments


def apply(operator, arguments):
    first, rest, keywords = arguments
    outputs = [each for each in tree_leaves(operator(first, *rest, **keywords)) if is_dense(each)]
    outputs = [each for each in outputs if each.requires_grad]
    inputs = [each for each in tree_leaves(arguments) if is_dense(each) and each.requires_grad]
    if outputs and inputs:
        torch.autograd.grad(outputs, inputs, [signs_like(each) for each in outputs], allow_unused=True)


def elements_for(operator):
    if any(part in operator.name for part in RIGID):
        return 0
    if any(part in operator.name for part in GROWING):
        return 150
    factorises = ("linalg", "svd", "lu", "qr", "cholesky", "pca", "pinverse", "geqrf", "ormqr", "matrix_exp", "logdet")
    if "conv" in operator.name:
        return MATRIX_ELEMENTS
    return MATRIX_ELEMENTS if operator.name.startswith(factorises) else ELEMENTS


def size(sample):
    return sum(each.numel() for each in tree_leaves((sample.input, sample.args)) if is_dense(each))


def run(operator, dtype):
    grad = operator.supports_autograd and dtype.is_floating_point and dtype in operator.supported_backward_dtypes("cuda")
    grad = grad and operator.name not in FORWARD_ONLY
    with unchecked():
        samples = list(itertools.islice(operator.sample_inputs("cuda", dtype, requires_grad=grad), 40))
    # The larger half, at even steps, so that the samples differ in their options.
    samples = sorted(samples, key=size, reverse=True)[: max(len(samples) // 2, SAMPLES)]
    errors = []
    chosen = samples[:: max(len(samples) // SAMPLES, 1)][:SAMPLES]
    for sample in chosen:
        for arguments in versions((sample.input, sample.args, sample.kwargs), elements_for(operator)):
            try:
                apply(operator, arguments)
                break
            except Exception as error:
                # Stretching may break a rule of the operator. If a kernel has failed, this raises.
                synchronize()
                last_error = repr(error)
        else:
            errors.append(last_error)
    if chosen and len(errors) == len(chosen):
        raise RuntimeError(f"none of its samples ran: {errors[0]}")


def cases():
    from torch.testing._internal.common_methods_invocations import op_db

    # An output that stretching has made huge is then an error like any other.
    torch.cuda.set_per_process_memory_fraction((1 << 30) / torch.cuda.get_device_properties(0).total_memory)
    for index in range(2):
        for operator in (each for each in op_db if each.full_name not in CPU_ONLY):
            supported = operator.supported_dtypes("cuda")
            others = [dtype for dtype in OTHER_TYPES if dtype in supported]
            chosen = [torch.float32] if torch.float32 in supported else []
            chosen += [others[zlib.crc32(operator.full_name.encode()) % len(others)]] if others else []
            for dtype in chosen[index : index + 1]:
                yield f"{operator.full_name}-{str(dtype).removeprefix('torch.')}", functools.partial(run, operator, dtype)
