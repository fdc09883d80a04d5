// Conversions between integer types and floating-point formats.
#include "check.cuh"

// From one float to the narrow integers, towards zero as C++ does; the common types get every direction.
#define TO_INTEGERS(set, type)                                                                                  \
    INTEGRAL(set, b32, s32, type) UNARY(set, b32, cvt, rzi, u32, type) UNARY(set, b32, cvt, rpi, u32, type)     \
    UNARY(set, b64, cvt, rzi, s64, type) UNARY(set, b64, cvt, rni, s64, type) UNARY(set, b64, cvt, rzi, u64, type) \
    UNARY(set, b16, cvt, rzi, s16, type) UNARY(set, b16, cvt, rni, u16, type)
#define TO_BYTES(set, type) UNARY(set, b32, cvt, rzi, s8, type) UNARY(set, b32, cvt, rni, u8, type)
TO_INTEGERS(real32, f32) TO_INTEGERS(real64, f64) TO_INTEGERS(f16, f16)
TO_BYTES(real32, f32) TO_BYTES(real64, f64) TO_BYTES(f16, f16)
UNARY(real32, b32, cvt, rpi, ftz, s32, f32)
UNARY(real32, b64, cvt, rmi, ftz, s64, f32)
SCALAR(to_integer_signs, real32, float, b64, return pair(__float2int_rd(-a), __float2uint_rn(fabsf(b))))
SCALAR(to_integer_high_half, f16x2, unsigned, b32, int d; asm("cvt.rzi.s32.f16 %0, %1;" : "=r"(d) : "h"(uint16_t(a >> 16))); return d)

#define FROM_INTEGERS(type)                                                                                     \
    ROUNDED(UNARY, b32, type, cvt, type, s32) UNARY(b32, type, cvt, rn, type, u32) UNARY(b32, type, cvt, rp, type, u32) \
    ROUNDED(UNARY, b64, type, cvt, type, s64) UNARY(b64, type, cvt, rn, type, u64) UNARY(b64, type, cvt, rp, type, u64) \
    UNARY(b16, type, cvt, rn, type, s16) UNARY(b16, type, cvt, rz, type, u16)
FROM_INTEGERS(f32) FROM_INTEGERS(f64) FROM_INTEGERS(f16)
UNARY(b32, f32, cvt, rn, f32, s8)
UNARY(b32, f16, cvt, rn, f16, u8)
UNARY(b32, f32, cvt, rn, sat, f32, s32)
SCALAR(from_bytes, b32, int, f32, return float(int8_t(a >> 8)) + 256 * float(uint8_t(b >> 16)) + 65536 * float(uint8_t(c >> 24)))
SCALAR(from_high_halves, b32, int, f64, return double(float(int16_t(a >> 16))) + 65536 * double(uint16_t(b >> 16)))

ROUNDED(UNARY, real64, f32, cvt, f32, f64)
ROUNDED(UNARY, real64, f16, cvt, f16, f64)
ROUNDED(UNARY, real32, f16, cvt, f16, f32)
UNARY(real64, f32, cvt, rn, ftz, f32, f64)
UNARY(real64, f32, cvt, rn, sat, f32, f64)
UNARY(real32, f16, cvt, rp, ftz, f16, f32)
UNARY(real32, f16, cvt, rn, sat, f16, f32)
UNARY(real32, f64, cvt, f64, f32)
UNARY(real32, f64, cvt, ftz, f64, f32)
UNARY(f16, f32, cvt, f32, f16)
UNARY(f16, f32, cvt, sat, f32, f16)
UNARY(f16, f64, cvt, f64, f16)
UNARY(real32, f32, cvt, sat, f32, f32)
UNARY(real32, f32, cvt, ftz, f32, f32)
UNARY(real64, f64, cvt, sat, f64, f64)
SCALAR(narrow_signs, real64, double, f32, return float(-fabs(a)))
SCALAR(widen_signs, real32, float, f64, return double(-a))
INTEGRAL(real32, f32, f32, f32) INTEGRAL(real64, f64, f64, f64) INTEGRAL(f16, f16, f16, f16)
UNARY(real32, f32, cvt, rmi, ftz, f32, f32)
SCALAR(floor_signs, real64, double, f64, return floor(-a))

