// Says which of its codes runs. Its PTX is for another architecture than its machine code, so the two differ.
#include <cstdio>

extern "C" __global__ void which(int *out) {
#ifdef __CUDA_ARCH__
  *out = __CUDA_ARCH__;
#endif
}

int main() {
  int *out, found = 0;
  cudaMalloc(&out, sizeof found);
  which<<<1, 1>>>(out);
  if (cudaError_t error = cudaGetLastError()) return printf("%s\n", cudaGetErrorName(error)), 1;
  cudaMemcpy(&found, out, sizeof found, cudaMemcpyDeviceToHost);
  printf("%d: ok\n", found);
}
