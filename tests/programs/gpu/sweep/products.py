"""cuBLAS and cuBLASLt, in shapes that leave tiles partly filled, and the library kernels behind PyTorch's sorting."""

from functools import partial

import torch
from on_torch import named, noise, synchronize

__all__ = ["cases", "named", "synchronize"]

TYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.complex64, torch.complex128]
SHAPES = [(1031, 777, 523), (1048, 1528, 776), (24, 40, 20008), (3001, 7, 129), (8, 2056, 1032)]


def matrices(dtype, tensor_float):
    torch.backends.cuda.matmul.allow_tf32 = tensor_float
    for rows, columns, depth in SHAPES:
        left = noise(rows, depth, dtype=dtype)
        torch.mm(left, noise(depth, columns, dtype=dtype))
        torch.nn.functional.linear(left, noise(columns, depth, dtype=dtype), noise(columns, dtype=dtype))
    torch.bmm(noise(37, 67, 131, dtype=dtype), noise(37, 131, 45, dtype=dtype))
    torch.bmm(noise(1001, 7, 5, dtype=dtype), noise(1001, 5, 9, dtype=dtype))
    torch.backends.cuda.matmul.allow_tf32 = False


def vectors(dtype):
    matrix = noise(1531, 1117, dtype=dtype)
    torch.mv(matrix, noise(1117, dtype=dtype))
    torch.mv(matrix.T, noise(1531, dtype=dtype))
    torch.dot(noise(1_000_003, dtype=dtype), noise(1_000_003, dtype=dtype))


def triangular(dtype):
    for batch, size, columns in [(1, 701, 333), (1, 1031, 1), (67, 29, 45)]:
        matrix = noise(batch, size, size, dtype=dtype) / size + torch.eye(size, device="cuda")
        torch.linalg.solve_triangular(matrix, noise(batch, size, columns, dtype=dtype), upper=batch == 1)


def narrow_types():
    left, right = noise(1040, 784), noise(1552, 784)
    one = torch.ones((), device="cuda")
    fp8 = torch.float8_e4m3fn
    torch._scaled_mm(left.to(fp8), right.to(fp8).T, one, one, out_dtype=torch.bfloat16)
    torch._int_mm((left * 9).to(torch.int8), (right * 9).to(torch.int8).T)


def sorting(dtype):
    for shape in [(1_000_003,), (301, 3001), (9001, 100), (17, 50_021), (30_011, 19)]:
        values = (noise(*shape) * 30).to(dtype)
        values.sort(stable=True)
        values.topk(13)
        values.median(-1)
        values.cumsum(-1)
        values.nonzero()
    values.unique(return_inverse=True, return_counts=True)
    values.unique_consecutive(return_counts=True)
    values.mode()


def cases():
    yield "tensor_float", partial(matrices, torch.float32, True)
    yield "narrow_types", narrow_types
    for dtype in TYPES:
        name = str(dtype).removeprefix("torch.")
        yield f"matrices-{name}", partial(matrices, dtype, False)
        yield f"vectors-{name}", partial(vectors, dtype)
        if dtype.itemsize > 2:
            yield f"triangular-{name}", partial(triangular, dtype)
    for dtype in [torch.float32, torch.int64, torch.float16]:
        yield f"sorting-{str(dtype).removeprefix('torch.')}", partial(sorting, dtype)
