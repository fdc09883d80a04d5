// With namesake_main.cu, a program that has two static kernels of one signature. -DEDIT=1 changes the code of both.
#ifndef EDIT
#define EDIT 0
#endif

static __global__ void kernel(unsigned *data, int steps) {
  unsigned state = *data;
#pragma unroll 1
  for (int step = 0; step < steps; step++) state = state * (1664525 + 2 * EDIT) + 1013904223;
  *data = state;
}

void launch_namesake(unsigned *data) { kernel<<<1, 32>>>(data, 10000); }
