// `count` of gpu/loads.cu, with a stack whose depth nobody knows.
__device__ unsigned total = 100;
__device__ __noinline__ unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
extern "C" __global__ void count(unsigned amount, char also) { atomicAdd(&total, fibonacci(amount + 3) - 2 + also); }
