// One FFMA2 in each of 32 threads, when built for sm_100.
#include "common.h"

__global__ void pairs(float2 *p) { p[threadIdx.x] = __ffma2_rn(p[threadIdx.x], p[32 + threadIdx.x], p[64 + threadIdx.x]); }

int main() {
  float2 *p = upload(std::vector<float2>(96, {2, 3}));
  pairs<<<1, 32>>>(p);
  EXPECT(download(p, 1)[0].y == 12);
  puts("pairs: ok");
}
