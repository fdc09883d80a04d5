// The runtime's calls, scene by scene.
#include "checks.h"
#include <atomic>
#include <cassert>
#include <csignal>
#include <cstdint>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

__device__ int counter = 5;
__constant__ int table[4];
__managed__ int managed_total = 7;

__global__ void append(int *value, int digit) { *value = *value * 10 + digit; }
__global__ void use_variables() { managed_total += counter += table[2]; }
__global__ void wait_for(volatile int *flag, int *value) { while (!*flag); *value = 1; }
__global__ void count_rounds(volatile int *flag, int *rounds) { int n = 1; while (!*flag) n++; *rounds = n; }
__global__ void allocate(int *value, size_t bytes) { *value = malloc(bytes) != nullptr; }
__global__ void raise_flag(volatile int *flag) { *flag = 1; }
__global__ void speak(int n) { printf("kernel %d\n", n); }
__global__ void oddities(const char *null) { printf("%p %s %y %lu %.*s\n", (void *)0xbeef, null, 1ul << 40, 2, "abc"); }
__global__ void give_up() { __trap(); }
__global__ void insist(int n) { assert(n == 1); }
__global__ void __launch_bounds__(128) bounded(int *value) {
  __shared__ int fixed[100];
  extern __shared__ int varying[];
  fixed[threadIdx.x % 100] = varying[threadIdx.x] = 1;
  __syncthreads();
  *value = fixed[*value] + varying[1];
}

int *new_managed() { int *value; OK(cudaMallocManaged(&value, 4)); *value = 0; return value; }
cudaStream_t new_stream() { cudaStream_t stream; OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)); return stream; }
int fetch(const int *device) { int value = -1; OK(cudaMemcpy(&value, device, 4, cudaMemcpyDefault)); return value; }
int type_of(const void *pointer) { cudaPointerAttributes a; OK(cudaPointerGetAttributes(&a, pointer)); return a.type; }
void CUDART_CB append_nine(void *value) { *(int *)value = *(int *)value * 10 + 9; }

void memory() {
  int *device, *pinned, *mapped, *pooled, *managed = new_managed();
  std::vector<int> own(4096);
  OK(cudaMalloc(&device, 64));
  OK(cudaMallocHost(&pinned, 4));
  OK(cudaHostRegister(own.data(), 4096 * 4, cudaHostRegisterMapped));
  OK(cudaHostGetDevicePointer(&mapped, own.data() + 9, 0));
  OK(cudaMallocAsync(&pooled, 4, 0));
  OK(cudaMemset(device, 0, 64));
  OK(cudaMemsetAsync(pooled, 0, 4));
  *pinned = 0;
  for (int *value : {device, pinned, mapped, pooled, managed}) { append<<<1, 1>>>(value, 4); OK(cudaDeviceSynchronize()); SAME(fetch(value), 4); }
  SAME(own[9], 4);
  SAME(type_of(device + 3), cudaMemoryTypeDevice); SAME(type_of(pinned), cudaMemoryTypeHost);
  SAME(type_of(managed), cudaMemoryTypeManaged); SAME(type_of(&device), cudaMemoryTypeUnregistered);
  SAME(cudaHostRegister(own.data(), 64, 0), cudaErrorHostMemoryAlreadyRegistered);
  SAME(cudaMemcpy(own.data(), device, 8 << 20, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  SAME(cudaMemcpy(pinned, device, 4, cudaMemcpyKind(9)), cudaErrorInvalidMemcpyDirection);
  SAME(cudaFree(device + 1), cudaErrorInvalidValue);
  SAME(cudaMalloc(&mapped, size_t(1) << 45), cudaErrorMemoryAllocation);
  OK(cudaMemPrefetchAsync(managed, 4, {cudaMemLocationTypeDevice, 0}, 0));
  OK(cudaFree(device)); OK(cudaFreeHost(pinned)); OK(cudaHostUnregister(own.data())); OK(cudaFreeAsync(pooled, 0)); OK(cudaFree(nullptr));
  SAME(cudaFree(device), cudaErrorInvalidValue);

  cudaPitchedPtr box;
  char patch[2][2][3] = {{{1, 2, 3}, {4, 5, 6}}, {{7, 8, 9}, {10, 11, 12}}}, slice[5][8];
  OK(cudaMalloc3D(&box, {8, 5, 4}));
  OK(cudaMemset3D(box, 99, {8, 5, 4}));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {patch, 3, 3, 2}, copy.dstPtr = box, copy.dstPos = {4, 1, 2}, copy.extent = {3, 2, 2}, copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
  char *last = (char *)box.ptr + 3 * 5 * box.pitch;
  OK(cudaMemset2D(last, box.pitch, 50, 2, 3));
  OK(cudaMemcpy2D(slice, 8, last, box.pitch, 8, 5, cudaMemcpyDeviceToHost));
  SAME(slice[1][4], 7); SAME(slice[2][6], 12); SAME(slice[2][7], 99); SAME(slice[2][1], 50); SAME(slice[3][1], 99);
  SAME(cudaMemcpy2D(slice, 4, last, box.pitch, 8, 5, cudaMemcpyDeviceToHost), cudaErrorInvalidPitchValue);
}

void variables() {
  int value = 30, *address;
  size_t size;
  managed_total += 1;
  OK(cudaMemcpyToSymbol(table, &value, 4, 8));
  use_variables<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&value, counter, 4));
  SAME(value, 35); SAME(managed_total, 43);
  OK(cudaMemcpyFromSymbol(&value, managed_total, 4));
  SAME(value, 43);
  OK(cudaGetSymbolAddress((void **)&address, counter));
  SAME(fetch(address), 35);
  OK(cudaGetSymbolSize(&size, table));
  SAME(size, 16);
  SAME(cudaMemcpyToSymbol(table, &value, 4, 16), cudaErrorInvalidValue);
  SAME(cudaMemcpyToSymbol(value, &value, 4), cudaErrorInvalidSymbol);
}

