// Matrix products, loads, stores and transposes.
//
// A lane takes its fragments from its own case and from the same lane of the next warps. Each warp reports a
// different part of the result.
#include <mma.h>

#include "check.cuh"

static __device__ __forceinline__ Case later(const Case *cases, unsigned warps) {
    return cases[(case_index() + 32 * warps) % (gridDim.x * block_size)];
}

// Runs PTX on the fragments `a0`-`a3`, `b0`, `b1` and `c0`-`c3` of 32 bits, and reports half of `c0`-`c3`.
#define FRAGMENTS(name, set, result, text)                                                                      \
    CHECK(name, set, uint64_t, result,                                                                          \
          const Case next = later(cases, 1);                                                                    \
          uint64_t low, high;                                                                                   \
          asm volatile("{ .reg .b32 a<4>, b<2>, c<4>; mov.b64 {a0, a1}, %2; mov.b64 {a2, a3}, %3; mov.b64 {b0, b1}, %4;" \
                       "mov.b64 {c0, c1}, %5; mov.b64 {c2, c3}, %6;" text "mov.b64 %0, {c0, c1}; mov.b64 %1, {c2, c3}; }" \
                       : "=l"(low), "=l"(high) : "l"(a), "l"(next.a), "l"(b), "l"(c), "l"(next.c) : "memory");  \
          return threadIdx.x < 32 ? low : high)
#define MMA(shape, types, d, a, b) "mma.sync.aligned." #shape ".row.col." types " " d ", " a ", " b ", " d ";"
#define A1 "{a0}"
#define A2 "{a0, a1}"
#define A4 "{a0, a1, a2, a3}"
#define B1 "{b0}"
#define B2 "{b0, b1}"
#define C2 "{c0, c1}"
#define C4 "{c0, c1, c2, c3}"
// A product with two result registers reports them from every warp.
#define MMA2(shape, types, a, b) MMA(shape, types, C2, a, b) "mov.b32 c2, c0; mov.b32 c3, c1;"

