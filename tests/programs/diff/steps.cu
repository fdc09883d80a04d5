// Launches the kernels that its arguments name, each as KERNEL:STEPS[:THREADS[:TIMES]]. A kernel's count grows with its
// steps. All have the same machine code, but for `other`.
#include <cstdio>
#include <cstring>

__device__ __forceinline__ void advance(unsigned *data, int steps, unsigned factor) {
  unsigned state = data[threadIdx.x];
#pragma unroll 1
  for (int step = 0; step < steps; step++) state = state * factor + 1013904223;
  data[threadIdx.x] = state;
}

__global__ void a(unsigned *data, int steps) { advance(data, steps, 1664525); }
__global__ void b(unsigned *data, int steps) { advance(data, steps, 1664525); }
__global__ void c(unsigned *data, int steps) { advance(data, steps, 1664525); }
__global__ void other(unsigned *data, int steps) { advance(data, steps, 69069); }
template <int Tile> __global__ void k(unsigned *data, int steps) { advance(data, steps, 1664525); }
namespace tuned {
template <int Tile> __global__ void m(unsigned *data, int steps) { advance(data, steps, 1664525); }
}

int main(int count, char **arguments) {
  const struct { const char *name; void (*kernel)(unsigned *, int); } kernels[] = {
      {"a", a}, {"b", b}, {"c", c}, {"other", other}, {"k1", k<1>}, {"k2", k<2>}, {"k3", k<3>}, {"k4", k<4>},
      {"m1", tuned::m<1>}, {"m2", tuned::m<2>}};
  unsigned *data;
  cudaMalloc(&data, 8192);
  cudaMemset(data, 0, 8192);
  // A launch of the kernel `lost` is one of `b`, into a stream that has been destroyed.
  cudaStream_t destroyed;
  cudaStreamCreate(&destroyed);
  cudaStreamDestroy(destroyed);
  for (int position = 1; position < count; position++) {
    char name[8] = "";
    int steps = 0, threads = 32, times = 1;
    sscanf(arguments[position], "%7[^:]:%d:%d:%d", name, &steps, &threads, &times);
    if (!strcmp(name, "lost")) b<<<1, threads, 0, destroyed>>>(data, steps);
    for (auto each : kernels)
      for (int turn = 0; turn < times && !strcmp(name, each.name); turn++) each.kernel<<<1, threads>>>(data, steps);
  }
  return cudaDeviceSynchronize();
}
