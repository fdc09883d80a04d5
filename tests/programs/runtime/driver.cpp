// A driver-API program. Its argument is an image of module.cu.
// -DLOOKUP makes it load the driver by itself; -DSTUB makes an empty library to link the plain form against.
#include "checks.h"
#include <cuda.h>
#include <dlfcn.h>
#include <fstream>
#include <sstream>

#define CALLS(X) X(cuInit) X(cuDeviceGet) X(cuCtxCreate) X(cuCtxDestroy) X(cuCtxSynchronize) X(cuMemAlloc) X(cuMemcpyDtoH) \
  X(cuMemcpy2D) X(cuMemsetD32) X(cuModuleLoadData) X(cuModuleLoadDataEx) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
  X(cuModuleUnload) X(cuLibraryLoadFromFile) X(cuLibraryGetKernel) X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuGraphCreate) \
  X(cuGraphAddKernelNode) X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuMemAddressReserve) X(cuMemCreate) X(cuMemMap) \
  X(cuMemSetAccess) X(cuMemUnmap) X(cuStreamWaitValue32) X(cuStreamWriteValue32) X(cuStreamCreate) X(cuGetErrorName) \
  X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetCurrent) X(cuPointerGetAttribute) X(cuLinkCreate) X(cuLinkAddFile) \
  X(cuLinkComplete) X(cuLinkDestroy) X(cuOccupancyMaxPotentialBlockSize) X(cuFuncGetParamInfo) X(cuModuleGetFunctionCount)
#define TEXT(symbol) #symbol

#ifdef STUB
#define DEFINE(name) asm(".text\n.globl " TEXT(name) "\n.type " TEXT(name) ", @function\n" TEXT(name) ": ret");
CALLS(DEFINE)
#else

struct Program {
#ifdef LOOKUP
  decltype(&cuGetProcAddress) look_up = (decltype(look_up))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
  void *find(const char *name) { void *found; OK(look_up(name, &found, CUDA_VERSION, 0, nullptr)); return found; }
#define MEMBER(name) decltype(&::name) name = (decltype(&::name))find(#name);
  CALLS(MEMBER)
  // Since CUDA 13 the name stands for a function that takes a context.
  CUresult synchronize() { return ((CUresult(*)(CUcontext))cuCtxSynchronize)(nullptr); }
#else
  CUresult synchronize() { return cuCtxSynchronize(); }
#endif

  int fetch(CUdeviceptr address) { int value = -1; OK(cuMemcpyDtoH(&value, address, 4)); return value; }

