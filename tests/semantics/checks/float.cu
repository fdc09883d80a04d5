// Single and double precision: arithmetic, comparisons, division and the approximate functions.
#include "check.cuh"

#define ARITHMETIC(set, ...)                                                                    \
    ROUNDED(BINARY, set, set, add, __VA_ARGS__) ROUNDED(BINARY, set, set, mul, __VA_ARGS__)     \
    ROUNDED(TERNARY, set, set, fma, __VA_ARGS__)
#define QUOTIENTS(set, real, ...)                                                               \
    ROUNDED(BINARY, set, set, div, __VA_ARGS__) ROUNDED(UNARY, real, set, rcp, __VA_ARGS__)     \
    ROUNDED(UNARY, real, set, sqrt, __VA_ARGS__)
#define CHOICES(set, ...)                                                                       \
    BINARY(set, set, sub, __VA_ARGS__) UNARY(set, set, abs, __VA_ARGS__) UNARY(set, set, neg, __VA_ARGS__) \
    BINARY(set, set, min, __VA_ARGS__) BINARY(set, set, max, __VA_ARGS__)
ARITHMETIC(f32, f32) ARITHMETIC(f32, ftz, f32) ARITHMETIC(f64, f64)
QUOTIENTS(f32, real32, f32) QUOTIENTS(f64, real64, f64)
CHOICES(f32, f32) CHOICES(f32, ftz, f32) CHOICES(f64, f64)
BINARY(f32, f32, div, rn, ftz, f32)
UNARY(real32, f32, rcp, rn, ftz, f32)
UNARY(real32, f32, sqrt, rn, ftz, f32)
BINARY(f32, f32, add, sat, f32)
BINARY(f32, f32, mul, rz, ftz, sat, f32)
TERNARY(f32, f32, fma, rn, sat, f32)
TERNARY(f32, f32, fma, rm, ftz, sat, f32)
BINARY(f32, f32, copysign, f32)
BINARY(f64, f64, copysign, f64)
TERNARY(f32, b32, slct, b32, f32)
TERNARY(f32, b32, slct, ftz, b32, f32)

