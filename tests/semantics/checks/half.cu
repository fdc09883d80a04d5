// 16-bit floats, fp16 and bf16, alone and in pairs.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "check.cuh"

#define ARITHMETIC(set, ...)                                                                    \
    BINARY(set, set, add, __VA_ARGS__) BINARY(set, set, sub, __VA_ARGS__) BINARY(set, set, mul, __VA_ARGS__) \
    TERNARY(set, set, fma, rn, __VA_ARGS__)
#define SIGNS(type) UNARY(type, type, abs, type) UNARY(type, type, neg, type)
#define EXTREMES(set, ...) BINARY(set, set, min, __VA_ARGS__) BINARY(set, set, max, __VA_ARGS__)
#define SETP_PAIR(comparison) "setp." comparison " p|q, a, b;" BIT("p") BIT("q")
#define COMPARISONS(type)                                                                                   \
    PTX(setp_##type, type, b32, NO_BITS FLOAT_COMPARISONS(SETP, "." #type))                                 \
    PTX(setp_##type##x2, type##x2, b32, NO_BITS FLOAT_COMPARISONS(SETP_PAIR, "." #type "x2"))               \
    PTX(setp_xor_##type##x2, type##x2, b32, NO_BITS "setp.gt.s32 q, c, a;" ORDERINGS(SETP_WITH_Q, ".xor." #type "x2")) \
    BINARY(type##x2, type##x2, set, ltu, type##x2, type##x2) BINARY(type##x2, b32, set, ge, u32, type##x2)  \
    BINARY(type, b32, set, ne, s32, type)

ARITHMETIC(f16, f16) ARITHMETIC(f16x2, f16x2) ARITHMETIC(f16x2, ftz, f16x2) ARITHMETIC(f16x2, sat, f16x2)
SIGNS(f16) SIGNS(f16x2) COMPARISONS(f16)
UNARY(f16x2, f16x2, abs, ftz, f16x2)
PTX(setp_ftz_f16x2, f16x2, b32, NO_BITS FLOAT_COMPARISONS(SETP_PAIR, ".ftz.f16x2"))
PTX(set_and_f16x2, f16x2, f16x2, "setp.gt.s32 q, c, a; set.le.and.ftz.f16x2.f16x2 d, a, b, q;")
UNARY(f16, f16, ex2, approx, f16)
UNARY(f16x2, f16x2, ex2, approx, f16x2)
UNARY(f16, f16, tanh, approx, f16)
UNARY(f16x2, f16x2, tanh, approx, f16x2)

#if ARCH >= 800
TERNARY(bf16, bf16, fma, rn, bf16)
TERNARY(bf16x2, bf16x2, fma, rn, bf16x2)
TERNARY(f16x2, f16x2, fma, rn, relu, f16x2)
TERNARY(f16, f16, fma, rn, ftz, relu, f16)
TERNARY(bf16x2, bf16x2, fma, rn, relu, bf16x2)
SIGNS(bf16) SIGNS(bf16x2)
EXTREMES(f16, f16) EXTREMES(f16x2, f16x2) EXTREMES(f16x2, ftz, NaN, f16x2) EXTREMES(bf16x2, bf16x2) EXTREMES(bf16, NaN, bf16)
#endif
#if ARCH >= 860
EXTREMES(f16x2, xorsign, abs, f16x2) EXTREMES(bf16x2, NaN, xorsign, abs, bf16x2)
#endif
#if ARCH >= 900
BINARY(bf16, bf16, add, bf16)
BINARY(bf16x2, bf16x2, add, bf16x2)
BINARY(bf16x2, bf16x2, sub, bf16x2)
BINARY(bf16x2, bf16x2, mul, bf16x2)
COMPARISONS(bf16)
UNARY(bf16, bf16, ex2, approx, ftz, bf16)
UNARY(bf16x2, bf16x2, ex2, approx, ftz, bf16x2)
UNARY(bf16x2, bf16x2, tanh, approx, bf16x2)
#endif

// The headers' functions, whose swizzles, signs and constants become part of the instructions.
#define FUNCTION(set, Pair, name) CHECK(name##_##set, set, Pair, set, return name(a))
#define LIBRARY(set, Pair, from_floats)                                                                         \
    SCALAR(swizzles_##set, set, Pair, set, return __hfma2(broadcast_low(a), broadcast_high(b), __lowhigh2highlow(c))) \
    SCALAR(signs_##set, set, Pair, set, return __hfma2(__hneg2(a), __habs2(b), __hneg2(__habs2(c))))            \
    SCALAR(constants_##set, set, Pair, set, return __hfma2(__hadd2_rn(a, from_floats(0.1f, -3)), from_floats(2.5f, 1e-6f), b)) \
    SCALAR(high_halves_##set, set, Pair, set, return Pair(__hadd_rn(a.y, b.x), __hmul_rn(b.y, c.y)))            \
    SCALAR(widen_##set, set, Pair, f32, return __fsub_rn(__low2float(a), fabsf(__high2float(b))))               \
    SCALAR(mixed_##set, set, Pair, f32, return __fmaf_rn(__low2float(a), __high2float(b), __low2float(c) + 0.0f))  \
    SCALAR(both_##set, set, Pair, b32, return __hblt2(a, b) + 2 * __hbneu2(b, c) + 4 * __hisnan(a.y) + 8 * (a.x > c.y)) \
    SCALAR(complex_##set, set, Pair, set, return __hcmadd(a, b, c))                                             \
    SCALAR(extremes_##set, set, Pair, set, return __hmin2(__hmax2(a, b), c))                                    \
    CHECK(divide_##set, set, Pair, set, return __h2div(a, b))                                                   \
    FUNCTION(set, Pair, h2ceil) FUNCTION(set, Pair, h2floor) FUNCTION(set, Pair, h2rint) FUNCTION(set, Pair, h2trunc) \
    FUNCTION(set, Pair, h2rcp) FUNCTION(set, Pair, h2sqrt) FUNCTION(set, Pair, h2rsqrt) FUNCTION(set, Pair, h2exp) \
    FUNCTION(set, Pair, h2log) FUNCTION(set, Pair, h2sin)
template <typename Pair> __device__ __forceinline__ Pair broadcast_low(Pair pair) { return {pair.x, pair.x}; }
template <typename Pair> __device__ __forceinline__ Pair broadcast_high(Pair pair) { return {pair.y, pair.y}; }
LIBRARY(f16x2, __half2, __floats2half2_rn)
#if ARCH >= 800
LIBRARY(bf16x2, __nv_bfloat162, __floats2bfloat162_rn)
#endif
