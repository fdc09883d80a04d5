// Launches `count` of gpu/loads.cu or gpu/large.cu through the driver, in several ways. Usage: client CUBIN [SCENE [OTHER_CUBIN]]
#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#define CHECK(condition) do { if (!(condition)) { printf("line %d: %s\n", __LINE__, #condition); exit(1); } } while (0)
#define CU(call) CHECK((call) == CUDA_SUCCESS)

// The wheels have no header that declares it.
extern "C" CUresult cuProfilerStart();

CUfunction count;
unsigned amount = 1;
char also;
void *arguments[] = {&amount, &also};

void launch(decltype(cuLaunchKernel) *call, unsigned blocks, unsigned threads, CUstream stream = nullptr) {
  CU(call(count, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, nullptr));
}

// Gives the number of threads that it launched.
unsigned more(CUcontext context) {
  launch((decltype(cuLaunchKernel) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel"), 2, 33);
  void *found;
  CU(cuGetProcAddress("cuLaunchKernel", &found, 13000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, nullptr));
  launch((decltype(cuLaunchKernel) *)found, 3, 5);
  CU(cuLaunchCooperativeKernel(count, 4, 1, 1, 40, 1, 1, 0, nullptr, arguments));

  CUstream streams[3];
  for (auto &stream : streams) CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CUgraph graph;
  CUgraphExec exec;
  CU(cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
  launch(cuLaunchKernel, 1, 7, streams[0]);
  launch(cuLaunchKernel, 2, 9, streams[0]);
  CU(cuStreamEndCapture(streams[0], &graph));
  CU(cuGraphInstantiate(&exec, graph, 0));
  for (int k = 0; k < 2; k++) CU(cuGraphLaunch(exec, streams[k]));
  CUgraphNode first;
  size_t one = 1;
  CU(cuGraphGetRootNodes(graph, &first, &one));
  CUDA_KERNEL_NODE_PARAMS wider = {count, 1, 1, 1, 70, 1, 1, 0, arguments};
  CU(cuGraphExecKernelNodeSetParams(exec, first, &wider));
  CU(cuGraphLaunch(exec, streams[0]));

  std::vector<std::thread> threads;
  for (unsigned t = 0; t < 3; t++)
    threads.emplace_back([&, t] {
      CU(cuCtxSetCurrent(context));
      for (unsigned k = 0; k < 2; k++) launch(cuLaunchKernel, 1 + k, 100 + t, streams[t]);
    });
  for (auto &thread : threads) thread.join();
  return 66 + 15 + 160 + 2 * 25 + 88 + 3 * 303;
}

// Leaves launches waiting in a stream that then captures, in one that is destroyed, and in that of a thread that ends.
unsigned many(CUcontext context) {
  CUstream stream;
  CUgraph graph;
  size_t nodes;
  CU(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
  for (unsigned threads = 1; threads <= 70; threads++) launch(cuLaunchKernel, 1, threads, stream);
  CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  usleep(50000);
  CU(cuStreamEndCapture(stream, &graph));
  CU(cuGraphGetNodes(graph, nullptr, &nodes));
  CHECK(nodes == 0);
  launch(cuLaunchKernel, 2, 3, stream);
  CU(cuStreamDestroy(stream));
  std::thread([&] {
    CU(cuCtxSetCurrent(context));
    launch(cuLaunchKernel, 2, 4, CU_STREAM_PER_THREAD);
  }).join();
  return 70 * 71 / 2 + 6 + 8;
}

template <class Body> CUgraph capture(CUstream stream, Body body) {
  CUgraph graph;
  CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  body();
  CU(cuStreamEndCapture(stream, &graph));
  return graph;
}

// Graphs of one drain and of several take turns with plain launches in two streams, and are updated in between.
unsigned graphs(CUcontext context) {
  CUstream streams[2];
  CUevent event;
  CUdeviceptr filled;
  for (auto &stream : streams) CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CU(cuEventCreate(&event, 0));
  CU(cuMemAlloc(&filled, 4));
  CUgraph small = capture(streams[0], [&] {
    for (unsigned threads : {3, 40}) launch(cuLaunchKernel, 2, threads, streams[0]);
  });
  CUgraph large = capture(streams[0], [&] {
    CU(cuEventRecord(event, streams[0]));
    CU(cuStreamWaitEvent(streams[1], event, 0));
    for (unsigned threads = 1; threads <= 70; threads++) launch(cuLaunchKernel, 1, threads, streams[0]);
    launch(cuLaunchKernel, 5, 1, streams[1]);
    CU(cuEventRecord(event, streams[1]));
    CU(cuStreamWaitEvent(streams[0], event, 0));
  });
  CUgraphNode nodes[2], child, fill;
  size_t two = 2;
  CU(cuGraphAddChildGraphNode(&child, large, nullptr, 0, small));
  CU(cuGraphGetNodes(small, nodes, &two));
  CUDA_MEMSET_NODE_PARAMS filling = {filled, 0, 0, 4, 1, 1};
  CU(cuGraphAddMemsetNode(&fill, small, nodes + 1, 1, &filling, context));
  CUgraphExec small_exec, large_exec;
  CU(cuGraphInstantiate(&small_exec, small, 0));
  CU(cuGraphInstantiate(&large_exec, large, 0));
  unsigned threads = 0, seen;
  for (unsigned round = 1; round <= 6; round++) {
    CUstream stream = streams[round / 5];
    CUDA_KERNEL_NODE_PARAMS changed = {count, round, 1, 1, 40, 1, 1, 0, arguments};
    filling.value = round;
    CU(cuGraphExecKernelNodeSetParams(small_exec, nodes[1], &changed));
    CU(cuGraphExecMemsetNodeSetParams(small_exec, fill, &filling, context));
    CU(cuGraphLaunch(small_exec, stream));
    threads += 6 + 40 * round;
    if (round % 2) launch(cuLaunchKernel, 1, 11, stream), threads += 11;
    if (round % 3 == 0) CU(cuGraphLaunch(large_exec, stream));
    // Unlike a wait, this leaves the open batch to the next replay.
    while (cuStreamQuery(stream) != CUDA_SUCCESS) usleep(100);
    CU(cuMemcpyDtoHAsync(&seen, filled, 4, stream));
    CHECK(seen == round);
  }
  return threads + 2 * (70 * 71 / 2 + 5 + 86);
}

// The mock runs the body of a conditional node three times.
unsigned conditional() {
  CUgraph graph;
  CUgraphNode node;
  CUgraphExec exec;
  CUDA_KERNEL_NODE_PARAMS outer = {count, 1, 1, 1, 5, 1, 1, 0, arguments}, inner = {count, 2, 1, 1, 35, 1, 1, 0, arguments};
  CUgraphNodeParams loop = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
  loop.conditional.size = 1;
  CU(cuGraphCreate(&graph, 0));
  CU(cuGraphAddKernelNode(&node, graph, nullptr, 0, &outer));
  CU(cuGraphAddNode(&node, graph, &node, nullptr, 1, &loop));
  CU(cuGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, &inner));
  CU(cuGraphInstantiate(&exec, graph, 0));
  size_t nodes;
  CU(cuGraphGetNodes(loop.conditional.phGraph_out[0], nullptr, &nodes));
  CHECK(nodes == 1);
  for (int k = 0; k < 2; k++) CU(cuGraphLaunch(exec, nullptr));
  launch(cuLaunchKernel, 1, 6);
  return 2 * (5 + 3 * 70) + 6;
}

// After 70 launches, queues 200 more, of which the stream gets through 40. The others wait until the program lets them go.
unsigned held_up(bool is_killed) {
  volatile unsigned *passes;
  CU(cuMemAllocHost((void **)&passes, 4));
  for (unsigned k = 0; k < 70; k++) launch(cuLaunchKernel, 1, 2);
  CU(cuCtxSynchronize());
  sleep(2);
  for (unsigned k = 0; k < 200; k++) {
    if (k == 0 || k == 40) CU(cuStreamWaitValue32(nullptr, (CUdeviceptr)passes, 1 + k, CU_STREAM_WAIT_VALUE_GEQ));
    launch(cuLaunchKernel, 1, 1 + k % 50);
  }
  *passes = 1;
  sleep(5);
  if (is_killed) puts("client: ok"), fflush(stdout), raise(SIGKILL);
  *passes = 41;
  return 140 + 4 * 50 * 51 / 2;
}

// Launches until the agent has loaded a tuned twin, which it must not do while the stream is held up or another one captures.
unsigned tuned() {
  volatile int &loads = *(int *)dlsym(RTLD_DEFAULT, "mock_loads");
  CUgraph graph;
  CUgraphNode node;
  CUgraphExec exec;
  CUstream stream;
  CUDA_KERNEL_NODE_PARAMS parameters = {count, 1, 3, 1, 40, 1, 1, 0, arguments};
  CU(cuGraphCreate(&graph, 0));
  CU(cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  CU(cuGraphInstantiate(&exec, graph, 0));
  CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  unsigned threads = 0, before = loads;
  auto round = [&](bool waits) {
    launch(cuLaunchKernel, 1, 3);
    CU(cuGraphLaunch(exec, nullptr));
    if (waits) CU(cuStreamSynchronize(nullptr));
    threads += 123;
    usleep(100000);
  };
  CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  for (int k = 0; k < 20; k++) round(true);
  volatile unsigned *passes;
  CU(cuMemAllocHost((void **)&passes, 4));
  *passes = 0;
  CU(cuStreamWaitValue32(nullptr, (CUdeviceptr)passes, 1, CU_STREAM_WAIT_VALUE_GEQ));
  CU(cuStreamEndCapture(stream, &graph));
  for (int k = 0; k < 3; k++) round(false);
  CHECK(loads == before);
  *passes = 1;
  // One twin is for the stream, and one for the graph's small grid.
  for (int k = 0; k < 600 && loads < before + 2; k++) round(true);
  CHECK(loads == before + 2);
  for (int k = 0; k < 3; k++) round(true);
  // That one cannot serve this grid.
  parameters.gridDimX = 2, parameters.blockDimX = 7;
  CU(cuGraphExecKernelNodeSetParams(exec, node, &parameters));
  CU(cuGraphLaunch(exec, nullptr));
  threads += 42;
  return threads;
}

// Launches 7 threads of another module's `count` and unloads that, and then 9 of its own in a context that it destroys.
void namesakes(const std::string &own, const char *path) {
  std::ostringstream other;
  other << std::ifstream(path, std::ios::binary).rdbuf();
  auto use = [](const std::string &image, unsigned threads) {
    CUmodule module;
    CUfunction function;
    CU(cuModuleLoadData(&module, image.data()));
    CU(cuModuleGetFunction(&function, module, "count"));
    CU(cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr));
    CU(cuCtxSynchronize());
    CU(cuModuleUnload(module));
  };
  use(other.str(), 7);
  CUcontext second;
  CU(cuCtxCreate(&second, nullptr, 0, 0));
  use(own, 9);
  CU(cuCtxDestroy(second));
}

// The driver's limit is higher than the program's by what probes may take.
void stack() {
  auto real = (size_t (*)())dlsym(RTLD_DEFAULT, "mock_stack_limit");
  size_t shown;
  CU(cuCtxGetLimit(&shown, CU_LIMIT_STACK_SIZE));
  CHECK(shown == 1024 && real() == 1024 + atoi(getenv("RESERVE")));
  CU(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096));
  CU(cuCtxGetLimit(&shown, CU_LIMIT_STACK_SIZE));
  CHECK(shown == 4096 && real() == 4096 + atoi(getenv("RESERVE")));
}

// Ends without having waited for two more launches.
void leave(const std::string &how) {
  for (unsigned threads : {5, 6}) launch(cuLaunchKernel, 1, threads);
  if (how == "blocked") {
    // The test leaves this launch out, and the stream never becomes idle again.
    CUdeviceptr never;
    CU(cuMemAlloc(&never, 4));
    launch(cuLaunchKernel, 1, 7);
    CU(cuStreamWaitValue32(nullptr, never, 1, CU_STREAM_WAIT_VALUE_GEQ));
  }
  fflush(stdout);
  if (how == "exec") execlp("test", "test", "1", "=", "1", "-a", "2", "=", "2", nullptr);
  if (how == "release") CU(cuDevicePrimaryCtxRelease(0));
  if (how == "idle") sleep(3), raise(SIGKILL);
}

int main(int count_of_words, char **words) {
  CUcontext context;
  CUmodule module;
  CUdeviceptr total;
  CU(cuInit(0));
  CU(cuDevicePrimaryCtxRetain(&context, 0));
  CU(cuCtxSetCurrent(context));
  std::ostringstream image;
  image << std::ifstream(words[1], std::ios::binary).rdbuf();
  CU(cuModuleLoadData(&module, image.str().data()));
  CU(cuModuleGetFunction(&count, module, "count"));
  CU(cuModuleGetGlobal(&total, nullptr, module, "total"));
  unsigned functions, seen;
  CU(cuModuleGetFunctionCount(&functions, module));
  // That of gpu/large.cu has more.
  CHECK(functions == 1 || image.str().find("never_launched") != std::string::npos);

  launch(cuLaunchKernel, 1, 33);
  std::string mode = count_of_words > 2 ? words[2] : "";
  unsigned expected = 100 + 33;
  if (mode == "more") expected += more(context);
  if (mode == "many") expected += many(context);
  if (mode == "tuned") expected += tuned();
  if (mode == "stack") stack();
  if (mode == "namesakes") namesakes(image.str(), words[3]);
  if (mode == "warm-up") {
    CU(cuProfilerStart());
    launch(cuLaunchKernel, 1, 5), expected += 5;
  }
  if (mode == "refused") {
    CHECK(cuLaunchKernel(count, 1, 1, 1, 2000, 1, 1, 0, nullptr, arguments, nullptr) != CUDA_SUCCESS);
    launch(cuLaunchKernel, 1, 5), expected += 5;
  }
  if (mode == "sampler") {
    auto stop = (int (*)(void *))dlsym(dlopen("libsampler.so", RTLD_NOW | RTLD_LOCAL), words[3]);
    launch(cuLaunchKernel, 1, 5), expected += 5;
    CHECK(stop && stop((void *)7) == 0);
  }
  if (mode == "graphs") expected += graphs(context);
  if (mode == "conditional") expected += conditional();
  if (mode == "held" || mode == "held-and-killed") expected += held_up(mode != "held");
  CU(cuCtxSynchronize());
  CU(cuMemcpyDtoH(&seen, total, 4));
  CHECK(seen == expected);
  puts("client: ok");
  if (mode == "idle" || mode == "blocked" || mode == "exec" || mode == "release") leave(mode);
}
