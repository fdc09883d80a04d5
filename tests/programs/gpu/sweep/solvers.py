"""cuSOLVER's factorisations, of one large matrix and of many small ones."""

from functools import partial

import torch
from on_torch import named, noise, synchronize
from torch import linalg

__all__ = ["cases", "named", "synchronize"]


def positive(matrix):
    return matrix @ matrix.mH + torch.eye(matrix.shape[-1], device="cuda")


SOLVERS = {
    "lu": lambda matrix: linalg.solve(matrix, matrix[..., :7]),
    "inverse": linalg.inv,
    "cholesky": lambda matrix: torch.cholesky_solve(matrix[..., :1], linalg.cholesky(positive(matrix))),
    "qr": lambda matrix: linalg.qr(matrix[:3, :, :-5]),
    "least_squares": lambda matrix: linalg.lstsq(matrix[..., :-5], matrix[..., :3]),
    "eigenvalues": lambda matrix: linalg.eigh(positive(matrix)),
    "jacobi_svd": lambda matrix: linalg.svd(matrix[..., :211, :157], driver="gesvdj"),
    "svd": lambda matrix: linalg.svd(matrix[:1, :211, :157], driver="gesvd"),
    "ldl": lambda matrix: linalg.ldl_factor((matrix + matrix.mT)[:1]),
}


def solve(solver, dtype):
    for shape in [(1, 613, 613), (203, 27, 27)]:
        solver(noise(*shape, dtype=dtype))


def cases():
    torch.backends.cuda.preferred_linalg_library("cusolver")
    for dtype in (torch.float32, torch.float64, torch.complex64):
        for name, solver in SOLVERS.items():
            yield f"{name}-{str(dtype).removeprefix('torch.')}", partial(solve, solver, dtype)
