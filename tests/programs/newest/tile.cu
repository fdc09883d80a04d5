// A Tile kernel beside a usual one. It is launched with a block of one thread, and runs with as many as it needs.
#include "common.h"
#include <cuda_tile.h>

namespace ct = cuda::tiles;

__global__ void fill(float *out) { out[threadIdx.x] = threadIdx.x; }

extern "C" __tile_global__ void twice(float *in, float *out) {
  auto offsets = ct::iota<ct::tile<int, ct::shape<32>>>();
  ct::store(out + offsets, ct::load(in + offsets) * 2.0f);
}

int main() {
  float *in = zeros<float>(32), *out = zeros<float>(32);
  fill<<<1, 32>>>(in);
  twice<<<1, 1>>>(in, out);
  EXPECT(download(out, 32)[5] == 10);
  puts("tile: ok");
}