// Signs and constants become part of the instruction.
#define OPERAND_FORMS(set, Type, add, mul, fma)                                                 \
    SCALAR(add_signs_##set, set, Type, set, return add(-fabs(a), fabs(b)))                      \
    SCALAR(mul_signs_##set, set, Type, set, return mul(-a, fabs(b)))                            \
    SCALAR(fma_signs_##set, set, Type, set, return fma(-a, fabs(b), -c))                        \
    SCALAR(add_constant_##set, set, Type, set, return add(add(a, Type(-0.1)), Type(1.5)))       \
    SCALAR(fma_constant_##set, set, Type, set, return fma(fma(a, Type(3.25), b), c, Type(-1e-40))) \
    SCALAR(special_constants_##set, set, Type, set, return a < b ? mul(c, Type(INFINITY)) : a == b ? Type(NAN) : fmax(c, Type(-2)))
OPERAND_FORMS(f32, float, __fadd_rn, __fmul_rn, __fmaf_rn)
OPERAND_FORMS(f64, double, __dadd_rn, __dmul_rn, __fma_rn)
// The optimizer makes a power of two a scale of the product, which is then rounded once.
#ifndef __CUDACC_DEBUG__
SCALAR(mul_times_half, f32, float, f32, return a * b * 0.5f)
SCALAR(mul_times_8, f32, float, f32, return a * b * 8)
PTX(mul_ftz_times_quarter, f32, f32, "mul.ftz.f32 t, a, b; mul.ftz.f32 d, t, 0f3e800000;")
#endif

#define TESTP(property) "testp." property " p, a;" BIT("p")
#define COMPARISONS(set)                                                                                        \
    PTX(setp_##set, set, b32, NO_BITS FLOAT_COMPARISONS(SETP, "." #set))                                        \
    PTX(setp_and_##set, set, b32, NO_BITS "setp.gt." #set " q, c, a;" FLOAT_COMPARISONS(SETP_WITH_Q, ".and." #set)) \
    PTX(setp_or_##set, set, b32, NO_BITS "setp.gt." #set " q, c, a;" FLOAT_COMPARISONS(SETP_WITH_Q, ".or." #set)) \
    PTX(setp_xor_##set, set, b32, NO_BITS "setp.gt." #set " q, c, a;" FLOAT_COMPARISONS(SETP_WITH_Q, ".xor." #set)) \
    PTX(testp_##set, set, b32, NO_BITS TESTP("finite." #set) TESTP("infinite." #set) TESTP("notanumber." #set)  \
        TESTP("normal." #set) TESTP("subnormal." #set))
COMPARISONS(f32) COMPARISONS(f64)
PTX(setp_ftz_f32, f32, b32, NO_BITS FLOAT_COMPARISONS(SETP, ".ftz.f32"))
BINARY(f32, f32, set, gt, ftz, f32, f32)
BINARY(f32, b32, set, ne, u32, f32)
BINARY(f32, f32, set, leu, f32, f32)
BINARY(f64, f32, set, leu, f32, f64)
PTX(set_or_f32, f32, f32, "setp.lt.f32 q, c, a; set.ge.or.f32.f32 d, a, b, !q;")

#define APPROXIMATE(function) UNARY(real32, f32, function, approx, f32) UNARY(real32, f32, function, approx, ftz, f32)
APPROXIMATE(rcp) APPROXIMATE(rsqrt) APPROXIMATE(sqrt) APPROXIMATE(ex2) APPROXIMATE(lg2) APPROXIMATE(sin) APPROXIMATE(cos)
UNARY(real32, f32, tanh, approx, f32)
BINARY(f32, f32, div, approx, f32)
BINARY(f32, f32, div, approx, ftz, f32)
BINARY(f32, f32, div, full, f32)
UNARY(real64, f64, rcp, approx, ftz, f64)
UNARY(real64, f64, rsqrt, approx, ftz, f64)
UNARY(real64, f64, rsqrt, approx, f64)
PTX(rsqrt_approx_signs, real32, f32, "abs.ftz.f32 t, a; rsqrt.approx.ftz.f32 t, t; neg.ftz.f32 t, t; ex2.approx.ftz.f32 d, t;")

// A hash of a function at 512 points of a case's own share of the `count` operands from `first`. Together the cases
// visit every segment of the function's table.
#define SWEEP(name, first, count, text)                                                         \
    CHECK(sweep_##name, b32, unsigned, b32,                                                     \
          const unsigned step = (count) / 512 / (gridDim.x * block_size);                       \
          unsigned hash = 0, result;                                                            \
          _Pragma("unroll 1") for (unsigned i = 0; i < 512; i++) {                              \
              const unsigned operand = first + (case_index() * 512 + i) * step + (a + 37 * i) % step; \
              asm("{ .reg .b64 w; .reg .b32 low;" text "}" : "=r"(result) : "r"(operand));      \
              hash = hash * 0x9e3779b1 + result;                                                \
          }                                                                                     \
          return hash)
#define SWEEP_F32(function, first, binades) SWEEP(function, first, binades << 23, #function ".approx.ftz.f32 %0, %1;")
SWEEP_F32(rcp, 0x3f800000, 1) SWEEP_F32(rsqrt, 0x3f800000, 2) SWEEP_F32(sqrt, 0x3f800000, 2) SWEEP_F32(ex2, 0xbf000000, 2)
SWEEP_F32(lg2, 0x3f000000, 2) SWEEP_F32(sin, 0x40000000, 2) SWEEP_F32(cos, 0xc0000000, 2)
#define OF_UPPER_WORD(function) "mov.b64 w, {0, %1};" function ".approx.ftz.f64 w, w; mov.b64 {low, %0}, w;"
SWEEP(rcp_f64, 0x3ff00000, 1 << 20, OF_UPPER_WORD("rcp")) SWEEP(rsqrt_f64, 0x3ff00000, 2 << 20, OF_UPPER_WORD("rsqrt"))

// From sm_100 on, one instruction works on two singles.
#if ARCH >= 1000
#define PAIRWISE(name, ...) __##name(__VA_ARGS__)
#else
#define PAIRWISE(name, ...) make_float2(name(x, __VA_ARGS__), name(y, __VA_ARGS__))
#define fadd2_rn(part, p, q) __fadd_rn(p.part, q.part)
#define fmul2_rz(part, p, q) __fmul_rz(p.part, q.part)
#define ffma2_rn(part, p, q, r) __fmaf_rn(p.part, q.part, r.part)
#endif
SCALAR(add_pairs, f32, float, f32, return PAIRWISE(fadd2_rn, make_float2(a, b), make_float2(-b, -c)))
SCALAR(mul_pairs, f32, float, f32, return PAIRWISE(fmul2_rz, make_float2(a, b), make_float2(c, c)))
SCALAR(fma_pairs, f32, float, f32, return PAIRWISE(ffma2_rn, make_float2(a, b), make_float2(1.5f, 1.5f), make_float2(fabsf(c), fabsf(a))))
CHECK(fma_swapped_pairs, b64, float2, f32, return PAIRWISE(ffma2_rn, a, make_float2(b.y, b.x), c))

#if ARCH >= 800
BINARY(f32, f32, min, NaN, f32)
BINARY(f32, f32, max, ftz, NaN, f32)
#endif
#if ARCH >= 860
BINARY(f32, f32, min, xorsign, abs, f32)
BINARY(f32, f32, max, ftz, NaN, xorsign, abs, f32)
#endif
SCALAR(min3_f32, f32, float, f32, return fminf(fminf(a, b), c))
SCALAR(max3_f32, f32, float, f32, return fmaxf(fmaxf(fabsf(a), b), -c))
