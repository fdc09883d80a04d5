// Zeroes the shared memory of every SM before each launch, for a program that reads some that it never wrote.
//
// Link it into that program with `-Xlinker=--wrap=__cudaLaunchKernel`, and leave `clear_shared` out with `--kernels`.
#include <unistd.h>
#include "../../corpus/common.h"

__global__ void clear_shared(unsigned words) {
  extern __shared__ volatile unsigned memory[];
  for (unsigned index = threadIdx.x; index < words; index += blockDim.x) memory[index] = 0;
}

extern "C" cudaError_t __real___cudaLaunchKernel(cudaKernel_t, dim3, dim3, void **, size_t, cudaStream_t);

extern "C" cudaError_t __wrap___cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                                                 size_t shared_bytes, cudaStream_t stream) {
  // A drain uses shared memory too, so that of the launch before gets time to come first.
  CUDA(cudaDeviceSynchronize());
  usleep(20000);

  int sms, bytes;
  CUDA(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  CUDA(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  CUDA(cudaFuncSetAttribute(clear_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  unsigned words = bytes / sizeof(unsigned);
  void *parameters[] = {&words};
  // The blocks of a cooperative launch are all resident together, and an SM has room for only one of these.
  CUDA(cudaLaunchCooperativeKernel((void *)clear_shared, sms, 1024, parameters, bytes, stream));
  return __real___cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
