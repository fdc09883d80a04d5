// Integers packed into words, dot products, and the fused minima and maxima of dynamic programming.
#include "check.cuh"

#define DOT_PRODUCTS(first, second) \
    TERNARY(b32, b32, dp4a, first, second) TERNARY(b32, b32, dp2a, lo, first, second) TERNARY(b32, b32, dp2a, hi, first, second)
DOT_PRODUCTS(u32, u32) DOT_PRODUCTS(u32, s32) DOT_PRODUCTS(s32, u32) DOT_PRODUCTS(s32, s32)

// An intrinsic for pairs of halves and its sibling for four bytes.
#define BOTH_WIDTHS(name) SCALAR(name##_2_4, b32, unsigned, b64, return pair(__##name##2(a, b), __##name##4(a, b)))
BOTH_WIDTHS(vabsdiffs) BOTH_WIDTHS(vabsdiffu) BOTH_WIDTHS(vsads) BOTH_WIDTHS(vsadu)
BOTH_WIDTHS(vadd) BOTH_WIDTHS(vaddss) BOTH_WIDTHS(vaddus) BOTH_WIDTHS(vsub) BOTH_WIDTHS(vsubss) BOTH_WIDTHS(vsubus)
BOTH_WIDTHS(vavgs) BOTH_WIDTHS(vhaddu) BOTH_WIDTHS(vcmpeq) BOTH_WIDTHS(vcmplts) BOTH_WIDTHS(vsetgeu)
BOTH_WIDTHS(vmaxs) BOTH_WIDTHS(vmaxu) BOTH_WIDTHS(vmins) BOTH_WIDTHS(vminu)
SCALAR(vabs_2_4, b32, unsigned, b64, return pair(__vabs2(a) + __vabsss4(b), __vneg4(a) + __vnegss2(b)))
TERNARY(b32, b32, vabsdiff4, u32, u32, u32, add)
TERNARY(b32, b32, vabsdiff4, s32, s32, s32, add)
TERNARY(b32, b32, vabsdiff, u32, u32, u32, add)
TERNARY(b32, b32, vabsdiff, s32, s32, s32, add)
TERNARY(b32, b32, vshl, u32, u32, u32, clamp, add)
TERNARY(b32, b32, vshr, u32, u32, u32, wrap, add)
PTX(vadd_parts, b32, b32, "vadd.s32.u32.s32.sat d, a.b1, b.h1;")
PTX(vmad_parts, b32, b32, "vmad.s32.s32.u32 d, a.h0, b.b2, c;")

#define MIN_AND_MAX(name, before, after, ...) \
    SCALAR(name, b32, unsigned, b64, return pair(before##min##after(__VA_ARGS__), before##max##after(__VA_ARGS__)))
#define THREE_WAY(type) MIN_AND_MAX(extreme3##type, __vi, 3##type, a, b, c) MIN_AND_MAX(add_extreme##type, __viadd, type, a, b, c)
THREE_WAY(_s32) THREE_WAY(_u32) THREE_WAY(_s16x2) THREE_WAY(_u16x2) THREE_WAY(_s32_relu) THREE_WAY(_s16x2_relu)
MIN_AND_MAX(extreme_s32_relu, __vi, _s32_relu, a, b)
MIN_AND_MAX(extreme_s16x2_relu, __vi, _s16x2_relu, a, b)
SCALAR(add_extreme_negated, b32, int, b64, return pair(min(int(unsigned(a) - b), c), max(unsigned(a) + 17, unsigned(c))))

// These also tell which operand won.
#define WINNER(name) SCALAR(name, b32, unsigned, b64, bool won; unsigned d = __##name(a, b, &won); return pair(d, won))
#define WINNERS(name) \
    SCALAR(name, b32, unsigned, b64, bool high, low; unsigned d = __##name(a, b, &high, &low); return pair(d, 2 * high + low))
WINNER(vibmax_s32) WINNER(vibmin_s32) WINNER(vibmax_u32) WINNER(vibmin_u32)
WINNERS(vibmax_s16x2) WINNERS(vibmin_s16x2) WINNERS(vibmax_u16x2) WINNERS(vibmin_u16x2)
