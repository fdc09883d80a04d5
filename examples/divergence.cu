// The same work, twice. One particle in eight needs many more steps than the others.
//
// A warp runs until its slowest lane is done. With the slow particles scattered, every warp has a few, and most of
// its lanes idle. With them grouped, only one warp in eight is slow, and all its lanes work.
#include <cstdio>

constexpr int COUNT = 1 << 14, FEW = 4, MANY = 200;

__host__ __device__ unsigned advance(unsigned state, int steps) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (int step = 0; step < steps; step++)
    state = state * 1664525 + 1013904223;
  return state;
}

__global__ void scattered(unsigned *states) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int steps = i % 8 == 0 ? MANY : FEW;
  states[i] = advance(states[i], steps);
}

__global__ void grouped(unsigned *states) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int steps = i < COUNT / 8 ? MANY : FEW;
  states[i] = advance(states[i], steps);
}

int main() {
  unsigned *states;
  if (cudaMallocManaged(&states, COUNT * sizeof *states) != cudaSuccess) return 1;
  for (int i = 0; i < COUNT; i++) states[i] = i;

  scattered<<<COUNT / 256, 256>>>(states);
  grouped<<<COUNT / 256, 256>>>(states);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;

  int right = 0;
  for (int i = 0; i < COUNT; i++)
    right += states[i] == advance(i, (i % 8 == 0 ? MANY : FEW) + (i < COUNT / 8 ? MANY : FEW));
  printf("%d of %d particles are where they should be\n", right, COUNT);
  return right != COUNT;
}
