// Integer code of every width, on values that differ by lane and on uniform ones, against the same code on the host.
#include "common.h"
#include <cstdint>
#define BOTH __host__ __device__
using u64 = unsigned long long;
using i64 = long long;
const int RESULTS = 48;

template <class T> BOTH T least(T a, T b) { return a < b ? a : b; }
template <class T> BOTH T most(T a, T b) { return a > b ? a : b; }

BOTH __forceinline__ void compute(u64 a, u64 b, u64 c, u64 *out) {
  unsigned x = a, y = b, z = c;
  int p = x, q = y;
  unsigned __int128 big = ((unsigned __int128)a << 64 | b) * ((unsigned __int128)c << 64 | a) - c;
  *out++ = a + b + c;                    *out++ = a - b - c;                  *out++ = c - a * b;
  *out++ = a / (b | 1);                  *out++ = a % (b >> 20 | 1);          *out++ = (i64)a / (i64)(b & ~1ull | 2);
  *out++ = x / (y | 1);                  *out++ = p % (q & ~1 | 2);           *out++ = p / 7 + x % 10;
  *out++ = (i64)a / 1000003;             *out++ = a << (z & 63);              *out++ = a >> (z & 63);
  *out++ = (i64)a >> (z & 63);           *out++ = (a << 5) - b;               *out++ = b - (a << 37);
  *out++ = a + ((u64)(i64)p << 3);       *out++ = p >> (z & 31);              *out++ = x << 7 | x >> 25;
  *out++ = x << (z & 31) | x >> (-z & 31);                                    *out++ = (i64)p * q + c;
  *out++ = (u64)x * y >> 32;             *out++ = (i64)p * q >> 32;           *out++ = c - (u64)x * y;
  *out++ = big;                          *out++ = big >> 64;                  *out++ = (__int128)(i64)a * (i64)b >> 64;
  *out++ = least(a, b);                  *out++ = most<i64>(a, b);            *out++ = least(p, q) ^ most(x, z);
  *out++ = least(x + y, z);              *out++ = most(most(p, q), (int)z);   *out++ = (i64)a < 0 ? -a : a;
  *out++ = p < 0 ? -x : x;               *out++ = (a & b) ^ (~a & c);         *out++ = x >> 5 & 0x3ff;
  *out++ = int(x << 9) >> 20;            *out++ = (int8_t)x + (int16_t)(y >> 16);
  *out++ = x >> 24 | x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00);
  *out++ = (a < b) + 2 * ((i64)a <= (i64)c) + 4 * (a == c) + 8 * (p > q && x != z) + 16 * (x >= y != (b > c));
  *out++ = x & ((1u << (z & 31)) - 1);   *out++ = uint16_t(x) / uint16_t(y | 1); *out++ = uint8_t(x * y) + -y;
  *out++ = (x & 1 ? y : z) + (x & 2 ? z : 5) + (x & 4 ? y * 3 : 7) + (x & 8 ? z >> 1 : y) + (x & 16 ? 9 : z) + (x & 32 ? y : 1);
#ifdef __CUDA_ARCH__
  *out++ = __popcll(a); *out++ = __clzll(a | 1); *out++ = __ffs(x); *out++ = __brev(x) & 1; *out++ = __mul24(p >> 8, q >> 8);
#else
  *out++ = __builtin_popcountll(a); *out++ = __builtin_clzll(a | 1); *out++ = __builtin_ffs(x); *out++ = x >> 31;
  *out++ = int((i64)(p >> 8) * (q >> 8));
#endif
}

__global__ void by_lane(const u64 *in, u64 *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  compute(in[3 * i], in[3 * i + 1], in[3 * i + 2], out + i * RESULTS);
}
__global__ void uniform(u64 a, u64 b, u64 c, u64 *out) { compute(a + blockIdx.x, b, c, out + threadIdx.x * RESULTS); }

void check(const u64 *in, const u64 *got) {
  u64 want[RESULTS];
  compute(in[0], in[1], in[2], want);
  for (int k = 0; k < RESULTS; k++) {
    if (got[k] != want[k]) fprintf(stderr, "result %d of %llx %llx %llx is %llx, not %llx\n", k, in[0], in[1], in[2], got[k], want[k]);
    EXPECT(got[k] == want[k]);
  }
}

int main() {
  const int n = 2048;
  const u64 edges[] = {0, 1, ~0ull, 1ull << 63, ~0ull >> 1, 0xffffffff, 0x80000000, 1ull << 32};
  std::vector<u64> in;
  for (int i = 0; i < 512; i++) in.insert(in.end(), {edges[i % 8], edges[i / 8 % 8], edges[i / 64]});
  for (unsigned i = in.size(); i < 3 * n; i++) in.push_back(((u64)mix(i) << 32 | mix(~i)) >> (i % 5 ? 0 : mix(i) % 64));
  u64 *out = zeros<u64>(n * RESULTS);
  by_lane<<<n / 128, 128>>>(upload(in), out);
  auto got = download(out, n * RESULTS);
  for (int i = 0; i < n; i++) check(&in[3 * i], &got[i * RESULTS]);
  for (int i = 0; i < n; i += 7) {
    uniform<<<1, 1>>>(in[3 * i], in[3 * i + 1], in[3 * i + 2], out);
    check(&in[3 * i], download(out, RESULTS).data());
  }
  puts("integers: ok");
}
