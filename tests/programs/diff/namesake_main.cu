// Its argument is the number of steps of its own kernel, which does far less than its namesake in namesake.cu.
#include <cstdlib>

#ifndef EDIT
#define EDIT 0
#endif

static __global__ void kernel(unsigned *data, int steps) {
  unsigned state = *data;
#pragma unroll 1
  for (int step = 0; step < steps; step++) state = (state ^ (state >> (3 + EDIT))) * 5;
  *data = state;
}

void launch_namesake(unsigned *data);

int main(int, char **arguments) {
  unsigned *data;
  cudaMalloc(&data, sizeof *data);
  launch_namesake(data);
  kernel<<<1, 32>>>(data, atoi(arguments[1]));
  return cudaDeviceSynchronize();
}
