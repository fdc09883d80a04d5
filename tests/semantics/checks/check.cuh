// Macros that turn a few lines of CUDA or PTX into a check: a kernel from three operands to one result word.
//
// A check names the set that its operands come from (see operands.h) and the type of its result, which tells the
// replay where NaNs may hide.
#pragma once
#include <cstring>

#include "registry.h"

// The architecture being compiled for, in the host's pass too: 900 for sm_90.
#define ARCH __CUDA_ARCH_LIST__

constexpr unsigned all_lanes = 0xffffffff;

// An operand, which converts to the bits of any type.
struct Word {
    uint64_t bits;
    template <typename T> __device__ __forceinline__ T as() const {
        T value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
};

template <typename T> __device__ __forceinline__ uint64_t word(T value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

__device__ __forceinline__ uint64_t pair(uint32_t low, uint32_t high) { return uint64_t(high) << 32 | low; }

__device__ __forceinline__ unsigned case_index() { return blockIdx.x * block_size + threadIdx.x; }

#define REGISTER(name, set, result, uniform) \
    static const bool name##_listed = (checks.push_back({__FILE__, #name, #set, #result, name, uniform}), true);

// A check whose threads cooperate or use memory. The body sees `a`, `b` and `c` as `Type`, all `cases`, and a word of
// global memory of its own, `slot`.
#define KERNEL(name, set, Type, result, ...)                                                                    \
    static __device__ __forceinline__ auto name##_body(Type a, Type b, Type c, const Case *cases, uint64_t *slot) { \
        __VA_ARGS__;                                                                                            \
    }                                                                                                           \
    extern "C" __global__ void name(const Case *cases, uint64_t *results) {                                     \
        const Case in = cases[case_index()];                                                                    \
        uint64_t *slot = results + case_index();                                                                \
        *slot = word(name##_body(Word{in.a}.as<Type>(), Word{in.b}.as<Type>(), Word{in.c}.as<Type>(), cases, slot)); \
    }

#define CHECK(name, set, Type, result, ...)      \
    KERNEL(name, set, Type, result, __VA_ARGS__) \
    REGISTER(name, set, result, nullptr)

// A check that depends on its operands alone. Its twin takes them as parameters, which the compiler reads from the
// constant bank or works on with the uniform datapath, and must give the same answers.
#define SCALAR(name, set, Type, result, ...)                                                                    \
    KERNEL(name, set, Type, result, __VA_ARGS__)                                                                \
    extern "C" __global__ void name##_uniform(Case in, uint64_t *slot) {                                        \
        *slot = word(name##_body(Word{in.a}.as<Type>(), Word{in.b}.as<Type>(), Word{in.c}.as<Type>(), nullptr, slot)); \
    }                                                                                                           \
    REGISTER(name, set, result, name##_uniform)

// The width of the PTX registers that hold each set of operands and each type of result.
#define WIDTH_b16 "16"
#define WIDTH_f16 "16"
#define WIDTH_bf16 "16"
#define WIDTH_b32 "32"
#define WIDTH_field32 "32"
#define WIDTH_f16x2 "32"
#define WIDTH_bf16x2 "32"
#define WIDTH_f32 "32"
#define WIDTH_real32 "32"
#define WIDTH_b64 "64"
#define WIDTH_field64 "64"
#define WIDTH_f64 "64"
#define WIDTH_real64 "64"

// Runs PTX that computes `d` from `a`, `b` and `c`. It may use the predicates `p` and `q`, the 32-bit registers `t`,
// `u` and `v`, and the 16-bit registers `h` and `k`.
#define PTX_BODY(set, result, text)                                                                             \
    uint64_t d;                                                                                                 \
    asm volatile("{ .reg .pred p, q; .reg .b16 h, k; .reg .b32 t, u, v;"                                        \
                 ".reg .b" WIDTH_##set " a, b, c; .reg .b" WIDTH_##result " d;"                                 \
                 "cvt.u" WIDTH_##set ".u64 a, %1; cvt.u" WIDTH_##set ".u64 b, %2; cvt.u" WIDTH_##set ".u64 c, %3;" \
                 text "cvt.u64.u" WIDTH_##result " %0, d; }"                                                    \
                 : "=l"(d) : "l"(a), "l"(b), "l"(c), "l"(slot) : "memory");                                     \
    return d

#define PTX(name, set, result, text) SCALAR(name, set, uint64_t, result, PTX_BODY(set, result, text))
// PTX whose threads cooperate or use memory. `%4` is the address of the thread's own word.
#define PTX_CHECK(name, set, result, text) CHECK(name, set, uint64_t, result, PTX_BODY(set, result, text))

// One instruction, given as its dotted parts, which also name the check: BINARY(f32, f32, add, rn, f32).
#define UNARY(set, result, ...) INSTRUCTION(set, result, " d, a;", __VA_ARGS__)
#define BINARY(set, result, ...) INSTRUCTION(set, result, " d, a, b;", __VA_ARGS__)
#define TERNARY(set, result, ...) INSTRUCTION(set, result, " d, a, b, c;", __VA_ARGS__)
#define INSTRUCTION(set, result, operands, ...) PTX(JOIN(PASTE, __VA_ARGS__), set, result, DOTTED(__VA_ARGS__) operands)

#define DOTTED(...) QUOTE(JOIN(DOT, __VA_ARGS__))
#define QUOTE(tokens) QUOTE_EXPANDED(tokens)
#define QUOTE_EXPANDED(tokens) #tokens
#define PASTE(a, b) a##_##b
#define DOT(a, b) a.b
#define APPLY(glue, a, b) glue(a, b)
#define JOIN(glue, ...) NINTH(__VA_ARGS__, JOIN8, JOIN7, JOIN6, JOIN5, JOIN4, JOIN3, APPLY, )(glue, __VA_ARGS__)
#define NINTH(a, b, c, d, e, f, g, h, i, ...) i
#define JOIN3(glue, a, b, ...) APPLY(glue, glue(a, b), __VA_ARGS__)
#define JOIN4(glue, a, b, ...) JOIN3(glue, glue(a, b), __VA_ARGS__)
#define JOIN5(glue, a, b, ...) JOIN4(glue, glue(a, b), __VA_ARGS__)
#define JOIN6(glue, a, b, ...) JOIN5(glue, glue(a, b), __VA_ARGS__)
#define JOIN7(glue, a, b, ...) JOIN6(glue, glue(a, b), __VA_ARGS__)
#define JOIN8(glue, a, b, ...) JOIN7(glue, glue(a, b), __VA_ARGS__)

// An instruction in each rounding direction, to a float or to an integer.
#define ROUNDED(ARITY, set, result, opcode, ...)                                            \
    ARITY(set, result, opcode, rn, __VA_ARGS__) ARITY(set, result, opcode, rz, __VA_ARGS__) \
    ARITY(set, result, opcode, rm, __VA_ARGS__) ARITY(set, result, opcode, rp, __VA_ARGS__)
#define INTEGRAL(set, result, ...)                                                      \
    UNARY(set, result, cvt, rni, __VA_ARGS__) UNARY(set, result, cvt, rzi, __VA_ARGS__) \
    UNARY(set, result, cvt, rmi, __VA_ARGS__) UNARY(set, result, cvt, rpi, __VA_ARGS__)

// PTX that packs many predicates into `d`: start with NO_BITS, then shift each one in.
#define NO_BITS "mov.b32 d, 0;"
#define BIT(predicate) "selp.b32 t, 1, 0, " predicate "; mad.lo.u32 d, d, 2, t;"
#define ORDERINGS(EACH, rest) EACH("eq" rest) EACH("ne" rest) EACH("lt" rest) EACH("le" rest) EACH("gt" rest) EACH("ge" rest)
#define FLOAT_COMPARISONS(EACH, rest) ORDERINGS(EACH, rest) ORDERINGS(EACH, "u" rest) EACH("num" rest) EACH("nan" rest)
#define SETP(comparison) "setp." comparison " p, a, b;" BIT("p")
// Both results of a comparison that is combined with the predicate `q`.
#define SETP_WITH_Q(comparison) "{ .reg .pred r; setp." comparison " p|r, a, b, q;" BIT("p") BIT("r") "}"
