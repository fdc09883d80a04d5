// Is killed while hundreds of slow launches are queued, and first prints how many have finished.
#include "check.h"
#include <csignal>

__global__ void slow(volatile unsigned *finished) {
  for (int k = 0; k < 100; k++) __nanosleep(10000);
  *finished = *finished + 1;
}

int main() {
  volatile unsigned *finished;
  CUDA(cudaMallocHost((void **)&finished, 4));
  *finished = 0;
  for (int k = 0; k < 100; k++) slow<<<1, 1>>>(finished);
  CUDA(cudaDeviceSynchronize());
  for (int k = 0; k < 500; k++) slow<<<1, 1>>>(finished);
  while (*finished < 390) {}
  printf("%u\n", *finished);
  fflush(stdout);
  raise(SIGKILL);
}