void streams() {
  // A host function holds up one stream, and through an event another, while a third goes on.
  static std::atomic<bool> released;
  cudaStream_t held = new_stream(), follower = new_stream(), free_running = new_stream();
  cudaEvent_t start, end;
  int *value = new_managed(), *other = new_managed();
  float milliseconds;
  append<<<1, 1, 0, held>>>(value, 1);
  OK(cudaEventCreate(&start)); OK(cudaEventCreate(&end));
  OK(cudaEventRecord(start, held));
  OK(cudaLaunchHostFunc(held, [](void *) { while (!released) usleep(100); }, nullptr));
  append<<<1, 1, 0, held>>>(value, 2);
  OK(cudaEventRecord(end, held));
  OK(cudaStreamWaitEvent(follower, end));
  append<<<1, 1, 0, follower>>>(value, 3);
  OK(cudaLaunchHostFunc(follower, append_nine, value));
  append<<<1, 1, 0, free_running>>>(other, 5);
  OK(cudaStreamSynchronize(free_running));
  SAME(*other, 5);
  SAME(cudaStreamQuery(follower), cudaErrorNotReady); SAME(cudaEventQuery(end), cudaErrorNotReady);
  SAME(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorNotReady);
  OK(cudaEventSynchronize(start));
  usleep(20000);
  released = true;
  OK(cudaStreamSynchronize(follower));
  SAME(*value, 1239);
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  HOLDS(milliseconds > 10);
  OK(cudaGetLastError());
}

void waiting() {
  int *flag = new_managed(), *value = new_managed();
  cudaFuncAttributes loads_it_now;
  OK(cudaFuncGetAttributes(&loads_it_now, raise_flag));
  wait_for<<<1, 1>>>(flag, value);
  *(volatile int *)flag = 1;
  SAME(fetch(value), 1);
  *flag = *value = 0;
  cudaStream_t first = new_stream(), second = new_stream();
  wait_for<<<1, 1, 0, first>>>(flag, value);
  raise_flag<<<1, 1, 0, second>>>(flag);
  OK(cudaDeviceSynchronize());
  SAME(*value, 1);
}

