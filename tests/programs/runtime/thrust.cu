// A Thrust sort, scan and reduce, of more than one tile each.
#include "common.h"
#include <algorithm>
#include <numeric>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

int main() {
  std::vector<unsigned> want = noise(50000, 1 << 30), got(want.size());
  thrust::device_vector<unsigned> values = want;
  EXPECT(thrust::reduce(values.begin(), values.end()) == std::accumulate(want.begin(), want.end(), 0u));

  thrust::sort(values.begin(), values.end());
  std::sort(want.begin(), want.end());
  thrust::copy(values.begin(), values.end(), got.begin());
  EXPECT(got == want);

  thrust::inclusive_scan(values.begin(), values.end(), values.begin());
  std::partial_sum(want.begin(), want.end(), want.begin());
  thrust::copy(values.begin(), values.end(), got.begin());
  EXPECT(got == want);
  puts("thrust: ok");
}
