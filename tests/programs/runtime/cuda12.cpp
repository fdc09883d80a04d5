// What differs in the runtime of CUDA 12. Its argument is an image of module.cu.
#include "checks.h"
#include <cuda_runtime_api.h>

static_assert(CUDART_VERSION / 1000 == 12);

int main(int, char **argv) {
  struct { cudaDeviceProp p; int guard = 7; } out;
  int version, *data;
  OK(cudaRuntimeGetVersion(&version)); OK(cudaGetDeviceProperties(&out.p, 0));
  SAME(version / 1000, 12); SAME(out.guard, 7);
  SAME(out.p.clockRate, 1980000); SAME(out.p.multiProcessorCount, 132); SAME(out.p.memoryBusWidth, 5120);
  SAME(out.p.cooperativeLaunch, 1); SAME(out.p.sharedMemPerBlockOptin, 232448); SAME(out.p.clusterLaunch, 1);

  cudaLibrary_t library;
  cudaKernel_t scale;
  char offset = 1;
  long long count = 1;
  void *arguments[] = {&data, &offset, &count};
  OK(cudaMallocManaged((void **)&data, 4));
  *data = 1;
  OK(cudaMemPrefetchAsync(data, 4, 0, 0));
  OK(cudaLibraryLoadFromFile(&library, argv[1], nullptr, nullptr, 0, nullptr, nullptr, 0)); OK(cudaLibraryGetKernel(&scale, library, "scale"));
  SAME(cudaLaunchKernel(scale, 0, 1, arguments, 0, 0), cudaErrorInvalidConfiguration);

  cudaGraph_t graph;
  cudaGraphNode_t first, second;
  cudaGraphExec_t executable;
  cudaKernelNodeParams launch = {scale, 1, 1, 0, arguments};
  size_t edges;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &launch)); OK(cudaGraphAddKernelNode(&second, graph, nullptr, 0, &launch));
  OK(cudaGraphAddDependencies(graph, &first, &second, 1)); OK(cudaGraphGetEdges(graph, nullptr, nullptr, &edges));
  OK(cudaGraphInstantiate(&executable, graph, 0)); OK(cudaGraphLaunch(executable, 0)); OK(cudaDeviceSynchronize());
  SAME(edges, 1); SAME(*data, 13);
  return verdict("cuda12");
}