// Its state never repeats, so it cannot be told from a kernel that works.
void counted_waiting() {
  int *flag = new_managed(), *value = new_managed();
  count_rounds<<<1, 1>>>(flag, value);
  *(volatile int *)flag = 1;
  HOLDS(fetch(value) != 0);
}

// The callback waits for a thread that calls CUDA meanwhile.
void callbacks() {
  static std::atomic<int> stage;
  cudaStream_t stream = new_stream();
  // On a GPU, allocating and loading a kernel may wait for the callback.
  int *value = new_managed();
  cudaFuncAttributes loaded;
  OK(cudaFuncGetAttributes(&loaded, append));
  auto callback = [](cudaStream_t, cudaError_t status, void *) { OK(status); for (stage = 1; stage != 2;) usleep(100); };
  OK(cudaStreamAddCallback(stream, callback, nullptr, 0));
  while (stage != 1) usleep(100);
  SAME(cudaStreamQuery(stream), cudaErrorNotReady);
  append<<<1, 1, 0, stream>>>(value, 3);
  SAME(*value, 0);
  stage = 2;
  OK(cudaStreamSynchronize(stream)); OK(cudaStreamDestroy(stream));
  SAME(*value, 3);
}

void pools() {
  cudaMemPool_t pool, standard, current;
  cudaMemPoolProps properties = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}};
  auto attribute = [&](cudaMemPoolAttr which) { uint64_t value = 0; OK(cudaMemPoolGetAttribute(pool, which, &value)); return value; };
  uint64_t threshold = 1ull << 33;
  void *first, *second;
  OK(cudaMemPoolCreate(&pool, &properties));
  OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  SAME(attribute(cudaMemPoolAttrReleaseThreshold), threshold);
  OK(cudaMallocFromPoolAsync(&first, 1 << 20, pool, 0));
  OK(cudaDeviceSetMemPool(0, pool));
  OK(cudaMallocAsync(&second, 2 << 20, 0));
  append<<<1, 1>>>((int *)first, 1);
  OK(cudaFreeAsync(first, 0)); OK(cudaDeviceSynchronize());
  SAME(attribute(cudaMemPoolAttrUsedMemCurrent), 2 << 20); SAME(attribute(cudaMemPoolAttrUsedMemHigh), 3 << 20);
  OK(cudaFree(second)); OK(cudaMemPoolTrimTo(pool, 0)); OK(cudaMemPoolDestroy(pool));
  OK(cudaDeviceGetDefaultMemPool(&standard, 0)); OK(cudaDeviceGetMemPool(&current, 0));
  HOLDS(current == standard);
  SAME(cudaMemPoolDestroy(standard), cudaErrorInvalidValue);
}

// A reset forgets memory, limits, the heap and a kernel's failure.
// As NVIDIA's documentation has it. On an H100 at least one of these checks fails; which one is not known.
void resets() {
  const size_t heap = 32 << 20;
  size_t limit;
  int *value = new_managed();
  allocate<<<1, 1>>>(value, heap / 2);
  SAME(fetch(value), 0);
  SAME(cudaDeviceSetLimit(cudaLimitMallocHeapSize, heap), cudaErrorInvalidValue);
  insist<<<1, 1>>>(2);
  SAME(cudaDeviceSynchronize(), cudaErrorAssert);
  OK(cudaDeviceReset());
  SAME(type_of(value), cudaMemoryTypeUnregistered);
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, heap)); OK(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
  SAME(limit, heap);
  allocate<<<1, 1>>>(value = new_managed(), heap / 2);
  SAME(fetch(value), 1);
}

