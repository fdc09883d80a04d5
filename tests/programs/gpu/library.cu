// Thrust's sort, scan and reduce.
#include "../../corpus/common.h"
#include <algorithm>
#include <numeric>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

int main() {
  auto values = noise(1 << 20, 1000);
  thrust::device_vector<unsigned> device(values.begin(), values.end());
  thrust::sort(device.begin(), device.end());
  thrust::inclusive_scan(device.begin(), device.end(), device.begin());
  std::sort(values.begin(), values.end());
  std::partial_sum(values.begin(), values.end(), values.begin());
  EXPECT(thrust::reduce(device.begin(), device.end()) == std::accumulate(values.begin(), values.end(), 0u));
  puts("library: ok");
}