// Sums of whole numbers are exact everywhere. Each generation of tensor cores rounds other sums in its own way.
#if ARCH == 900
#define FLOATS(name, formats, result, text) \
    FRAGMENTS(name, whole_##formats, result, text) FRAGMENTS(name##_rounded, matrix_##formats, result, text)
#else
#define FLOATS(name, formats, result, text) FRAGMENTS(name, whole_##formats, result, text)
#endif

FLOATS(mma_1688_f32_f16, f16_f32, f32, MMA(m16n8k8, "f32.f16.f16.f32", C4, A2, B1))
FLOATS(mma_1688_f16_f16, f16_f16, f16x2, MMA2(m16n8k8, "f16.f16.f16.f16", A2, B1))
FRAGMENTS(mma_8816_s8_u8, b64, b64, MMA2(m8n8k16, "s32.s8.u8.s32", A1, B1))
FRAGMENTS(mma_8816_saturated, b64, b64, MMA2(m8n8k16, "satfinite.s32.u8.s8.s32", A1, B1))
FRAGMENTS(mma_8832_s4_u4, b64, b64, MMA2(m8n8k32, "s32.s4.u4.s32", A1, B1))
FRAGMENTS(mma_88128_xor, b64, b64, MMA2(m8n8k128, "s32.b1.b1.s32.xor.popc", A1, B1))
FRAGMENTS(movmatrix, b64, b64, "movmatrix.sync.aligned.m8n8.trans.b16 c0, a0; movmatrix.sync.aligned.m8n8.trans.b16 c3, a1;")

#if ARCH >= 800
FLOATS(mma_16816_f32_f16, f16_f32, f32, MMA(m16n8k16, "f32.f16.f16.f32", C4, A4, B2))
FLOATS(mma_16816_f16_f16, f16_f16, f16x2, MMA2(m16n8k16, "f16.f16.f16.f16", A4, B2))
FLOATS(mma_1688_f32_bf16, bf16_f32, f32, MMA(m16n8k8, "f32.bf16.bf16.f32", C4, A2, B1))
FLOATS(mma_16816_f32_bf16, bf16_f32, f32, MMA(m16n8k16, "f32.bf16.bf16.f32", C4, A4, B2))
FLOATS(mma_1684_f32_tf32, f32, f32, MMA(m16n8k4, "f32.tf32.tf32.f32", C4, A2, B1))
FLOATS(mma_1688_f32_tf32, f32, f32, MMA(m16n8k8, "f32.tf32.tf32.f32", C4, A4, B2))
FRAGMENTS(mma_16816_u8_u8, b64, b64, MMA(m16n8k16, "s32.u8.u8.s32", C4, A2, B1))
FRAGMENTS(mma_16832_s8_s8, b64, b64, MMA(m16n8k32, "s32.s8.s8.s32", C4, A4, B2))
FRAGMENTS(mma_16832_saturated, b64, b64, MMA(m16n8k32, "satfinite.s32.s8.u8.s32", C4, A4, B2))
FRAGMENTS(mma_16832_u4_s4, b64, b64, MMA(m16n8k32, "s32.u4.s4.s32", C4, A2, B1))
FRAGMENTS(mma_16864_s4_s4, b64, b64, MMA(m16n8k64, "s32.s4.s4.s32", C4, A4, B2))
FRAGMENTS(mma_168128_and, b64, b64, MMA(m16n8k128, "s32.b1.b1.s32.and.popc", C4, A2, B1))
FRAGMENTS(mma_168256_xor, b64, b64, MMA(m16n8k256, "s32.b1.b1.s32.xor.popc", C4, A4, B2))

// Runs a product of doubles, `%0`-`%3` += `%4`-`%11` × `%12`-`%15`, and reports one of the first `results` registers.
#define DOUBLES(name, results, text)                                                                            \
    CHECK(name, matrix_f64, double, f64,                                                                        \
          double x[8], y[4], z[4];                                                                              \
          _Pragma("unroll") for (int i = 0; i < 4; i++) {                                                       \
              const Case in = later(cases, i);                                                                  \
              x[i] = Word{in.a}.as<double>(), y[i] = Word{in.b}.as<double>(), z[i] = Word{in.c}.as<double>();   \
              x[7 - i] = y[i];                                                                                  \
          }                                                                                                     \
          asm volatile(text : "+d"(z[0]), "+d"(z[1]), "+d"(z[2]), "+d"(z[3])                                    \
                       : "d"(x[0]), "d"(x[1]), "d"(x[2]), "d"(x[3]), "d"(x[4]), "d"(x[5]), "d"(x[6]), "d"(x[7]), \
                         "d"(y[0]), "d"(y[1]), "d"(y[2]), "d"(y[3]));                                           \
          return z[case_index() / 32 % results])
DOUBLES(mma_884_f64, 2, MMA(m8n8k4, "f64.f64.f64.f64", "{%0, %1}", "{%4}", "{%12}"))
DOUBLES(mma_884_f64_signs, 2,
        "{ .reg .f64 x, y; neg.f64 x, %4; abs.f64 y, %12;" MMA(m8n8k4, "f64.f64.f64.f64", "{%0, %1}", "{x}", "{y}") "}")
DOUBLES(mma_884_f64_down, 2, MMA(m8n8k4, "rm.f64.f64.f64.f64", "{%0, %1}", "{%4}", "{%12}"))
#endif
#if ARCH >= 890
FLOATS(mma_16832_f32_e4m3, f8_f32, f32, MMA(m16n8k32, "f32.e4m3.e4m3.f32", C4, A4, B2))
FLOATS(mma_16832_f32_e5m2, f8_f32, f32, MMA(m16n8k32, "f32.e5m2.e4m3.f32", C4, A4, B2))
#endif
#if ARCH >= 900
#define Z4 "{%0, %1, %2, %3}"
DOUBLES(mma_1684_f64, 4, MMA(m16n8k4, "f64.f64.f64.f64", Z4, "{%4, %5}", "{%12}"))
DOUBLES(mma_1688_f64, 4, MMA(m16n8k8, "f64.f64.f64.f64", Z4, "{%4, %5, %6, %7}", "{%12, %13}"))
DOUBLES(mma_16816_f64, 4, MMA(m16n8k16, "f64.f64.f64.f64", Z4, "{%4, %5, %6, %7, %8, %9, %10, %11}", "{%12, %13, %14, %15}"))
#endif

// Each thread owns a row of 16 bytes at `own`, filled with `a0`-`a3`. `row` is that of another lane of its warp.
#define ROWS                                                                                                    \
    ".shared .align 16 .b8 rows[1024]; .reg .b32 own, row, base; mov.u32 base, rows; mov.u32 own, %%tid.x;"     \
    "xor.b32 row, own, 13; mad.lo.u32 own, own, 16, base; mad.lo.u32 row, row, 16, base;"                       \
    "st.shared.v4.b32 [own], " A4 "; bar.warp.sync -1;"
#define LOAD(name, shape, registers) FRAGMENTS(name, b64, b64, ROWS "ldmatrix.sync.aligned.m8n8." shape ".shared.b16 " registers ", [row];")
LOAD(ldmatrix_x1, "x1", "{c0}") LOAD(ldmatrix_x2, "x2", "{c1, c2}") LOAD(ldmatrix_x4, "x4", C4)
LOAD(ldmatrix_x1_trans, "x1.trans", "{c2}") LOAD(ldmatrix_x4_trans, "x4.trans", C4)
#if ARCH >= 900
#define STORE(name, shape, registers)                                                                           \
    FRAGMENTS(name, b64, b64, ROWS "stmatrix.sync.aligned.m8n8." shape ".shared.b16 [row], " registers ";"      \
                                   "bar.warp.sync -1; ld.shared.v4.b32 " C4 ", [own];")
STORE(stmatrix_x1, "x1", "{c0}") STORE(stmatrix_x2_trans, "x2.trans", C2) STORE(stmatrix_x4, "x4", C4)
#endif

// The C++ interface, whose loads and stores rearrange the elements differently for each shape and layout. The
// operands are small integers, so that every architecture's sums are exact.
template <int M, int N, int K, typename In, typename Out, typename LayoutA, typename LayoutB>
__device__ __forceinline__ uint64_t tiles(uint64_t seed) {
    using namespace nvcuda::wmma;
    __shared__ __align__(32) In elements[16 * block_size];
    __shared__ __align__(32) Out sums[M * N];
    for (int i = 0; i < 16; i++) elements[16 * threadIdx.x + i] = In(int(seed * 0x9e3779b97f4a7c15 >> 4 * i & 7) - 3);
    __syncthreads();
    if (threadIdx.x < 32) {
        fragment<matrix_a, M, N, K, In, LayoutA> a;
        fragment<matrix_b, M, N, K, In, LayoutB> b;
        fragment<accumulator, M, N, K, Out> c;
        load_matrix_sync(a, elements, std::is_same_v<LayoutA, row_major> ? K : max(M, 16));
        load_matrix_sync(b, elements + 512, std::is_same_v<LayoutB, row_major> ? max(N, 16) : K);
        fill_fragment(c, Out(1));
        mma_sync(c, a, b, c);
        store_matrix_sync(sums, c, std::is_same_v<LayoutB, row_major> ? M : N, std::is_same_v<LayoutB, row_major> ? mem_col_major : mem_row_major);
    }
    __syncthreads();
    uint64_t packed = 0;
    for (int i = 0; i < 4; i++) packed = packed << 16 | uint16_t(int(sums[4 * threadIdx.x + i]));
    return packed;
}
#define TILES(name, M, N, K, In, Out, a_layout, b_layout) \
    CHECK(name, b64, uint64_t, b64, return tiles<M, N, K, In, Out, nvcuda::wmma::a_layout, nvcuda::wmma::b_layout>(a))
TILES(wmma_f16_f32, 16, 16, 16, __half, float, row_major, col_major)
TILES(wmma_f16_f16_transposed, 16, 16, 16, __half, __half, col_major, row_major)
TILES(wmma_f16_tall, 32, 8, 16, __half, float, col_major, col_major)
TILES(wmma_f16_wide, 8, 32, 16, __half, __half, row_major, row_major)
TILES(wmma_s8, 16, 16, 16, signed char, int, row_major, col_major)
TILES(wmma_s8_transposed, 16, 16, 16, signed char, int, col_major, row_major)
TILES(wmma_u8_wide, 8, 32, 16, unsigned char, int, row_major, row_major)
#if ARCH >= 800
TILES(wmma_bf16, 16, 16, 16, __nv_bfloat16, float, col_major, col_major)
#endif
