// Launches from the device. Usage: nested [many|others]
#include "check.h"
#include <string>

// Its parameters end at an odd byte, and its lanes loop for different times.
__global__ void leaf(unsigned *data, unsigned char amount) {
  for (unsigned round = 0; round <= threadIdx.x % 5; round++) atomicAdd(data, amount);
}

// What `leaf` adds in a block of so many threads, with an amount of 1.
unsigned leaf_sum(unsigned threads) { return threads / 5 * 15 + (threads % 5) * (threads % 5 + 1) / 2; }

// Every third thread launches, each with another shape.
__global__ void uneven(unsigned *data) {
  if (threadIdx.x % 3 == 0) leaf<<<1 + threadIdx.x % 4, 1 + 7 * threadIdx.x, 0, cudaStreamFireAndForget>>>(data, 1);
}

__global__ void tree(unsigned *data, unsigned depth) {
  atomicAdd(data, 1);
  if (depth > 0) tree<<<1, 2>>>(data, depth - 1);
}

__global__ void chain(unsigned *data, unsigned left) {
  *data = *data * 3 + left;
  if (left > 0) chain<<<1, 1, 0, cudaStreamTailLaunch>>>(data, left - 1);
}

__global__ void with_shared_memory(unsigned *data, unsigned words) {
  extern __shared__ unsigned shared[];
  shared[words - 1 - threadIdx.x] = threadIdx.x;
  __syncthreads();
  atomicAdd(data, shared[words - blockDim.x + threadIdx.x]);
}

__device__ void (*pointer)(unsigned *, unsigned char) = leaf;

// The launch with too large a block fails, and must not be listed.
__global__ void varied(unsigned *data) {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  pointer<<<2, 10, 0, stream>>>(data, 2);
  with_shared_memory<<<1, 40, 4000, stream>>>(data, 1000);
  cudaStreamDestroy(stream);
  data[1] = cudaGetLastError();
  leaf<<<1, 2000>>>(data, 1);
  data[2] = cudaGetLastError();
}

// It goes on only when the host has got past its launch.
__global__ void patient(unsigned *data, volatile unsigned *flag) {
  while (!*flag) {}
  leaf<<<1, 5>>>(data, 1);
}

__global__ void crowd(unsigned *data) { leaf<<<1, 1, 0, cudaStreamFireAndForget>>>(data, 1); }
__global__ void clears(unsigned *data) { *data = 7, cudaMemsetAsync(data, 0, 4); }

template <class Launch> unsigned result_of(Launch launch) {
  unsigned *data = zeros<unsigned>(3);
  launch(data);
  return download(data, 1)[0];
}

void launch_every_way() {
  unsigned expected = 0, chained = 0;
  for (unsigned thread = 0; thread < 70; thread += 3) expected += (1 + thread % 4) * leaf_sum(1 + 7 * thread);
  for (int repeat = 0; repeat < 2; repeat++, launched += 1 + 24)
    EXPECT(result_of([](auto data) { uneven<<<1, 70>>>(data); }) == expected);
  // The same launches from the host must count the same.
  for (unsigned thread = 0; thread < 70; thread += 3, launched++)
    result_of([=](auto data) { leaf<<<1 + thread % 4, 1 + 7 * thread>>>(data, 1); });

  EXPECT(result_of([](auto data) { tree<<<1, 2>>>(data, 5); }) == 2 * 63);
  launched += 63;
  for (int left = 9; left >= 0; left--, launched++) chained = chained * 3 + left;
  EXPECT(result_of([](auto data) { chain<<<1, 1>>>(data, 9); }) == chained);

  unsigned *data = zeros<unsigned>(3), *flag;
  varied<<<1, 1>>>(data), launched += 3;
  auto found = download(data, 3);
  EXPECT(found[0] == 4 * leaf_sum(10) + 40 * 39 / 2 && found[1] == cudaSuccess && found[2] != cudaSuccess);

  CUDA(cudaMallocHost(&flag, 4));
  *flag = 0;
  EXPECT(result_of([=](auto data) { patient<<<1, 1>>>(data, flag); *(volatile unsigned *)flag = 1; }) == leaf_sum(5));
  launched += 2;
}

// More children than there is room to count.
void launch_many() {
  const unsigned children = 200 * 256;
  CUDA(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, children));
  EXPECT(result_of([](auto data) { crowd<<<200, 256>>>(data); }) == children);
  EXPECT(result_of([](auto data) { crowd<<<1, 3>>>(data); }) == 3);
  launched += 1 + children + 1 + 3;
}

// A kernel of the device's runtime, which can be counted, and a parent in a graph, which cannot.
void launch_others() {
  EXPECT(result_of([](auto data) { clears<<<1, 1>>>(data); }) == 0);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  unsigned *data = zeros<unsigned>(1);
  CUDA(cudaStreamCreate(&stream));
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  crowd<<<1, 3, 0, stream>>>(data);
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&exec, graph));
  CUDA(cudaGraphLaunch(exec, stream));
  EXPECT(download(data, 1)[0] == 3);
  launched += 3;
}

int main(int count, char **words) {
  std::string mode = count > 1 ? words[1] : "";
  mode == "many" ? launch_many() : mode == "others" ? launch_others() : launch_every_way();
  finish("nested");
}