void capture() {
  cudaStream_t main = new_stream(), side = new_stream();
  cudaEvent_t event;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaGraphExecUpdateResultInfo update;
  int *result, *scratch;
  OK(cudaMallocHost(&result, 4));
  OK(cudaEventCreate(&event));
  auto record = [&](int digit, bool extra) {
    OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
    append<<<1, 1, 0, main>>>(result, 1);
    OK(cudaEventRecord(event, main)); OK(cudaStreamWaitEvent(side, event));
    append<<<1, 1, 0, side>>>(result, digit);
    OK(cudaEventRecord(event, side)); OK(cudaStreamWaitEvent(main, event));
    if (extra) append<<<1, 1, 0, main>>>(result, 0);
    OK(cudaLaunchHostFunc(main, append_nine, result));
    OK(cudaStreamEndCapture(main, &graph));
  };
  auto replay = [&] { *result = 0; OK(cudaGraphLaunch(executable, main)); OK(cudaStreamSynchronize(main)); return *result; };
  record(2, false);
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaGraphDestroy(graph));
  SAME(replay(), 129);
  record(3, false);
  OK(cudaGraphExecUpdate(executable, graph, &update));
  SAME(replay(), 139);
  record(3, true);
  SAME(cudaGraphExecUpdate(executable, graph, &update), cudaErrorGraphExecUpdateFailure);
  SAME(update.result, cudaGraphExecUpdateErrorTopologyChanged);

  OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&scratch, 4, main)); OK(cudaMemsetAsync(scratch, 0, 4, main));
  append<<<1, 1, 0, main>>>(scratch, 6);
  OK(cudaMemcpyAsync(result, scratch, 4, cudaMemcpyDeviceToHost, main)); OK(cudaFreeAsync(scratch, main));
  OK(cudaStreamEndCapture(main, &graph)); OK(cudaGraphInstantiate(&executable, graph));
  SAME(replay() + replay(), 12);

  OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
  SAME(cudaStreamSynchronize(main), cudaErrorStreamCaptureUnsupported);
  SAME(cudaStreamEndCapture(main, &graph), cudaErrorStreamCaptureInvalidated);
  OK(cudaStreamBeginCapture(main, cudaStreamCaptureModeGlobal));
  OK(cudaEventRecord(event, main)); OK(cudaStreamWaitEvent(side, event));
  append<<<1, 1, 0, side>>>(result, 1);
  SAME(cudaStreamEndCapture(main, &graph), cudaErrorStreamCaptureUnjoined);
  SAME(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal), cudaErrorStreamCaptureUnsupported);
}

void graphs() {
  // The nodes are made in another order than they must run in.
  cudaGraph_t graph, child;
  cudaGraphExec_t executable;
  cudaGraphNode_t kernel, clear, copy, nested, inner;
  int *value, digit = 1, *result;
  void *arguments[] = {&value, &digit};
  OK(cudaMalloc(&value, 4)); OK(cudaMallocHost(&result, 4));
  OK(cudaGraphCreate(&graph, 0)); OK(cudaGraphCreate(&child, 0));
  cudaKernelNodeParams launch = {(void *)append, 1, 1, 0, arguments}, stored;
  cudaGraphNodeParams fill = {cudaGraphNodeTypeMemset};
  fill.memset = {value, 0, 4, 4, 1, 1};
  OK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
  digit = 2;
  OK(cudaGraphAddKernelNode(&inner, child, nullptr, 0, &launch));
  OK(cudaGraphAddChildGraphNode(&nested, graph, &kernel, 1, child));
  OK(cudaGraphAddMemcpyNode1D(&copy, graph, &nested, 1, result, value, 4, cudaMemcpyDeviceToHost));
  OK(cudaGraphAddNode(&clear, graph, nullptr, nullptr, 0, &fill));
  OK(cudaGraphAddDependencies(graph, &clear, &kernel, nullptr, 1));
  OK(cudaGraphKernelNodeGetParams(kernel, &stored));
  SAME(*(int *)stored.kernelParams[1], 1);
  size_t count;
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &count));
  SAME(count, 3);
  auto replay = [&] { OK(cudaGraphLaunch(executable, 0)); OK(cudaDeviceSynchronize()); return *result; };
  OK(cudaGraphInstantiate(&executable, graph));
  SAME(replay(), 412);
  digit = 7;
  OK(cudaGraphExecKernelNodeSetParams(executable, kernel, &launch));
  SAME(replay(), 472);
  OK(cudaGraphNodeSetEnabled(executable, kernel, 0));
  SAME(replay(), 42);
  OK(cudaGraphAddDependencies(graph, &copy, &clear, nullptr, 1));
  SAME(cudaGraphInstantiate(&executable, graph), cudaErrorInvalidValue);
}

