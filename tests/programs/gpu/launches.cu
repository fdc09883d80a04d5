// The forms of launch, the attributes that a twin must share, and kernels that wait for each other.
#include "check.h"
#include <cooperative_groups.h>
#include <thread>
namespace cg = cooperative_groups;

__global__ void neighbours(unsigned *out) {
  __shared__ unsigned mine;
  auto cluster = cg::this_cluster();
  mine = blockIdx.x;
  cluster.sync();
  out[blockIdx.x] = *cluster.map_shared_rank(&mine, cluster.block_rank() ^ 1);
  cluster.sync();
}
__global__ void __cluster_dims__(2) fixed_cluster(unsigned *out) { out[blockIdx.x] = cg::this_cluster().block_rank(); }
__global__ void dependent(unsigned *data) {
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
  data[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}
__global__ void roomy(unsigned *out, int last) {
  extern __shared__ unsigned words[];
  words[last - threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = words[last - 31 + threadIdx.x];
}
template <int N> struct Words { unsigned at[N]; };
template <int N> __global__ void wide(unsigned *out, Words<N> words) { out[threadIdx.x] = words.at[N - 1 - threadIdx.x]; }
__global__ void rendezvous(volatile unsigned *flags, int me) {
  flags[me] = 1;
  __threadfence();
  while (!flags[me ^ 1]) {}
}
__global__ void answer(volatile unsigned *flags) { flags[1] = 1; }

template <int N> void pass_words(unsigned *out) {
  Words<N> words;
  for (int k = 0; k < N; k++) words.at[k] = k;
  wide<<<1, 32>>>(out, words), launched++;
  EXPECT(download(out, 32)[5] == N - 6);
}

template <class Kernel> void launch_with(cudaLaunchAttribute attribute, Kernel kernel, int blocks, unsigned *data) {
  cudaLaunchConfig_t config = {dim3(blocks), dim3(64), 0, cudaStreamPerThread, &attribute, 1};
  CUDA(cudaLaunchKernelEx(&config, kernel, data)); launched++;
}

void wait_for_each_other() {
  cudaStream_t streams[2];
  for (auto &stream : streams) CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  unsigned *flags = zeros<unsigned>(4);
  // Loading a kernel may wait for those that run, so both are loaded first.
  cudaFuncAttributes attributes;
  CUDA(cudaFuncGetAttributes(&attributes, rendezvous));
  CUDA(cudaFuncGetAttributes(&attributes, answer));
  CUDA(cudaDeviceSynchronize());
  rendezvous<<<1, 1, 0, streams[0]>>>(flags, 0), launched++;
  answer<<<1, 1, 0, streams[1]>>>(flags), launched++;
  for (int me : {0, 1}) rendezvous<<<1, 1, 0, streams[me]>>>(flags + 2, me), launched++;
  CUDA(cudaDeviceSynchronize());
}

// Launches that have not been drained yet, in streams that we must then keep away from.
void leave_waiting(unsigned *data) {
  cudaStream_t stream;
  cudaGraph_t graph;
  size_t nodes;
  CUDA(cudaStreamCreate(&stream));
  for (cudaStream_t in : {cudaStreamLegacy, stream}) add<<<2, 11, 0, in>>>(data, 1), launched++;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT(nodes == 0);
  add<<<3, 12, 0, stream>>>(data, 1), launched++;
  CUDA(cudaStreamDestroy(stream));
  std::thread([=] { add<<<4, 13, 0, cudaStreamPerThread>>>(data, 1), launched++; }).join();
  // Pauses of about the time that launches may wait, so that both kinds of drain meet in one batch.
  for (int k = 0; k < 600; k++) {
    add<<<1 + k % 5, 1 + k % 90>>>(data, 1), launched++;
    if (k % 23 == 0) std::this_thread::sleep_for(std::chrono::microseconds(3000 + 7 * k));
  }
}

struct AtExit {
  unsigned *data;
  ~AtExit() {
    add<<<5, 7>>>(data, 1);
    CUDA(cudaDeviceSynchronize());
  }
};

// With an argument it also makes a launch that the driver refuses.
int main(int words, char **) {
  add<<<1, 1>>>(zeros<unsigned>(1), 1), launched++;
  CUDA(cudaDeviceReset());

  unsigned *data = zeros<unsigned>(1 << 16);
  CUDA(cudaDeviceSynchronize());
  cudaLaunchAttribute overlap = {cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  for (int k = 0; k < 20; k++) launch_with(overlap, dependent, 100 + k, data);
  CUDA(cudaDeviceSynchronize());
  EXPECT(download(data, 1)[0] == 20);

  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {16, 1, 1};
  CUDA(cudaFuncSetAttribute(neighbours, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  launch_with(cluster, neighbours, 32, data);
  CUDA(cudaDeviceSynchronize());
  EXPECT(download(data, 32)[20] == 21);
  fixed_cluster<<<6, 32>>>(data), launched++;
  EXPECT(download(data, 6)[3] == 1);

  // A launch that the driver refuses is no launch, and the attribute may change between launches.
  if (words > 1) {
    roomy<<<1, 32, 100 << 10>>>(data, 31);
    EXPECT(cudaGetLastError() != cudaSuccess);
  }
  for (int kilobytes : {100, 200}) {
    CUDA(cudaFuncSetAttribute(roomy, cudaFuncAttributeMaxDynamicSharedMemorySize, kilobytes << 10));
    roomy<<<1, 32, kilobytes << 10>>>(data, (kilobytes << 8) - 1), launched++;
    EXPECT(download(data, 32)[1] == 30);
  }
  pass_words<1022>(data);
  pass_words<4000>(data);
  wait_for_each_other();
  leave_waiting(data);

  // Enough results to go round the ring several times, from threads that share a stream and that do not.
  std::vector<std::thread> threads;
  for (int t = 0; t < 4; t++)
    threads.emplace_back([t] {
      unsigned *own = zeros<unsigned>(1024);
      for (int k = 0; k < 8000; k++) add<<<1 + k % 7, 33 + t, 0, t < 2 ? cudaStreamLegacy : cudaStreamPerThread>>>(own, 1), launched++;
      EXPECT(download(own, 1)[0] == 8000);
    });
  for (auto &thread : threads) thread.join();

  static AtExit last{data};
  launched++;
  finish("launches");
}