#define NARROW(set, from) \
    UNARY(set, b32, cvt, sat, s8, from) UNARY(set, b32, cvt, sat, u8, from) UNARY(set, b16, cvt, sat, s16, from) UNARY(set, b16, cvt, sat, u16, from)
NARROW(b32, s32) NARROW(b32, u32) NARROW(b64, s64)
UNARY(b32, b32, cvt, sat, u32, s32)
UNARY(b32, b32, cvt, sat, s32, u32)
UNARY(b64, b32, cvt, sat, s32, s64)
UNARY(b64, b32, cvt, sat, u32, u64)
UNARY(b16, b32, cvt, sat, u8, s16)
UNARY(b32, b64, cvt, s64, s8)
BINARY(b32, b32, cvt, pack, sat, s16, s32)
BINARY(b32, b32, cvt, pack, sat, u16, s32)
#define PACK(type) TERNARY(b32, b32, cvt, pack, sat, type, s32, b32)
PACK(s8) PACK(u8) PACK(s4) PACK(u4) PACK(s2) PACK(u2)
// Rounding and packing fuse into one instruction. For two architectures, ptxas 13.0 loses some of a twin's operands.
#if ARCH == 860 || ARCH == 890
#define FUSED PTX_CHECK
#else
#define FUSED PTX
#endif
#define QUANTIZE(rounding, type) \
    FUSED(quantize_##rounding##_##type, real32, b32, \
        "cvt." #rounding ".s32.f32 t, a; cvt." #rounding ".s32.f32 u, b; cvt.pack.sat." #type ".s32.b32 d, t, u, c;")
QUANTIZE(rni, s8) QUANTIZE(rzi, u8)

#if ARCH >= 800
#define PACKS(type)                                                                                             \
    BINARY(real32, type##x2, cvt, rn, type##x2, f32) BINARY(real32, type##x2, cvt, rz, type##x2, f32)           \
    BINARY(real32, type##x2, cvt, rn, relu, type##x2, f32) BINARY(real32, type##x2, cvt, rn, satfinite, type##x2, f32) \
    UNARY(real32, type, cvt, rz, relu, type, f32)
PACKS(f16) PACKS(bf16)
UNARY(real32, bf16, cvt, rn, bf16, f32)
UNARY(real32, bf16, cvt, rz, bf16, f32)
UNARY(bf16, f32, cvt, f32, bf16)
UNARY(real32, f32, cvt, rna, tf32, f32)
#endif
#if ARCH >= 890
// The last has no twin, for which ptxas 13.0 reads the wrong word of the parameters.
#define BYTE_FLOATS(type)                                                                                       \
    BINARY(real32, b16, cvt, rn, satfinite, type, f32) BINARY(real32, b16, cvt, rn, satfinite, relu, type, f32) \
    UNARY(f16x2, b16, cvt, rn, satfinite, type, f16x2) UNARY(b16, f16x2, cvt, rn, f16x2, type)                  \
    UNARY(b16, f16x2, cvt, rn, relu, f16x2, type)                                                               \
    PTX(pack_four_##type, real32, b32, "cvt.rn.satfinite." #type ".f32 h, a, b; cvt.rn.satfinite." #type ".f32 k, b, c; mov.b32 d, {h, k};") \
    PTX_CHECK(unpack_high_##type, b32, f16x2, "mov.b32 {h, k}, a; cvt.rn.f16x2." #type " d, k;")
BYTE_FLOATS(e4m3x2) BYTE_FLOATS(e5m2x2)
#endif
#if ARCH >= 900
TO_INTEGERS(bf16, bf16) FROM_INTEGERS(bf16) INTEGRAL(bf16, bf16, bf16, bf16)
UNARY(real32, bf16, cvt, rm, bf16, f32)
UNARY(real64, bf16, cvt, rn, bf16, f64)
UNARY(bf16, f64, cvt, f64, bf16)
UNARY(f16, bf16, cvt, rn, bf16, f16)
UNARY(bf16, f16, cvt, rn, f16, bf16)
UNARY(real32, f32, cvt, rn, tf32, f32)
UNARY(real32, f32, cvt, rz, relu, tf32, f32)
#endif