// A chain of three kernels is cloned, and the clone loses the second and gets another third.
void graph_editing() {
  cudaGraph_t graph, clone;
  cudaGraphNode_t nodes[3], twins[3], found[3];
  int *value = new_managed(), digit;
  void *arguments[] = {&value, &digit};
  cudaKernelNodeParams launch = {(void *)append, 1, 1, 0, arguments};
  OK(cudaGraphCreate(&graph, 0));
  for (int k = 0; k < 3; k++) { digit = k + 1; OK(cudaGraphAddKernelNode(nodes + k, graph, k ? nodes + k - 1 : nullptr, k > 0, &launch)); }
  OK(cudaGraphClone(&clone, graph));
  for (int k = 0; k < 3; k++) OK(cudaGraphNodeFindInClone(twins + k, nodes[k], clone));
  size_t count = 3;
  OK(cudaGraphNodeGetDependentNodes(twins[0], found, nullptr, &count));
  HOLDS(count == 1 && found[0] == twins[1]);
  OK(cudaGraphDestroyNode(twins[1]));
  OK(cudaGraphGetRootNodes(clone, nullptr, &count));
  SAME(count, 2);
  OK(cudaGraphAddDependencies(clone, twins + 2, twins, nullptr, 1));
  digit = 8;
  OK(cudaGraphKernelNodeSetParams(twins[2], &launch));
  SAME(cudaGraphRemoveDependencies(graph, nodes, nodes + 2, nullptr, 1), cudaErrorInvalidValue);
  auto run = [&](cudaGraph_t which) {
    cudaGraphExec_t executable;
    *value = 0;
    OK(cudaGraphInstantiate(&executable, which)); OK(cudaGraphLaunch(executable, 0)); OK(cudaGraphExecDestroy(executable));
    return fetch(value);
  };
  SAME(run(graph), 123); SAME(run(clone), 81);
}

void attributes() {
  cudaDeviceProp p;
  auto attribute = [](cudaDeviceAttr which) { int value = -9; OK(cudaDeviceGetAttribute(&value, which, 0)); return value; };
  OK(cudaGetDeviceProperties(&p, 0));
  SAME(p.major * 10 + p.minor, 90); SAME(p.multiProcessorCount, 132); SAME(p.warpSize, 32); SAME(p.maxGridSize[2], 65535);
  SAME(p.sharedMemPerBlockOptin, 232448); SAME(p.reservedSharedMemPerBlock, 1024); SAME(p.clusterLaunch, 1);
  SAME(p.totalConstMem, 65536); SAME(p.surfaceAlignment, 512); SAME(p.maxBlocksPerMultiProcessor, 32);
  SAME(p.l2CacheSize, attribute(cudaDevAttrL2CacheSize)); SAME(p.hostNumaId, attribute(cudaDevAttrHostNumaId));
  HOLDS(p.totalGlobalMem >> 36);
  SAME(cudaSetDevice(99), cudaErrorInvalidDevice);

  cudaFuncAttributes f;
  int blocks, *value = new_managed();
  OK(cudaFuncGetAttributes(&f, bounded));
  SAME(f.sharedSizeBytes, 400); SAME(f.maxThreadsPerBlock, 128); SAME(f.binaryVersion, 90); SAME(f.preferredShmemCarveout, -1);
  SAME(f.maxDynamicSharedSizeBytes, 49152 - 400);
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 128, 40000));
  SAME(blocks, 5);
  cudaGetLastError();
  bounded<<<1, 128, 100000>>>(value);
  SAME(cudaGetLastError(), cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  cudaLaunchConfig_t config = {3, 128, 100000, 0, &cluster, 1};
  SAME(cudaLaunchKernelEx(&config, bounded, value), cudaErrorInvalidClusterSize);
  config.gridDim = 2;
  OK(cudaLaunchKernelEx(&config, bounded, value));
  SAME(fetch(value), 2);
  SAME(cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000), cudaErrorInvalidValue);
  void *arguments[] = {&value};
  SAME(cudaLaunchCooperativeKernel(bounded, 100000, 128, arguments, 512), cudaErrorCooperativeLaunchTooLarge);
  SAME(cudaLaunchKernel(bounded, 1, 256, arguments, 1024), cudaErrorInvalidValue);
  SAME(cudaLaunchKernel(raise_flag, 0, 1, arguments), cudaErrorInvalidValue);
  SAME(cudaLaunchKernel(raise_flag, 1, 2048, arguments), cudaErrorInvalidValue);
  SAME(cudaLaunchKernel((void *)attributes, 1, 1, arguments), cudaErrorInvalidResourceHandle);
}

