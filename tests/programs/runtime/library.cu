// A shared library with a CUDA runtime of its own, whose constructor launches a kernel.
__device__ int total;
__global__ void add(int amount) { total += amount; }

static struct Lifetime {
  Lifetime() { add<<<1, 1>>>(40); }
} lifetime;

extern "C" int library_total() {
  int value = -1;
  add<<<1, 1>>>(2);
  cudaMemcpyFromSymbol(&value, total, sizeof value);
  return value;
}
