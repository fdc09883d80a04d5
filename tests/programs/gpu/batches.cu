// Launches and graphs that share slots and drains in every way, while drains aside race with those in line.
#include "check.h"
#include <chrono>
#include <thread>

__global__ void linger(unsigned *data, unsigned nanoseconds) {
  for (unsigned slept = 0; slept < nanoseconds; slept += 10000) __nanosleep(10000);
  data[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

cudaGraph_t chain(cudaStream_t stream, unsigned *data, unsigned kernels) {
  cudaGraph_t graph;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (unsigned k = 0; k < kernels; k++) add<<<1 + k * 37 % 200, 1 + (k + kernels) % 70, 0, stream>>>(data, 1);
  CUDA(cudaStreamEndCapture(stream, &graph));
  return graph;
}

// Graphs of one drain and of many, between plain launches, with pauses and waits now and then.
void mix_in(cudaStream_t stream, unsigned seed) {
  const unsigned sizes[] = {1, 5, 32, 33, 200};
  unsigned *data = zeros<unsigned>(1 << 14), expected = 0;
  CUDA(cudaStreamSynchronize(nullptr));
  cudaStream_t capturing;
  CUDA(cudaStreamCreateWithFlags(&capturing, cudaStreamNonBlocking));
  std::vector<cudaGraphExec_t> graphs(5);
  for (int g = 0; g < 5; g++) CUDA(cudaGraphInstantiate(&graphs[g], chain(capturing, data, sizes[g])));
  for (unsigned round = 0; round < 300; round++) {
    unsigned dice = mix(seed + round), times = 1 + dice / 16 % 3;
    for (unsigned k = 0; k < times; k++) {
      if (dice % 16 < 10) {
        CUDA(cudaGraphLaunch(graphs[dice % 16 / 2], stream));
        expected += sizes[dice % 16 / 2];
      } else if (dice % 16 < 14) {
        add<<<1 + round % 150, 1 + round % 100, 0, stream>>>(data, 1), expected++;
      } else if (dice % 16 == 14) {
        std::this_thread::sleep_for(std::chrono::microseconds(dice / 64 % 2500));
      } else {
        CUDA(cudaStreamSynchronize(stream));
      }
    }
  }
  CUDA(cudaStreamSynchronize(stream));
  unsigned seen;
  CUDA(cudaMemcpyAsync(&seen, data, 4, cudaMemcpyDeviceToHost, stream));
  CUDA(cudaStreamSynchronize(stream));
  EXPECT(seen == expected);
  launched += expected;
}

// As in a loop of JAX: the node that copies changes before every replay, and here the kernel's argument does too.
void updated_every_time(cudaStream_t stream) {
  const unsigned rounds = 100;
  unsigned *data = zeros<unsigned>(4096), *history = zeros<unsigned>(rounds), amount = 0;
  void *arguments[] = {&data, &amount};
  cudaKernelNodeParams parameters = {(void *)add, dim3(1), dim3(40), 0, arguments};
  cudaGraph_t graph;
  cudaGraphNode_t kernel, copy;
  cudaGraphExec_t exec;
  CUDA(cudaGraphCreate(&graph, 0));
  CUDA(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &parameters));
  CUDA(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, history, data, 4, cudaMemcpyDeviceToDevice));
  CUDA(cudaGraphInstantiate(&exec, graph));
  for (; amount < rounds; amount++, launched++) {
    parameters.gridDim = 1 + amount % 7, parameters.blockDim = amount % 20 ? 40 + amount : 7;
    CUDA(cudaGraphExecKernelNodeSetParams(exec, kernel, &parameters));
    CUDA(cudaGraphExecMemcpyNodeSetParams1D(exec, copy, history + amount, data, 4, cudaMemcpyDeviceToDevice));
    CUDA(cudaGraphLaunch(exec, stream));
  }
  CUDA(cudaStreamSynchronize(stream));
  auto seen = download(history, rounds);
  for (unsigned k = 0; k < rounds; k++) EXPECT(seen[k] == k * (k + 1) / 2);
}

int main() {
  cudaStream_t streams[2];
  for (auto &stream : streams) CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  mix_in(cudaStreamLegacy, 0);
  updated_every_time(streams[0]);

  // The queue is far ahead of the device, so most of these are drained aside before their drain in line comes.
  unsigned *data = zeros<unsigned>(1 << 14);
  for (unsigned k = 0; k < 3000; k++, launched++) linger<<<1 + k % 140, 1 + k % 99>>>(data, k / 100 % 5 * 30000);
  EXPECT(download(data, 1)[0] == 3000);

  std::vector<std::thread> threads;
  for (cudaStream_t stream : {streams[0], streams[0], streams[1], cudaStreamPerThread})
    threads.emplace_back(mix_in, stream, 1000 * (1 + threads.size()));
  for (auto &thread : threads) thread.join();
  finish("batches");
}
