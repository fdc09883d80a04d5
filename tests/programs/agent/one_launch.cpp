// Launches one kernel through the driver with a block of one thread. Its parameters all point at a buffer that starts
// with the float 5, and the first word is printed afterwards. Usage: one_launch IMAGE KERNEL [large]
// With `large` the kernel gets 64 KB of shared memory, which only its mode of shared memory allows.
#include <cuda.h>
#include <cstdio>
#include <cstdlib>

#define CU(call) do { if (CUresult status = (call)) return printf("error %d\n", status), 1; } while (0)

int main(int count, char **words) {
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr buffer;
  CU(cuInit(0));
  CU(cuDevicePrimaryCtxRetain(&context, 0));
  CU(cuCtxSetCurrent(context));
  CU(cuModuleLoad(&module, words[1]));
  CU(cuModuleGetFunction(&kernel, module, words[2]));
  CU(cuMemAlloc(&buffer, 128));
  const float five = 5;
  unsigned seen = 0;
  CU(cuMemcpyHtoD(buffer, &five, 4));
  const bool is_large = count > 3;
  if (is_large) CU(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE, CU_SHARED_MEMORY_MODE_ALLOW_NON_PORTABLE));
  void *arguments[] = {&buffer, &buffer};
  CU(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, is_large ? 64 << 10 : 0, nullptr, arguments, nullptr));
  CU(cuMemcpyDtoH(&seen, buffer, 4));
  printf("%u\n", seen);
}
