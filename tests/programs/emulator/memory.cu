// Every memory space and width, generic pointers, atomics, and the functions that the driver supplies.
#include "common.h"
#include <cassert>
#include <cuda_fp16.h>
using u64 = unsigned long long;

const int N = 96;
#define KERNEL(name) __global__ void name(const unsigned *in, unsigned *out)
#define START unsigned t = threadIdx.x, v = in[t];

__constant__ short table[8] = {-1, 2, -3, 4, -5, 6, -7, 8};
__device__ unsigned cells[4] = {10, 20, 30, 40};
__device__ unsigned *second_cell = cells + 1;
struct Block { int words[40]; signed char bytes[7]; };

__device__ __noinline__ unsigned peek(const void *anywhere, unsigned index) { return ((const unsigned char *)anywhere)[index]; }

KERNEL(widths) { START
  uint4 wide = ((const uint4 *)in)[v % (N / 4)];
  out[t] = ((const signed char *)in)[v % N] + ((const short *)in)[t] + ((const u64 *)in)[t / 2] % 1009 + wide.x + wide.w;
}
KERNEL(narrow_stores) { START
  extern __shared__ unsigned char bytes[];
  bytes[N - 1 - t] = v;
  ((short *)(bytes + N))[t] = -v;
  __syncthreads();
  ((short *)out)[2 * t] = bytes[t];
  ((signed char *)out)[4 * t + 2] = ((short *)(bytes + N))[t ^ 1];
}
KERNEL(stack_arrays) { START
  unsigned char small[24];
  u64 large[20];
  for (int k = 0; k < 24; k++) small[(k + v) % 24] = k, large[(k + t) % 20] = u64(k) << 33;
  out[t] = small[t % 24] + (large[v % 20] >> 32);
}
KERNEL(generic) { START
  __shared__ unsigned shared[N];
  unsigned local[3] = {v, v + 1, v + 2};
  shared[t] = v * 3;
  __syncthreads();
  const void *places[] = {in + t, shared + N - 1 - t, local + t % 3, table + t % 8, second_cell};
  const void *place = places[t % 5];
  out[t] = peek(place, 0) * 8 + __isShared(place) + 2 * __isLocal(place);
}
__global__ void parameters(const unsigned *in, unsigned *out, const __grid_constant__ Block block) { START
  out[t] = block.words[v % 40] + block.bytes[t % 7] + table[v % 8] + peek(&block, 4 * (t % 40));
}

struct Totals { unsigned add, inc, dec, bits, swap; int low; u64 wide, top; float single; double twice; __half2 halves; };
__device__ __forceinline__ void update(Totals *totals, unsigned v) {
  atomicAdd(&totals->add, v);            atomicInc(&totals->inc, 6);              atomicDec(&totals->dec, 10);
  atomicXor(&totals->bits, v);           atomicMin(&totals->low, (int)v - 500);   atomicAdd(&totals->wide, u64(v) << 28);
  atomicMax(&totals->top, u64(v) << 54); atomicAdd(&totals->single, v);           atomicAdd(&totals->twice, v * 0.5);
  atomicAdd(&totals->halves, __floats2half2_rn(1, 2));
  for (unsigned old = 0, seen; (seen = atomicCAS(&totals->swap, old, old + 3)) != old;) old = seen;
}
__device__ __noinline__ void update_anywhere(Totals *totals, unsigned v) { update(totals, v); }
__global__ void atomics(const unsigned *in, Totals *out) { START
  __shared__ __align__(8) char storage[2 * sizeof(Totals)];
  Totals *shared = (Totals *)storage;
  if (t < 2) shared[t] = out[0];
  __syncthreads();
  update(out, v);
  update(shared, v);
  for (int k = 0; k < 2; k++) update_anywhere(k == t % 2 ? out + 1 : shared + 1, v);
  __syncthreads();
  if (t < 2) out[2 + t] = shared[t];
}

