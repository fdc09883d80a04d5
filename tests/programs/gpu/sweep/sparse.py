"""cuSPARSE, on matrices whose rows hold from no element to thousands."""

from functools import cache, partial

import cupy
import cupyx.scipy.sparse
import numpy
import scipy.sparse
from cupyx import cusparse
from on_cupy import host_noise, named, noise, random, synchronize

__all__ = ["cases", "named", "synchronize"]


@cache
def uneven(size, dtype):
    lengths = numpy.minimum(random.pareto(1.2, size) * 6, size // 4).astype(int)
    rows = numpy.repeat(numpy.arange(size), lengths)
    columns = random.integers(0, size, len(rows))
    return scipy.sparse.csr_matrix((host_noise(len(rows), dtype), (rows, columns)), shape=(size, size))


def on_device(host):
    matrix = getattr(cupyx.scipy.sparse, f"{host.format}_matrix")(host)
    matrix.has_canonical_format = True
    return matrix


def product(dtype):
    even = scipy.sparse.random(3000, 3000, density=0.015, format="csr", dtype=dtype, random_state=1)
    for host in (even, uneven(5003, dtype)):
        matrix = on_device(host)
        expected = host @ host
        assert abs(cusparse.spgemm(matrix, matrix).get() - expected).max() < 1e-3 * abs(expected).max()


def with_dense(dtype, layout):
    matrix = on_device(uneven(30_011, dtype).asformat(layout))
    for transposed in (False, True):
        cusparse.spmv(matrix, noise(30_011, dtype), transa=transposed)
        for columns in (3, 45):
            cusparse.spmm(matrix, noise((30_011, columns), dtype, "F"), transa=transposed)


def conversions(dtype):
    matrix = on_device(uneven(30_011, dtype))
    cusparse.csc2csrEx2(cusparse.csr2cscEx2(matrix))
    coordinates = cusparse.csr2coo(matrix, matrix.data.copy(), matrix.indices.copy())
    cusparse.coosort(coordinates, "c")
    cusparse.coosort(coordinates, "r")
    cusparse.csrsort(cusparse.coo2csr(coordinates))
    dense = cusparse.sparseToDense(on_device(uneven(2003, dtype)))
    for layout in ("csr", "csc", "coo"):
        cusparse.denseToSparse(dense, format=layout)


def addition(dtype):
    host = uneven(30_011, dtype)
    cusparse.csrgeam2(on_device(host), on_device(host.T.tocsr()), 2, 3)


def dominant(dtype):
    return (uneven(5003, dtype) + 50_000 * scipy.sparse.eye(5003, dtype=dtype)).tocsr()


def triangular(dtype):
    matrix = on_device(scipy.sparse.tril(dominant(dtype), format="csr"))
    cusparse.spsm(matrix, noise(5003, dtype))
    cusparse.spsm(matrix, noise((5003, 19), dtype, "F"))


def incomplete_factors(dtype):
    cusparse.csrilu02(on_device(dominant(dtype)))


def thrust(dtype):
    cupy.sort(noise(1_000_003, dtype))
    cupy.argsort(noise((301, 1777), dtype))


def cases():
    for dtype in ("float32", "float64", "complex64"):
        for case in (product, conversions, addition, triangular, incomplete_factors, thrust):
            yield f"{case.__name__}-{dtype}", partial(case, dtype)
        for layout in ("csr", "coo", "csc"):
            yield f"{layout}_with_dense-{dtype}", partial(with_dense, dtype, layout)
