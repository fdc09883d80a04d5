// A kernel with long stretches that only large arguments reach, between short ones that every launch runs.
extern "C" __global__ void rare_paths(unsigned *values, unsigned mode) {
  unsigned value = values[threadIdx.x];
#pragma unroll
  for (unsigned stage = 0; stage < 4; stage++) {
    if (mode > 100 + stage) {
#pragma unroll
      for (unsigned step = 0; step < 16; step++) value = values[value % 61] * 3 + step;
    }
    values[128 * (stage + 1) + threadIdx.x] = value;
  }
}
