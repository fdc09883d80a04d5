// Shifts, logic, bit fields and byte permutations.
#include "check.cuh"

// A second value for the instructions that take two and a distance.
#define OTHER "mul.lo.u32 t, a, 0x9e3779b1;"
#define NARROW "cvt.u32.u64 t, b; cvt.u32.u64 u, c;"

BINARY(field32, b32, shl, b32)
BINARY(field32, b32, shr, u32)
BINARY(field32, b32, shr, s32)
PTX(shl_b64, field64, b64, NARROW "shl.b64 d, a, t;")
PTX(shr_u64, field64, b64, NARROW "shr.u64 d, a, t;")
PTX(shr_s64, field64, b64, NARROW "shr.s64 d, a, t;")
PTX(shift_16, field32, b32, "mov.b32 {h, k}, a; shr.s16 h, h, b; shl.b16 k, k, c; mov.b32 d, {h, k};")
PTX(shf_l_clamp, field32, b32, OTHER "shf.l.clamp.b32 d, a, t, b;")
PTX(shf_r_clamp, field32, b32, OTHER "shf.r.clamp.b32 d, a, t, b;")
PTX(shf_l_wrap, field32, b32, OTHER "shf.l.wrap.b32 d, a, t, b;")
PTX(shf_r_wrap, field32, b32, OTHER "shf.r.wrap.b32 d, a, t, b;")
SCALAR(shift_masked_32, field32, unsigned, b64, return pair(a << (b & 31), int(a) >> (c & 31)))
SCALAR(shift_masked_64, field64, uint64_t, b64, return a << (b & 63) ^ int64_t(a) >> (c & 63))
SCALAR(shift_constant_64, b64, uint64_t, b64, return (a << 13 ^ b >> 7) + (int64_t(c) >> 41) + (a << 35) + (int64_t(b) >> 3))
SCALAR(rotate_32, field32, unsigned, b64, return pair(a << 5 | a >> 27, a >> (b & 31) | a << (-b & 31)))
SCALAR(rotate_64, field64, uint64_t, b64, return (a << 17 | a >> 47) + (a >> (b & 63) | a << (-b & 63)))

#define LOOKUPS(name, first, second) \
    PTX(name, b32, b64, "lop3.b32 t, a, b, c, " #first "; lop3.b32 u, a, b, c, " #second "; mov.b64 d, {t, u};")
LOOKUPS(lop3_majority_parity, 0xe8, 0x96)
LOOKUPS(lop3_selects, 0xca, 0x1b)
LOOKUPS(lop3_single_rows, 0x01, 0x40)
SCALAR(logic_32, b32, unsigned, b64, return pair((a & ~b) | (c ^ 0xf0f0f), ~(a | b) ^ c))
SCALAR(logic_64, b64, uint64_t, b64, return (a & b) ^ ~(c | 0xff00ff00ff))
SCALAR(logic_tests, b32, unsigned, b32, return (a & b ? c : ~c) + ((a ^ b) & 0x10 ? 3 : 11) + ((a | c) == 0))
UNARY(b32, b32, cnot, b32)

// Many tests of one word's bits move them into predicates together.
SCALAR(bits_to_predicates, b32, unsigned, b32,
       _Pragma("unroll") for (int bit = 0; bit < 23; bit++) if (a >> bit & 1) b = b * 3 + c;
       return b)
// More live predicates than the machine has are spilled into registers.
SCALAR(predicate_spills, b32, unsigned, b32,
       bool flags[20];
       _Pragma("unroll") for (int i = 0; i < 20; i++) flags[i] = a * (2 * i + 1) < b * (2 * i + 7);
       _Pragma("unroll 1") for (int round = 0; round < 2 + (a & 1); round++) {
           _Pragma("unroll") for (int i = 0; i < 20; i++) if (flags[i]) c = c * 5 + i;
       }
       return c)

#define COUNTS(set, bits)                                                                       \
    UNARY(set, b32, popc, set) UNARY(set, b32, clz, set) UNARY(set, set, brev, set)             \
    UNARY(set, b32, bfind, u##bits) UNARY(set, b32, bfind, s##bits)                             \
    UNARY(set, b32, bfind, shiftamt, u##bits) UNARY(set, b32, bfind, shiftamt, s##bits)
COUNTS(b32, 32) COUNTS(b64, 64)
SCALAR(counts_of_complements, b32, unsigned, b64, return pair(__popc(~a), __clz(~b)))
SCALAR(find_first_set, b64, uint64_t, b64, return pair(__ffs(a), __ffsll(b)))
SCALAR(find_nth_set, field32, unsigned, b32, return __fns(a, b & 31, int(c & 15) - 7))

TERNARY(field32, b32, bfe, u32)
TERNARY(field32, b32, bfe, s32)
PTX(bfe_u64, field64, b64, NARROW "and.b32 t, t, 255; and.b32 u, u, 255; bfe.u64 d, a, t, u;")
PTX(bfe_s64, field64, b64, NARROW "and.b32 t, t, 255; and.b32 u, u, 255; bfe.s64 d, a, t, u;")
PTX(bfi_b32, field32, b32, OTHER "bfi.b32 d, a, t, b, c;")
PTX(bfi_b64, field64, b64, NARROW "and.b32 t, t, 255; and.b32 u, u, 255; not.b64 d, a; bfi.b64 d, a, d, t, u;")
SCALAR(extract_constant, b32, int, b64, return pair(int(unsigned(a) << 7) >> 19, unsigned(b) >> 9 & 0x3ff))
INSTRUCTION(field32, b32, " d, b, c;", bmsk, clamp, b32)
INSTRUCTION(field32, b32, " d, b, c;", bmsk, wrap, b32)
BINARY(field32, b32, szext, clamp, s32)
BINARY(field32, b32, szext, clamp, u32)
BINARY(field32, b32, szext, wrap, s32)
BINARY(field32, b32, szext, wrap, u32)

TERNARY(b32, b32, prmt, b32)
TERNARY(b32, b32, prmt, b32, f4e)
TERNARY(b32, b32, prmt, b32, b4e)
TERNARY(b32, b32, prmt, b32, rc8)
TERNARY(b32, b32, prmt, b32, ecl)
TERNARY(b32, b32, prmt, b32, ecr)
TERNARY(b32, b32, prmt, b32, rc16)
PTX(prmt_constant, b32, b64, "prmt.b32 t, a, b, 0x5e19; prmt.b32 u, b, c, 0x0123; mov.b64 d, {t, u};")
SCALAR(extend_parts, b32, int, b64, return pair(int8_t(a) + int16_t(b >> 16), uint8_t(c >> 8) * uint16_t(a)))
