// The calls and attributes that CUDA has gained since 13.0.
#include "common.h"

__global__ void mark(int *out, char) {
  extern __shared__ int words[];
  words[0] = 1;
  *out += words[0];
}

cudaError_t launch(int *out, size_t shared_bytes, std::vector<cudaLaunchAttribute> attributes, unsigned blocks = 1) {
  const cudaLaunchConfig_t config{dim3(blocks), dim3(1), shared_bytes, 0, attributes.data(), unsigned(attributes.size())};
  const cudaError_t error = cudaLaunchKernelEx(&config, mark, out, 'x');
  cudaGetLastError();
  return error;
}

cudaLaunchAttribute shared_mode(cudaSharedMemoryMode mode) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeSharedMemoryMode};
  attribute.val.sharedMemoryMode = mode;
  return attribute;
}

void shared_memory_modes(int *out) {
  const size_t large = 64 << 10;
  EXPECT(launch(out, large, {}) == cudaErrorInvalidValue);
  CUDA(launch(out, large, {shared_mode(cudaSharedMemoryModeAllowNonPortable)}));
  EXPECT(launch(out, 1 << 20, {shared_mode(cudaSharedMemoryModeAllowNonPortable)}) == cudaErrorInvalidValue);
  EXPECT(launch(out, 4, {shared_mode(cudaSharedMemoryMode(99))}) == cudaErrorInvalidValue);

  CUDA(cudaFuncSetAttribute(mark, cudaFuncAttributeSharedMemoryMode, cudaSharedMemoryModeAllowNonPortable));
  cudaFuncAttributes attributes;
  CUDA(cudaFuncGetAttributes(&attributes, mark));
  EXPECT(attributes.sharedMemoryMode == cudaSharedMemoryModeAllowNonPortable);
  CUDA(launch(out, large, {}));
  EXPECT(launch(out, large, {shared_mode(cudaSharedMemoryModeRequirePortable)}) == cudaErrorInvalidValue);
  EXPECT(download(out, 1)[0] == 2);
}

void cluster_modes(int *out) {
  cudaLaunchAttribute shape{cudaLaunchAttributeClusterDimension}, mode{cudaLaunchAttributePortableClusterSizeMode};
  shape.val.clusterDim = {16, 1, 1};
  mode.val.portableClusterSizeMode = cudaLaunchPortableClusterModeAllowNonPortable;
  EXPECT(launch(out, 4, {shape}, 16) == cudaErrorInvalidClusterSize);
  CUDA(launch(out, 4, {shape, mode}, 16));
}

int main() {
  int runtime, driver, *out = zeros<int>(1);
  CUDA(cudaRuntimeGetVersion(&runtime));
  CUDA(cudaDriverGetVersion(&driver));
  EXPECT(runtime == CUDART_VERSION && driver >= runtime);
  size_t parameters = 0;
  CUDA(cudaFuncGetParamCount((void *)mark, &parameters));
  EXPECT(parameters == 2);
  shared_memory_modes(out);
  cluster_modes(out);

  int value = 0;
  cudaMemcpyAttributes hints{cudaMemcpySrcAccessOrderStream};
  CUDA(cudaLaunchHostFunc_v2(0, [](void *value) { *(int *)value = 7; }, &value, 0));
  CUDA(cudaMemcpyWithAttributesAsync(out, &value, sizeof value, &hints, 0));
  EXPECT(download(out, 1)[0] == 7);

  cudaGraph_t graph, found;
  cudaGraphNode_t node;
  CUDA(cudaGraphCreate(&graph, 0));
  CUDA(cudaGraphAddEmptyNode(&node, graph, nullptr, 0));
  CUDA(cudaGraphNodeGetContainingGraph(node, &found));
  EXPECT(found == graph);
  puts("calls: ok");
}
