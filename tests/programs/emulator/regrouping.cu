// One warp, whose lanes leave a loop at different times. `data` has 32 numbers of trips, then room for 32 results.
#include "common.h"

extern "C" __global__ void plain_loop(unsigned *data) {
  unsigned trips = data[threadIdx.x], value = threadIdx.x, k = 0;
#pragma unroll 1
  do value = mix(value); while (++k < trips);
  data[32 + threadIdx.x] = value + __activemask();
}

// The volatile load puts a YIELD in the loop.
extern "C" __global__ void yielding_loop(volatile unsigned *data) {
#pragma unroll 1
  for (unsigned k = 0; k < data[threadIdx.x]; k++) {}
  data[32 + threadIdx.x] = __activemask();
}
