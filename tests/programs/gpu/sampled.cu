// Kernels whose samples are hard to place, and ends that are hard on a sampler. Usage: sampled [killed|fault|endless|launching]
#include <cuda.h>
#include <unistd.h>
#include <atomic>
#include <csignal>
#include <string>
#include <thread>
#include "../../corpus/common.h"

__device__ void spin() { for (long long start = clock64(); clock64() - start < 4000000;); }
__global__ void in_graph() { spin(); }
__global__ void after_reset() { spin(); }
__global__ void faulty(int *nowhere) { *nowhere = 1; }
__global__ void endless() { for (;;) __nanosleep(1000); }
__device__ __noinline__ void callee() { spin(); }
__global__ void caller() { callee(); }

// Each warp of the kernel repeats one instruction.
void launch_ptx(const std::string &name, const std::string &instruction, int rounds) {
  std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.global .u32 word;\n.visible .entry " + name +
                    "() { .reg .u32 k, x; .reg .pred p; mov.u32 k, 0; mov.u32 x, 0; again: " + instruction +
                    " add.u32 k, k, 1; setp.lt.u32 p, k, " + std::to_string(rounds) + "; @p bra again; st.global.u32 [word], x; }";
  CUmodule module;
  CUfunction function;
  EXPECT(!cuModuleLoadData(&module, ptx.c_str()) && !cuModuleGetFunction(&function, module, name.c_str()));
  EXPECT(!cuLaunchKernel(function, 64, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr));
  EXPECT(!cuCtxSynchronize() && !cuModuleUnload(module));
}

std::atomic<bool> is_stopping;
std::thread launcher;

// The context is idle most of the time, and yet a launch is never far off. The CUDA runtime ends before this thread does.
void keep_launching() {
  CUcontext context;
  CUmodule module;
  CUfunction brief;
  CUdeviceptr memory;
  EXPECT(!cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context) && !cuMemAlloc(&memory, 1 << 20));
  EXPECT(!cuModuleLoadData(&module, ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry brief() { ret; }"));
  EXPECT(!cuModuleGetFunction(&brief, module, "brief"));
  for (; !is_stopping; usleep(200)) {
    cuLaunchKernel(brief, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
    cuMemsetD8Async(memory, 0, 1 << 20, nullptr);
  }
}

int main(int count, char **words) {
  std::string ending = count > 1 ? words[1] : "";
  // This handler runs after warpcount's, and before the driver's.
  if (ending == "launching" && !cuInit(0)) atexit([] { is_stopping = true, launcher.join(); });
  // The program's first launch is that of a graph.
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t exec;
  cudaKernelNodeParams parameters = {(void *)in_graph, 64, 32};
  CUDA(cudaGraphCreate(&graph, 0));
  CUDA(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  CUDA(cudaGraphInstantiate(&exec, graph));
  for (int replay = 0; replay < 2; replay++) CUDA(cudaGraphLaunch(exec, 0));
  caller<<<64, 32>>>();
  CUDA(cudaDeviceSynchronize());

  if (ending == "launching") launcher = std::thread(keep_launching);
  // Times and samples are fetched within this time.
  if (!ending.empty()) usleep(500000);
  if (ending == "killed") raise(SIGKILL);
  if (ending == "fault") faulty<<<1, 1>>>(nullptr), cudaDeviceSynchronize();
  if (ending == "endless") endless<<<1, 1>>>();
  if (ending.empty()) {
    launch_ptx("namesake", "nanosleep.u32 10000;", 200);
    launch_ptx("namesake", "atom.global.add.u32 x, [word], x;", 5000);
    CUcontext second;
    EXPECT(!cuCtxCreate(&second, nullptr, 0, 0));
    launch_ptx("in_second_context", "nanosleep.u32 10000;", 200);
    EXPECT(!cuCtxDestroy(second));
    CUDA(cudaDeviceReset());
    after_reset<<<64, 32>>>();
    CUDA(cudaDeviceSynchronize());
  }
  puts("sampled: ok");
}
