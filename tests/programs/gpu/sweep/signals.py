"""cuFFT, in sizes with small, large and prime factors, and each of cuRAND's generators with each distribution."""

from functools import partial

import cupy
from cupy.cuda import cufft
from cupy_backends.cuda.libs import curand
from on_cupy import named, noise, synchronize

__all__ = ["cases", "named", "synchronize"]

LENGTHS = [17, 64, 243, 1000, 1009, 4096, 6006, 30_011, 1 << 18]
TRANSFORMS = {
    "c2c": (cufft.CUFFT_C2C, "complex64", "complex64"),
    "r2c": (cufft.CUFFT_R2C, "float32", "complex64"),
    "c2r": (cufft.CUFFT_C2R, "complex64", "float32"),
    "z2z": (cufft.CUFFT_Z2Z, "complex128", "complex128"),
    "d2z": (cufft.CUFFT_D2Z, "float64", "complex128"),
}
GENERATORS = ["PSEUDO_XORWOW", "PSEUDO_MRG32K3A", "PSEUDO_MTGP32", "PSEUDO_MT19937", "PSEUDO_PHILOX4_32_10"]
GENERATORS += ["QUASI_SOBOL32", "QUASI_SCRAMBLED_SOBOL64"]
NUMBERS = 1_000_006


def transform(kind, source, target, length):
    batch = 600_000 // length | 1
    plan = cufft.Plan1d(length, kind, batch)
    plan.fft(noise((batch, length), source), cupy.empty((batch, length), target), cufft.CUFFT_FORWARD)


def volumes():
    for shape in [(617, 750), (45, 77, 128)]:
        cupy.fft.fftn(noise(shape, "complex64"))
        cupy.fft.rfftn(noise(shape, "float64"))


def generate(name):
    generator = curand.createGenerator(getattr(curand, f"CURAND_RNG_{name}"))
    numbers = cupy.empty(NUMBERS, "float64")
    output = (generator, numbers.data.ptr, NUMBERS)
    curand.generateUniform(*output)
    curand.generateUniformDouble(*output)
    curand.generateNormal(*output, 0, 1)
    curand.generateNormalDouble(*output, 0, 1)
    curand.generateLogNormal(*output, 0, 1)
    for mean in (3.5, 200, 5000):
        curand.generatePoisson(*output, mean)
    synchronize()
    curand.destroyGenerator(generator)


def cases():
    for name in GENERATORS:
        yield name.lower(), partial(generate, name)
    yield "volumes", volumes
    for name, arguments in TRANSFORMS.items():
        for length in LENGTHS:
            yield f"{name}-{length}", partial(transform, *arguments, length)
