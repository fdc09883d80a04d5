// What Hopper added: stores and bulk copies that signal a barrier in another block, bulk copies and reductions out of
// shared memory, and atomics on vectors. Every kernel is one cluster of two blocks.
#include "common.h"
#include <algorithm>
#include <cuda_fp16.h>

const unsigned N = 64;
#define KERNEL(name) __global__ void __cluster_dims__(2, 1, 1) name(const unsigned *in, unsigned *out)
#define COMPLETE ".mbarrier::complete_tx::bytes"

__device__ unsigned here(const void *shared) { return __cvta_generic_to_shared(shared); }
__device__ unsigned there(const void *shared) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(here(shared)), "r"(blockIdx.x ^ 1));
  return address;
}
__device__ void meet() { asm volatile("fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }
__device__ void expect(unsigned long long *barrier, unsigned bytes) {
  if (threadIdx.x == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                 ::"r"(here(barrier)), "r"(bytes) : "memory");
  meet();
}
__device__ void await(unsigned long long *barrier) {
  for (unsigned done = 0; !done;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done) : "r"(here(barrier)) : "memory");
}
#define START unsigned t = threadIdx.x, i = blockIdx.x * N + t; \
  __shared__ __align__(16) unsigned box[8 * N]; __shared__ unsigned long long barrier;

KERNEL(stores) { START
  expect(&barrier, 28 * N);
  unsigned v = in[i];
  asm volatile("st.async.shared::cluster" COMPLETE ".v4.b32 [%0], {%1, 1, 2, %1}, [%2];"
               "st.async.shared::cluster" COMPLETE ".b64 [%3], %4, [%2];"
               "st.async.shared::cluster" COMPLETE ".b32 [%5 + 1536], %1, [%2];"
               ::"r"(there(box + 4 * t)), "r"(v), "r"(there(&barrier)), "r"(there(box + 4 * N + 2 * t)),
                 "l"((unsigned long long)v << 32), "r"(there(box + t)) : "memory");
  await(&barrier);
  out[i] = box[4 * t + 2] + box[4 * t + 3] + 3 * box[4 * N + 2 * t + 1] + 5 * box[6 * N + t];
}
KERNEL(between_blocks) { START
  box[t] = in[i];
  expect(&barrier, 4 * N);
  if (t == 0)
    asm volatile("cp.async.bulk.shared::cluster.shared::cta" COMPLETE " [%0], [%1], %2, [%3];"
                 ::"r"(there(box + N)), "r"(here(box)), "r"(4 * N), "r"(there(&barrier)) : "memory");
  await(&barrier);
  out[i] = box[N + t];
  meet();
}
KERNEL(to_global) { START
  box[N - 1 - t] = in[i];
  meet();
  if (t == 0)
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
                 ::"l"(out + i), "r"(here(box)), "r"(4 * N) : "memory");
  meet();
}
// Each thread of the first block moves the same pairs of halves as its twin in the second.
KERNEL(half_extremes) {
  unsigned t = threadIdx.x, i = blockIdx.x * N + t;
  unsigned short a = __half_as_ushort(__int2half_rn(int(in[i] % 200) - 100)), b = __half_as_ushort(__int2half_rn(1));
  asm volatile("red.global.max.noftz.v2.f16 [%0], {%2, %3}; red.global.min.noftz.v2.f16 [%1], {%2, %3};"
               ::"l"(out + t), "l"(out + N + t), "h"(a), "h"(b) : "memory");
}

#define RUN(name, expression) { unsigned *out = zeros<unsigned>(2 * N); name<<<2, N>>>(in, out); \
  auto got = download(out, 2 * N); for (unsigned i = 0; i < 2 * N; i++) EXPECT(got[i] == unsigned(expression)); }

int main() {
  auto v = noise(2 * N, 1 << 20);
  unsigned *in = upload(v);
  RUN(stores, 2 + 9 * v[i ^ N])
  RUN(between_blocks, v[i ^ N])
  RUN(to_global, v[i ^ (N - 1)])
  auto half = [](int value) { return unsigned(__half_as_ushort(__float2half(value))); };
  auto operand = [&](unsigned i) { return int(v[i] % 200) - 100; };
  RUN(half_extremes, i < N ? half(std::max({0, operand(i), operand(i ^ N)})) | half(1) << 16
                           : half(std::min({0, operand(i), operand(i ^ N)})))
  puts("exchanges: ok");
}
