// Changes every kind of memory in place, so that a run which `warpcount check` fails to undo shows in the results.
// Usage: checked CUBIN once|three|fail|kinds|obstacles. CUBIN is this file, and the host's part needs only a C++ compiler.
#ifdef __CUDACC__
__device__ unsigned total = 100;
__device__ unsigned char odd_bytes[7];

// The word behind the threads' own takes a ticket, by which a test makes runs differ.
extern "C" __global__ void bump(unsigned *data, unsigned amount, unsigned ticket, unsigned place) {
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  data[thread] += amount;
  if (thread % 3 == 0) atomicAdd(&total, 1);
  if (thread < 7) odd_bytes[thread]++;
  if (thread == 0) data[gridDim.x * blockDim.x + place] = ticket;
}

extern "C" __global__ void through(unsigned **pointers) { ++*pointers[threadIdx.x]; }

extern "C" __global__ void await(volatile unsigned *flag) { while (!*flag) {} }
#endif

#ifndef __CUDA_ARCH__
#include <cuda.h>
#include <cstdio>
#include <cstdlib>
#include <string>

#define CHECK(condition) do { if (!(condition)) { printf("line %d: %s\n", __LINE__, #condition); exit(1); } } while (0)
#define CU(call) CHECK((call) == CUDA_SUCCESS)

const size_t BYTES = 4096;
CUmodule module;
unsigned bumps;

void launch(const char *name, unsigned blocks, unsigned threads, CUdeviceptr data, CUstream stream = nullptr) {
  CUfunction function;
  unsigned amount = 3, zero = 0;
  void *arguments[] = {&data, &amount, &zero, &zero};
  CU(cuModuleGetFunction(&function, module, name));
  CU(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, nullptr));
  bumps += std::string(name) == "bump";
}

unsigned word_at(CUdeviceptr address) {
  unsigned word;
  CU(cuCtxSynchronize());
  CU(cuMemcpy((CUdeviceptr)&word, address, 4));
  return word;
}

CUdeviceptr zeros() {
  CUdeviceptr address;
  CU(cuMemAlloc(&address, BYTES));
  CU(cuMemsetD8(address, 0, BYTES));
  return address;
}

// Each call has its own shape, so that none is a repeat.
void use(CUdeviceptr address) {
  static unsigned zero[BYTES / 4];
  CU(cuMemcpy(address, (CUdeviceptr)zero, BYTES));
  launch("bump", 1, 8 + bumps, address);
  CHECK(word_at(address + 28) == 3);
}

void use_virtual_memory() {
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle handle;
  CUdeviceptr address;
  size_t page;
  CU(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  CU(cuMemAddressReserve(&address, 2 * page, 0, 0, 0));
  for (size_t offset : {size_t(0), page}) {
    CU(cuMemCreate(&handle, page, &properties, 0));
    CU(cuMemMap(address + offset, page, 0, handle, 0));
  }
  CU(cuMemSetAccess(address, 2 * page, &access, 1));
  CU(cuMemUnmap(address, page));
  use(address + page);
  CU(cuMemUnmap(address + page, page));
}

// Each allocation is freed before the next launch, which would fault if the check still copied it.
void use_every_kind() {
  CUdeviceptr address;
  CUmemoryPool pool;
  size_t pitch;
  void *host;
  use(address = zeros());
  CU(cuMemFree(address));
  CU(cuMemAllocPitch(&address, &pitch, 100, 64, 4));
  use(address + 64 * pitch - BYTES);
  CU(cuMemFree(address));
  CU(cuMemAllocManaged(&address, BYTES + 3, CU_MEM_ATTACH_GLOBAL));
  use(address);
  CU(cuMemFree(address));
  CU(cuMemAllocAsync(&address, BYTES, nullptr));
  use(address);
  CU(cuMemFreeAsync(address, nullptr));
  CU(cuDeviceGetDefaultMemPool(&pool, 0));
  CU(cuMemAllocFromPoolAsync(&address, BYTES, pool, nullptr));
  use(address);
  CU(cuMemFreeAsync(address, nullptr));
  use_virtual_memory();
  CU(cuMemAllocHost(&host, BYTES));
  use((CUdeviceptr)host);
  CU(cuMemFreeHost(host));
  CU(cuMemHostRegister(host = aligned_alloc(BYTES, BYTES), BYTES, CU_MEMHOSTREGISTER_DEVICEMAP));
  CU(cuMemHostGetDevicePointer(&address, host, 0));
  use(address);
  CU(cuMemHostUnregister(host));

  // No parameter points at these two.
  CUdeviceptr pointers[2] = {zeros()}, table = zeros();
  CU(cuMemHostAlloc(&host, BYTES, CU_MEMHOSTALLOC_DEVICEMAP));
  CU(cuMemHostGetDevicePointer(&pointers[1], host, 0));
  use(pointers[0]);
  use(pointers[1]);
  CU(cuMemcpyHtoD(table, pointers, sizeof pointers));
  launch("through", 1, 2, table);
  CHECK(word_at(pointers[0]) == 4 && word_at(pointers[1]) == 4);
}

void meet_obstacles(CUdeviceptr data) {
  CUstream first, second;
  CUgraph graph;
  CUgraphExec exec;
  CUdeviceptr flag = zeros();
  CU(cuCtxSynchronize());
  CU(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
  CU(cuStreamCreate(&second, CU_STREAM_NON_BLOCKING));
  CU(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
  launch("bump", 2, 20, data, first);
  launch("bump", 2, 20, data, second);
  CU(cuStreamEndCapture(first, &graph));
  CU(cuGraphInstantiate(&exec, graph, 0));
  CU(cuGraphLaunch(exec, second));
  CHECK(word_at(data) == 6);
  launch("await", 1, 1, flag, first);
  launch("bump", 2, 20, flag, second);
  CHECK(word_at(flag) == 3);
  launch("bump", 2, 20, zeros());
}

int main(int, char **words) {
  CUcontext context;
  CUdeviceptr variable;
  CU(cuInit(0));
  CU(cuDevicePrimaryCtxRetain(&context, 0));
  CU(cuCtxSetCurrent(context));
  CU(cuModuleLoad(&module, words[1]));
  std::string mode = words[2];
  if (mode == "kinds") {
    use_every_kind();
  } else if (mode == "obstacles") {
    meet_obstacles(zeros());
  } else {
    CUdeviceptr data = zeros();
    while (bumps < (mode == "three" ? 3 : 1)) launch("bump", 2, 20, data);
    CU(cuModuleGetGlobal(&variable, nullptr, module, "total"));
    CHECK(word_at(data + 39 * 4) == 3 * bumps && word_at(data + 40 * 4) == 0 && word_at(variable) == 100 + 14 * bumps);
  }
  CU(cuModuleGetGlobal(&variable, nullptr, module, "odd_bytes"));
  CHECK(word_at(variable + 3) == 0x01010101 * bumps);
  if (mode == "fail") return 7;
  puts("checked: ok");
}
#endif