struct Shape { __device__ virtual unsigned area() const = 0; __device__ virtual ~Shape() {} };
struct Square : Shape { unsigned side; __device__ Square(unsigned s) : side(s) {} __device__ unsigned area() const { return side * side; } };
struct Line : Shape { __device__ unsigned area() const { return 0; } };
KERNEL(objects) { START
  Shape *shape = v & 1 ? (Shape *)new Square(v) : new Line;
  assert(shape);
  out[t] = shape->area() + (malloc(1ull << 40) == nullptr);
  delete shape;
}
KERNEL(aligned_blocks) {
  void *block = __nv_aligned_device_malloc(24, 128);
  out[threadIdx.x] = block && (size_t)block % 128 == 0;
  free(block);
}
// For Turing, each of these operations and its conversion become one instruction.
KERNEL(widened_halves) { START
  __half a = __uint2half_rn(v % 250), b = __uint2half_rn(t);
  out[t] = __half2float(__hmul(a, b)) + 3 * __half2float(__hadd(a, __uint2half_rn(4096)));
}
KERNEL(mixed_precision) { START
  __half a = __uint2half_rn(v), b = __uint2half_rn(t);
  float sum = 0.5f;
#if __CUDA_ARCH__ >= 1000
  unsigned short brain = __float_as_uint(t) >> 16;
  asm("fma.rn.f32.f16 %0, %1, %2, %0; add.f32.f16 %0, %1, %0; sub.f32.bf16 %0, %3, %0;"
      : "+f"(sum) : "h"(__half_as_ushort(a)), "h"(__half_as_ushort(b)), "h"(brain));
#else
  sum = t - (__half2float(a) * (__half2float(b) + 1) + sum);
#endif
  out[t] = int(-2 * sum);
}
KERNEL(print) {
  out[threadIdx.x] = threadIdx.x ? 0 : printf("%5d|%-4s|%c|%#llx|%+.2f|%e|%%|%hd|%*u\n", -42, "ab", 'z', 1ull << 40, 2.5f, 1e100, 70000, 3, 7u);
}

#define CHECK(call, expression) { unsigned *out = zeros<unsigned>(N); call; auto got = download(out, N); \
  for (unsigned t = 0; t < N; t++) EXPECT(got[t] == unsigned(expression)); }
#define RUN(name, expression) CHECK((name<<<1, N, 3 * N>>>(in, out)), expression)

int main() {
  auto v = noise(N, 1000);
  unsigned *in = upload(v);
  const short table[8] = {-1, 2, -3, 4, -5, 6, -7, 8};
  auto last_store = [&](unsigned t) { unsigned k = (v[t] % 20 + 20 - t % 20) % 20; return k < 4 ? k + 20 : k; };
  auto pointed_at = [&](unsigned t) { unsigned all[] = {v[t], v[N - 1 - t] * 3, v[t] + t % 3, (unsigned)table[t % 8], 20}; return all[t % 5] & 0xff; };
  Block block;
  for (int k = 0; k < 40; k++) block.words[k] = k * 3, block.bytes[k % 7] = -(k % 7);

  RUN(widths, ((signed char *)&v[0])[v[t] % N] + (t % 2 ? 0 : v[t / 2]) + (u64(v[t | 1]) << 32 | v[t & ~1]) % 1009 +
              v[v[t] % (N / 4) * 4] + v[v[t] % (N / 4) * 4 + 3])
  RUN(narrow_stores, (v[N - 1 - t] & 0xff) | (-v[t ^ 1] & 0xff) << 16)
  RUN(stack_arrays, (t % 24 + 24 - v[t] % 24) % 24 + 2 * last_store(t))
  RUN(generic, pointed_at(t) * 8 + (t % 5 == 1) + 2 * (t % 5 == 2))
  CHECK((parameters<<<1, N>>>(in, out, block)), v[t] % 40 * 3 - t % 7 + table[v[t] % 8] + t % 40 * 3)
  RUN(objects, (v[t] & 1 ? v[t] * v[t] : 0) + 1)
  RUN(aligned_blocks, 1)
  auto rounded = [](unsigned value) { return __half2float(__float2half(value)); };
  RUN(widened_halves, rounded(v[t] % 250 * t) + 3 * rounded(v[t] % 250 + 4096))
  RUN(mixed_precision, 2 * (v[t] * (t + 1) - t) + 1)
  RUN(print, got[0] * !t)

  unsigned sum = 0, bits = 0, least = ~0u, most = 0;
  for (unsigned x : v) sum += x, bits ^= x, least = x < least ? x : least, most = x > most ? x : most;
  Totals *totals = zeros<Totals>(4);
  atomics<<<1, N>>>(in, totals);
  for (Totals got : download(totals, 4)) {
    EXPECT(got.add == sum && got.inc == N % 7 && got.dec == 11 - N % 11 && got.bits == bits && got.swap == 3 * N);
    EXPECT(got.low == (int)least - 500 && got.wide == u64(sum) << 28 && got.top == u64(most) << 54);
    EXPECT(got.single == sum && got.twice == sum * 0.5 && __low2float(got.halves) == N && __high2float(got.halves) == 2 * N);
  }
  puts("memory: ok");
}
