// Every call that loads code, with every kind of image, in two contexts. Usage: loads CUBIN FATBIN PTX
// The three are this file, compiled.
#include <cuda.h>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

#define CHECK(condition) do { if (!(condition)) { fprintf(stderr, "line %d: %s\n", __LINE__, #condition); exit(1); } } while (0)
#define CU(call) CHECK((call) == CUDA_SUCCESS)

__device__ unsigned total = 100;
extern "C" __global__ void count(unsigned amount, char also) { atomicAdd(&total, amount + also); }

int launched;

// Launches with each form of arguments, and checks that the kernel sees the module's own variable.
void use(CUfunction function, CUdeviceptr variable) {
  struct { unsigned amount; char also; } packed = {2, 1};
  size_t size = 5;
  void *separate[] = {&packed.amount, &packed.also};
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  unsigned threads = ++launched, seen;
  CU(cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, 0, separate, nullptr));
  CU(cuLaunchKernel(function, 2, 1, 1, threads, 1, 1, 0, 0, nullptr, extra));
  launched++;
  CU(cuMemcpyDtoH(&seen, variable, 4));
  CHECK(seen == 100 + 9 * threads);
}

void use(CUmodule module) {
  CUfunction function, listed;
  CUdeviceptr variable;
  unsigned functions;
  CU(cuModuleGetFunction(&function, module, "count"));
  CU(cuModuleGetFunctionCount(&functions, module));
  CU(cuModuleEnumerateFunctions(&listed, 1, module));
  CHECK(functions == 1 && listed == function);
  CU(cuModuleGetGlobal(&variable, nullptr, module, "total"));
  use(function, variable);
  CU(cuModuleUnload(module));
}

void use(CUlibrary library, CUcontext (&contexts)[2]) {
  CUkernel kernel;
  unsigned kernels;
  CU(cuLibraryGetKernelCount(&kernels, library));
  CHECK(kernels == 1);
  CU(cuLibraryGetKernel(&kernel, library, "count"));
  for (CUcontext context : contexts) {
    CUdeviceptr variable;
    CU(cuCtxSetCurrent(context));
    CU(cuLibraryGetGlobal(&variable, nullptr, library, "total"));
    use((CUfunction)kernel, variable);
  }
  CU(cuLibraryUnload(library));
}

int main(int count, char **paths) {
  CUcontext contexts[2];
  CU(cuInit(0));
  CU(cuDevicePrimaryCtxRetain(&contexts[0], 0));
  CU(cuCtxCreate(&contexts[1], nullptr, 0, 0));
  for (int index = 1; index < count; index++) {
    std::ostringstream contents;
    contents << std::ifstream(paths[index], std::ios::binary).rdbuf();
    std::string image = contents.str();
    char log[256];
    CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    CUmodule module;
    CUlibrary library;
    CU(cuModuleLoad(&module, paths[index])); use(module);
    CU(cuModuleLoadData(&module, image.c_str())); use(module);
    CU(cuModuleLoadDataEx(&module, image.c_str(), 2, keys, values)); use(module);
    if (index == 2) { CU(cuModuleLoadFatBinary(&module, image.c_str())); use(module); }
    CU(cuLibraryLoadFromFile(&library, paths[index], nullptr, nullptr, 0, nullptr, nullptr, 0)); use(library, contexts);
    CU(cuCtxSetCurrent(nullptr));
    CU(cuLibraryLoadData(&library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0)); use(library, contexts);
  }
  CUmodule module;
  CHECK(cuModuleLoadData(&module, "not an image") != CUDA_SUCCESS);
  CU(cuCtxDestroy(contexts[1]));
  CU(cuDevicePrimaryCtxRelease(0));
  printf("loads: ok, %d launches\n", launched);
}
