// Integer arithmetic: sums, products, carry chains, division, comparisons.
#include "check.cuh"

#define ARITHMETIC(set, type)                                                                           \
    BINARY(set, set, mul, hi, type) TERNARY(set, set, mad, hi, type) TERNARY(set, set, sad, type)        \
    BINARY(set, set, min, type) BINARY(set, set, max, type)                                             \
    PTX(setp_##type, set, b32, NO_BITS ORDERINGS(SETP, "." #type))
#define SIGNED(set, type)                                                                               \
    BINARY(set, set, add, type) BINARY(set, set, sub, type) BINARY(set, set, mul, lo, type)             \
    TERNARY(set, set, mad, lo, type) UNARY(set, set, abs, type) UNARY(set, set, neg, type)
ARITHMETIC(b16, s16) ARITHMETIC(b16, u16) SIGNED(b16, s16)
ARITHMETIC(b32, s32) ARITHMETIC(b32, u32) SIGNED(b32, s32)
ARITHMETIC(b64, s64) ARITHMETIC(b64, u64) SIGNED(b64, s64)

BINARY(b32, b32, add, sat, s32)
BINARY(b32, b32, sub, sat, s32)
TERNARY(b32, b32, mad, hi, sat, s32)
BINARY(b16, b32, mul, wide, s16)
BINARY(b16, b32, mul, wide, u16)
BINARY(b32, b64, mul, wide, s32)
BINARY(b32, b64, mul, wide, u32)
BINARY(b32, b32, mul24, lo, s32)
BINARY(b32, b32, mul24, hi, u32)
TERNARY(b32, b32, mad24, lo, u32)
TERNARY(b32, b32, mad24, hi, sat, s32)
SCALAR(mad_wide_s32, b64, int64_t, b64, return int64_t(int(a)) * int(b) + uint64_t(c))
SCALAR(mad_wide_u32, b64, uint64_t, b64, return uint64_t(unsigned(a)) * unsigned(b) + c)
SCALAR(mad_wide_negated, b64, uint64_t, b64, return uint64_t(unsigned(a)) * unsigned(b) - c)
SCALAR(mad_negated, b32, unsigned, b64, return pair(a * b - c, c - a * b * 3))

SCALAR(add3_32, b32, unsigned, b64, return pair(a + b + c, a - b + 0x12345))
SCALAR(add3_negated_32, b32, unsigned, b64, return pair(c - a - b, ~a + b + c))
SCALAR(add3_64, b64, uint64_t, b64, return a + b + c)
SCALAR(add3_negated_64, b64, uint64_t, b64, return c - a - b)
SCALAR(add3_immediate_64, b64, uint64_t, b64, return a - b + 0xfedcba9876543210)
SCALAR(add_predicate, b32, unsigned, b64, return pair(a + (b < c), a - (b >= c) + (a > c)))
SCALAR(scaled_add_32, b32, unsigned, b64, return pair((a << 3) + b, b - (a << 7)))
SCALAR(scaled_add_high, b32, unsigned, b64, return pair((a >> 27) + b, (int(a) >> 5) + c))
SCALAR(scaled_add_64, b64, uint64_t, b64, return (a << 5) + b)
SCALAR(scaled_sub_64, b64, uint64_t, b64, return b - (a << 9))
SCALAR(scaled_index_signed, b64, uint64_t, b64, return b + (uint64_t(int(a)) << 2))
SCALAR(scaled_index_unsigned, b64, uint64_t, b64, return b + (uint64_t(unsigned(a)) << 4))
SCALAR(add_extended, b64, uint64_t, b64, return b + uint64_t(int(a)) + unsigned(c))
SCALAR(halving_add, b32, int, b64, return pair(__hadd(a, b), __urhadd(a, c)))

#define CARRIES(name, first, second) PTX(name, b32, b64, first second "addc.u32 v, 0, 0; xor.b32 t, t, u; mov.b64 d, {t, v};")
CARRIES(add_carry, "add.cc.u32 t, a, b;", "addc.cc.u32 u, b, c;")
CARRIES(mad_carry_lo, "add.cc.u32 t, a, c;", "madc.lo.cc.u32 u, a, b, c;")
CARRIES(mad_carry_hi, "mad.lo.cc.u32 t, a, b, c;", "madc.hi.cc.u32 u, a, b, c;")
CARRIES(mad_carry_hi_first, "mad.hi.cc.u32 t, a, b, c;", "madc.hi.cc.u32 u, c, b, a;")
CARRIES(mad_carry_signed, "mad.lo.cc.s32 t, a, b, c;", "madc.hi.cc.s32 u, a, b, c;")
PTX(sub_borrow, b32, b64, "sub.cc.u32 t, a, b; subc.cc.u32 u, b, c; subc.u32 v, t, 0; mov.b64 d, {u, v};")
PTX(add_carry_64, b64, b64, "add.cc.u64 d, a, b; addc.cc.u64 d, d, c; addc.u64 d, d, 0;")
PTX(sub_borrow_64, b64, b64, "sub.cc.u64 d, a, b; subc.cc.u64 d, d, c; subc.u64 d, d, 0;")
PTX(mad_carry_64, b64, b64, "mad.lo.cc.u64 d, a, b, c; madc.hi.cc.u64 d, a, b, d; addc.u64 d, d, 0;")

using Huge = unsigned __int128;
static __device__ __forceinline__ Huge huge(uint64_t high, uint64_t low) { return Huge(high) << 64 | low; }
static __device__ __forceinline__ uint64_t fold(Huge value) { return uint64_t(value) ^ uint64_t(value >> 64) * 3; }
SCALAR(add_128, b64, uint64_t, b64, return fold(huge(a, b) + huge(b, c) - huge(c, a)))
SCALAR(mul_128, b64, uint64_t, b64, return fold(huge(a, b) * huge(b, c)))
SCALAR(shift_128, b64, uint64_t, b64, return fold(huge(a, b) << (c & 127)) + fold(__int128(huge(a, b)) >> (c & 127)))
SCALAR(compare_128, b64, uint64_t, b32, return (huge(a, b) < huge(b, c)) + 2 * (__int128(huge(a, c)) >= __int128(huge(b, a))))
CHECK(div_128, b64, uint64_t, b64, return fold(huge(a, b) / huge(c >> (b & 63), c | 1)))

// Division by zero is left to the machine, so it is not part of the check.
#define DIVISION(set, type, width)                                                                                  \
    PTX(div_##type, set, set, "setp.eq." #type " p, b, 0; selp.b" width " b, 7, b, p; div." #type " d, a, b;")      \
    PTX(rem_##type, set, set, "setp.eq." #type " p, b, 0; selp.b" width " b, 7, b, p; rem." #type " d, a, b;")
DIVISION(b16, s16, "16") DIVISION(b16, u16, "16")
DIVISION(b32, s32, "32") DIVISION(b32, u32, "32")
DIVISION(b64, s64, "64") DIVISION(b64, u64, "64")
SCALAR(div_constant_s32, b32, int, b64, return pair(a / 7 + b / 16, c % 1000 + a % 8))
SCALAR(div_constant_u32, b32, unsigned, b64, return pair(a / 7, b % 641))
SCALAR(div_constant_s64, b64, int64_t, b64, return a / 1000000007 + b % 12 + c / 4)
SCALAR(div_constant_u64, b64, uint64_t, b64, return a / 10 ^ b % 1000003)

#define COMBINED(set, type, logic) \
    PTX(setp_##type##logic, set, b32, NO_BITS "setp.gt." #type " q, c, a;" ORDERINGS(SETP_WITH_Q, LOGIC##logic #type))
#define LOGIC_and ".and."
#define LOGIC_or ".or."
#define LOGIC_xor ".xor."
COMBINED(b32, s32, _and) COMBINED(b32, u32, _or) COMBINED(b32, s32, _xor)
COMBINED(b64, u64, _and) COMBINED(b64, s64, _or) COMBINED(b64, u64, _xor)
BINARY(b32, b32, set, lt, u32, s32)
BINARY(b32, f32, set, hs, f32, u32)
TERNARY(b32, b32, slct, b32, s32)
SCALAR(select_64, b64, int64_t, b64, return a > 5 && b != c ? a : c < -3 ? b : 0x123456789)
SCALAR(clamp_32, b32, int, b64, return pair(min(max(a, -100), b), min(min(unsigned(a), unsigned(b)), unsigned(c))))
PTX(predicate_logic, b32, b32,
    "{ .reg .pred r, s; setp.lt.s32 p, a, b; setp.lt.u32 q, b, c; setp.gt.s32 r, c, 0;" NO_BITS BIT("p") BIT("q") BIT("r")
    "xor.pred s, p, q; and.pred s, s, r;" BIT("s") "not.pred s, s; or.pred s, s, q; xor.pred s, s, p;" BIT("s") "}")