  void run(const char *path) {
    CUdevice device;
    CUcontext context;
    CUdeviceptr data, launches;
    SAME(cuDeviceGet(&device, 0), CUDA_ERROR_NOT_INITIALIZED);
    OK(cuInit(0)); OK(cuDeviceGet(&device, 0));
    SAME(cuMemAlloc(&data, 400), CUDA_ERROR_INVALID_CONTEXT);
    OK(cuCtxCreate(&context, nullptr, 0, device));
    OK(cuMemAlloc(&data, 400)); OK(cuMemsetD32(data, 1, 100));

    std::stringstream image;
    image << std::ifstream(path).rdbuf();
    CUmodule module, broken;
    CUlibrary library;
    CUfunction scale, missing;
    CUkernel kernel;
    OK(cuModuleLoadData(&module, image.str().c_str())); OK(cuModuleGetFunction(&scale, module, "scale"));
    SAME(cuModuleGetFunction(&missing, module, "missing"), CUDA_ERROR_NOT_FOUND);
    OK(cuLibraryLoadFromFile(&library, path, nullptr, nullptr, 0, nullptr, nullptr, 0)); OK(cuLibraryGetKernel(&kernel, library, "scale"));

    struct { CUdeviceptr data; char offset; long long count; } packed = {data, 1, 100};
    size_t size = sizeof packed;
    void *each[] = {&packed.data, &packed.offset, &packed.count};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    CUlaunchConfig config = {2, 1, 1, 64, 1, 1};
    OK(cuLaunchKernel(scale, 2, 1, 1, 64, 1, 1, 0, nullptr, each, nullptr));
    OK(cuLaunchKernelEx(&config, scale, nullptr, extra));
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable;
    CUDA_KERNEL_NODE_PARAMS parameters = {nullptr, 2, 1, 1, 64, 1, 1, 0, each, nullptr, kernel, context};
    OK(cuGraphCreate(&graph, 0)); OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0)); OK(cuGraphLaunch(executable, nullptr));
    int corner[2][2];
    CUDA_MEMCPY2D copy = {32, 8, CU_MEMORYTYPE_DEVICE, nullptr, data, nullptr, 40, 0, 0, CU_MEMORYTYPE_HOST, corner, 0, nullptr, 8, 8, 2};
    OK(cuMemcpy2D(&copy));
    SAME(corner[1][1], 40);
    OK(cuModuleGetGlobal(&launches, nullptr, module, "launches"));
    SAME(fetch(launches), 2);

    // The same pages twice in a row, and a stream that waits for another to write to them.
    const size_t page = 2 << 20;
    CUdeviceptr twice;
    CUmemGenericAllocationHandle pages;
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUstream waiter, writer;
    OK(cuMemAddressReserve(&twice, 2 * page, 0, 0, 0)); OK(cuMemCreate(&pages, page, &properties, 0));
    OK(cuMemMap(twice, page, 0, pages, 0)); OK(cuMemMap(twice + page, page, 0, pages, 0)); OK(cuMemSetAccess(twice, 2 * page, &access, 1));
    OK(cuMemsetD32(twice + page - 4, 6, 2));
    SAME(fetch(twice), 6);
    OK(cuStreamCreate(&waiter, CU_STREAM_NON_BLOCKING)); OK(cuStreamCreate(&writer, CU_STREAM_NON_BLOCKING));
    OK(cuStreamWaitValue32(waiter, twice, 7, CU_STREAM_WAIT_VALUE_EQ)); OK(cuStreamWriteValue32(waiter, twice, 8, 0));
    OK(cuStreamWriteValue32(writer, twice, 7, 0)); OK(synchronize());
    SAME(fetch(twice), 8);
    OK(cuMemUnmap(twice, 2 * page));

    CUcontext other, current;
    OK(cuCtxCreate(&other, nullptr, 0, device)); OK(cuCtxPushCurrent(context));
    OK(cuCtxPopCurrent(nullptr)); OK(cuCtxGetCurrent(&current));
    HOLDS(current == other);
    OK(cuCtxDestroy(other)); OK(cuCtxGetCurrent(&current));
    HOLDS(current == context);
    CUdeviceptr start;
    OK(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, data + 8));
    SAME(start, data);

    CUlinkState link;
    CUmodule linked;
    void *cubin;
    unsigned functions;
    size_t offset;
    int blocks, threads;
    auto kind = image.str()[0] == '/' ? CU_JIT_INPUT_PTX : image.str()[1] == 'E' ? CU_JIT_INPUT_CUBIN : CU_JIT_INPUT_FATBINARY;
    OK(cuLinkCreate(0, nullptr, nullptr, &link)); OK(cuLinkAddFile(link, kind, path, 0, nullptr, nullptr));
    OK(cuLinkComplete(link, &cubin, nullptr)); OK(cuModuleLoadData(&linked, cubin)); OK(cuLinkDestroy(link));
    OK(cuModuleGetFunctionCount(&functions, linked)); OK(cuModuleGetFunction(&scale, linked, "scale"));
    OK(cuFuncGetParamInfo(scale, 2, &offset, &size));
    HOLDS(functions == 1 && offset == 16 && size == 8);
    OK(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, scale, nullptr, 0, 512));
    HOLDS(threads == 512 && blocks >= 80);

    char log[200] = "";
    const char *name;
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    OK(cuGetErrorName(cuModuleLoadDataEx(&broken, ".version 8.0\n.target sm_75\nnonsense", 2, options, values), &name));
    HOLDS(!strcmp(name, "CUDA_ERROR_INVALID_PTX") && strstr(log, "ptxas"));
    OK(cuModuleUnload(module)); OK(cuCtxDestroy(context));
  }
};

int main(int, char **argv) {
  Program().run(argv[1]);
  return verdict("driver");
}
#endif