void errors() {
  void *memory;
  SAME(cudaSetDevice(99), cudaErrorInvalidDevice);
  OK(cudaMalloc(&memory, 4));
  std::thread([] { OK(cudaPeekAtLastError()); }).join();
  SAME(cudaPeekAtLastError(), cudaErrorInvalidDevice); SAME(cudaGetLastError(), cudaErrorInvalidDevice);
  OK(cudaGetLastError());
  insist<<<1, 1>>>(1);
  insist<<<1, 1>>>(2);
  SAME(cudaDeviceSynchronize(), cudaErrorAssert);
  SAME(cudaGetLastError(), cudaErrorAssert); OK(cudaGetLastError());
  SAME(cudaMalloc(&memory, 4), cudaErrorAssert);
}

// Needs no device, so NVIDIA's runtime can give the expected text anywhere.
void texts() {
  for (int code : {0, 1, 2, 9, 13, 101, 209, 400, 600, 700, 710, 719, 720, 900, 912, 999, 7777})
    printf("%s: %s\n", cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
}

void printing() {
  speak<<<1, 1>>>(1);
  puts("host");
  OK(cudaDeviceSynchronize());
  puts("synchronised");
}

// The program ends while one kernel waits in vain and another has yet to print.
void leaving() {
  wait_for<<<1, 1, 0, new_stream()>>>(new_managed(), new_managed());
  oddities<<<1, 1, 0, new_stream()>>>(nullptr);
}

// The launch that is queued behind a trap does not run.
void trapping() {
  static std::atomic<bool> released;
  OK(cudaLaunchHostFunc(0, [](void *) { while (!released) usleep(100); }, nullptr));
  give_up<<<1, 1>>>();
  speak<<<1, 1>>>(1);
  released = true;
  SAME(cudaDeviceSynchronize(), cudaErrorLaunchFailure);
}

// The status of a child process cannot be had then, and the CPU engine runs ptxas and nvdisasm as children.
void careless_parent() {
  signal(SIGCHLD, SIG_IGN);
  int *value = new_managed();
  append<<<1, 1>>>(value, 8);
  SAME(fetch(value), 8);
}

void unchecked() {
  for (int threads : {2048, 4096}) speak<<<1, threads>>>(1);
}

void forks() {
  auto in_child = [](auto body) { int status; if (!fork()) exit(body()); wait(&status); return WEXITSTATUS(status); };
  auto launch = [] { int *value = new_managed(); append<<<1, 1>>>(value, 8); return fetch(value); };
  SAME(in_child(launch), 8);
  SAME(launch(), 8);
  SAME(in_child([] { void *memory; return int(cudaMalloc(&memory, 4)); }), cudaErrorInitializationError);
  SAME(launch(), 8);
}

int main(int argc, char **argv) {
  return play(argc, argv, {SCENE(memory), SCENE(variables), SCENE(streams), SCENE(waiting), SCENE(capture), SCENE(graphs),
                           SCENE(attributes), SCENE(errors), SCENE(texts), SCENE(printing), SCENE(forks),
                           SCENE(counted_waiting), SCENE(callbacks), SCENE(pools), SCENE(resets), SCENE(graph_editing),
                           SCENE(leaving), SCENE(trapping), SCENE(unchecked), SCENE(careless_parent)});
}
