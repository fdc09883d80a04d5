// Kernels that must stop. Each takes an array of 64 words; in each, thread 37 of block 1 is the first to go wrong.
#include <cassert>
#define KERNEL(name) extern "C" __global__ void name(unsigned *data)
#define CULPRIT (blockIdx.x == 1 && threadIdx.x == 37)

KERNEL(read_past_the_end) { data[0] = data[threadIdx.x + (blockIdx.x ? 27 : 0)]; }
KERNEL(write_before_the_start) { data[CULPRIT ? -1 : (int)threadIdx.x] = 0; }
KERNEL(atomic_on_null) { atomicAdd(CULPRIT ? nullptr : data + threadIdx.x, 1); }
KERNEL(misaligned) { *(unsigned long long *)(data + CULPRIT) = 0; }
KERNEL(past_shared) {
  __shared__ unsigned box[64];
  box[threadIdx.x + CULPRIT * 27] = 1;
  __syncthreads();
  data[threadIdx.x] = box[63 - threadIdx.x];
}
KERNEL(past_the_stack) {
  volatile unsigned own[8];
  own[threadIdx.x % 8 + CULPRIT * 1000] = 1;
  data[threadIdx.x] = own[data[0] % 8];
}
__device__ __noinline__ unsigned descend(volatile unsigned *data) { return data[1] ? 0 : descend(data) * 3 + data[2]; }
KERNEL(endless_recursion) { if (CULPRIT) data[0] = descend(data); }
KERNEL(wild_call) { if (CULPRIT) ((void (*)())data)(); }
KERNEL(trap) { if (CULPRIT) __trap(); }
KERNEL(assertion) { assert(!CULPRIT); }
KERNEL(bad_free) { if (CULPRIT) free(data); }
KERNEL(texture_fetch) { if (CULPRIT) data[0] = tex1Dfetch<unsigned>(data[1], 0); }
KERNEL(spin) { while (CULPRIT && !((volatile unsigned *)data)[5]) {} }

// Here the two warps of block 1 wait at different barriers.
KERNEL(crossed_barriers) { if (blockIdx.x == 1) asm volatile("bar.sync %0, 64;" ::"r"(threadIdx.x / 32)); }

// Sound in a grid that has that block.
KERNEL(wait_for_block_500) {
  if (blockIdx.x == 500) data[0] = 1;
  while (!*(volatile unsigned *)data) __nanosleep(1);
}

// This one is sound: `data[0]` counts the threads whose index has an odd Collatz length.
KERNEL(odd_lengths) {
  unsigned steps = 0;
  for (unsigned long long x = blockIdx.x * blockDim.x + threadIdx.x + 1; x != 1; steps++) x = x & 1 ? 3 * x + 1 : x / 2;
  if (steps & 1) atomicAdd(data, 1);
}
