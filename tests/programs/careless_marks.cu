// Marks for the profiler, as careless programs set them. The arguments are the mistake and the number of launches.
#include <cstdlib>
#include <nvtx3/nvToolsExt.h>
#include <string>

extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

__global__ void work() {}

int main(int, char **argv) {
  std::string mistake = argv[1];
  if (mistake == "never-started") cudaProfilerStop();
  for (int step = 0; step < atoi(argv[2]); step++) {
    std::string name = "step " + std::to_string(step);
    if (mistake == "never-popped") nvtxRangePushA(name.c_str());
    if (mistake == "never-ended") nvtxRangeStartA(name.c_str());
    work<<<1, 1>>>();
  }
  if (mistake == "started-late") cudaProfilerStart();
  return cudaDeviceSynchronize();
}
