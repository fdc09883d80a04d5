// A Tile kernel that loads through tensor maps, which the driver computes and passes behind the kernel's parameters.
#include "common.h"
#include <cuda_tile.h>

namespace ct = cuda::tiles;
using namespace ct::literals;

extern "C" __tile_global__ void square(const float *__restrict__ in, float *__restrict__ out, int rows, int columns) {
  in = ct::assume_aligned(in, 16_ic);
  out = ct::assume_aligned(out, 16_ic);
  columns = ct::assume_divisible(columns, 16_ic);
  auto from = ct::partition_view{ct::tensor_span{in, ct::extents{rows, columns}}, ct::shape{32_ic, 32_ic}};
  auto to = ct::partition_view{ct::tensor_span{out, ct::extents{rows, columns}}, ct::shape{32_ic, 32_ic}};
  auto sum = ct::zeros<ct::tile<float, ct::shape<32, 32>>>();
  for (auto k : ct::irange(0, columns / 32)) sum = ct::mma(from.load(0, k), from.load(k, 0), sum);
  to.store(sum, 0, 0);
}

int main() {
  float *in = upload(std::vector<float>(32 * 32, 1)), *out = zeros<float>(32 * 32);
  square<<<1, 1>>>(in, out, 32, 32);
  EXPECT(download(out, 1)[0] == 32);
  puts("tile_maps: ok");
}
