// Kernels that the rewriter must take apart with care: a uniform guard, a collective region, calls through pointers
// and into the driver, and a count of lanes that is easy to get wrong.
#include "../corpus/common.h"

// The table's index is the same for all lanes, so the compiler guards its update with a uniform predicate.
__constant__ unsigned table[64];
__global__ void uniform_guard(unsigned *out, int rounds, unsigned skip) {
  unsigned at = blockIdx.x, sum = threadIdx.x;
#pragma unroll 1
  for (int k = 0; k < rounds; k++) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, %2; @p mad.lo.u32 %0, %0, 5, %1; }" : "+r"(at) : "r"(k), "r"(skip));
    sum += table[at % 64];
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

__global__ void collective(const unsigned *in, unsigned *out) {
  unsigned v = in[threadIdx.x];
  for (unsigned k = 0; k < in[threadIdx.x] % 3; k++) v = mix(v);
  unsigned peers = __match_any_sync(~0u, in[threadIdx.x] % 4);
  out[threadIdx.x] = __shfl_sync(peers, v, __ffs(peers) - 1);
}

// Lanes meet at one shuffle from two sides of a branch, and at two shuffles, one on each side.
__global__ void meeting(const unsigned *in, unsigned *out) {
  unsigned v = in[threadIdx.x];
  if (v % 2) v = __shfl_xor_sync(~0u, v + in[v % 32], 1);
  else v = __shfl_xor_sync(~0u, v, 1) * 3;
  for (unsigned k = threadIdx.x % 3; k < 4; k++)
    if (k == 3) v += __shfl_xor_sync(~0u, threadIdx.x, 2);
  out[threadIdx.x] = v;
}

// Each half of a warp sums its own values, and then lanes leave a loop on either of two conditions.
__global__ void halves(const unsigned *in, unsigned *out) {
  unsigned half = 0xffffu << (threadIdx.x & 16), v = in[threadIdx.x], k = 0;
#if __CUDA_ARCH__ >= 800
  unsigned sum = __reduce_add_sync(half, v);
#else
  unsigned sum = v;
  for (int step = 1; step < 16; step *= 2) sum += __shfl_xor_sync(half, sum, step);
#endif
#pragma unroll 1
  for (float x = v; k < threadIdx.x % 8 + 20 && x < 4000.f; k++) x = x * 1.25f + 1.f;
  out[threadIdx.x] = sum * 32 + k;
}

// Sums from both ends of the warp. Each shuffle also delivers a predicate, and one is on its way while the probe of the
// other runs.
__global__ void scan(const unsigned *in, unsigned *out) {
  unsigned up = in[threadIdx.x], down = up;
#pragma unroll
  for (int step = 1; step < 32; step *= 2)
    asm volatile("{ .reg .pred p, q; .reg .b32 t, u;"
                 "shfl.sync.up.b32 t|p, %0, %2, 0, ~0; shfl.sync.down.b32 u|q, %1, %2, 31, ~0;"
                 "@p add.u32 %0, %0, t; @q add.u32 %1, %1, u; }" : "+r"(up), "+r"(down) : "r"(step));
  out[threadIdx.x] = up + down;
}

struct Step { __device__ virtual unsigned take(unsigned v) const { return v + 1; } };
struct Leap : Step { __device__ unsigned take(unsigned v) const override { return mix(v); } };
__global__ void virtual_call(unsigned *out) {
  Step step;
  Leap leap;
  const Step *volatile chosen = threadIdx.x % 3 ? &step : &leap;
  out[threadIdx.x] = chosen->take(threadIdx.x);
}

__global__ void heap(unsigned *out) {
  unsigned *volatile own = (unsigned *)malloc(4);
  *own = threadIdx.x;
  out[threadIdx.x] = *own * 2;
  free(own);
  if (threadIdx.x == 32) { printf("one\n"); printf("two\n"); }
}

int main() {
  auto values = noise(64, 1000);
  unsigned *in = upload(values), *out = zeros<unsigned>(256);
  CUDA(cudaMemcpyToSymbol(table, values.data(), sizeof table));
  uniform_guard<<<3, 40>>>(out, 7, 2);
  auto got = download(out, 120);
  for (unsigned i = 0; i < 120; i++) {
    unsigned at = i / 40, sum = i % 40;
    for (unsigned k = 0; k < 7; k++) sum += values[(at = k == 2 ? at : at * 5 + k) % 64];
    EXPECT(got[i] == sum);
  }

  collective<<<1, 32>>>(in, out);
  got = download(out, 32);
  for (int i = 0; i < 32; i++) {
    int first = 0;
    while (values[first] % 4 != values[i] % 4) first++;
    unsigned v = values[first];
    for (unsigned k = 0; k < values[first] % 3; k++) v = mix(v);
    EXPECT(got[i] == v);
  }

  meeting<<<1, 32>>>(in, out);
  got = download(out, 32);
  for (unsigned i = 0; i < 32; i++) {
    unsigned other = values[i ^ 1], sent = other % 2 ? other + values[other % 32] : other;
    EXPECT(got[i] == sent * (values[i] % 2 ? 1 : 3) + (i ^ 2));
  }

  halves<<<1, 32>>>(in, out);
  got = download(out, 32);
  for (unsigned i = 0; i < 32; i++) {
    unsigned sum = 0, k = 0;
    for (unsigned j = 0; j < 16; j++) sum += values[(i & 16) + j];
    for (float x = values[i]; k < i % 8 + 20 && x < 4000.f; k++) x = x * 1.25f + 1.f;
    EXPECT(got[i] == sum * 32 + k);
  }

  scan<<<1, 32>>>(in, out);
  got = download(out, 32);
  unsigned total = 0;
  for (unsigned i = 0; i < 32; i++) total += values[i];
  for (unsigned i = 0; i < 32; i++) EXPECT(got[i] == total + values[i]);

  virtual_call<<<1, 33>>>(out);
  got = download(out, 33);
  for (unsigned i = 0; i < 33; i++) EXPECT(got[i] == (i % 3 ? i + 1 : mix(i)));
  heap<<<1, 33>>>(out);
  EXPECT(download(out, 33)[32] == 64);
  puts("shapes: ok");
}
