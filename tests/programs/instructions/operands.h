// These programs are only compiled. They make ptxas emit as many kinds of instruction as it can.
#pragma once
#include <cstdint>

// Each PTX instruction gets registers whose values ptxas cannot know, and its results are stored, so it stays.
// The text may name p0 to p3 (predicates), h0 to h3 (16 bits), r0 to r15 (32 bits), d0 to d3 and d8 to d11 (64 bits),
// and q0 and q1 (128 bits). It writes only the lower half of each kind. %0 is a global address and %1 a shared one.
#define PTX(text) \
    asm volatile( \
        "{ .reg .pred p<4>; .reg .b16 h<4>; .reg .b32 r<16>; .reg .b64 d<16>; .reg .b128 q<2>;\n" \
        "ld.global.v4.b32 {r0,r1,r2,r3}, [%0]; ld.global.v4.b32 {r4,r5,r6,r7}, [%0+16];\n" \
        "ld.global.v4.b32 {r8,r9,r10,r11}, [%0+32]; ld.global.v4.b32 {r12,r13,r14,r15}, [%0+48];\n" \
        "mov.b64 d8, {r8,r9}; mov.b64 d9, {r10,r11}; mov.b64 d10, {r12,r13}; mov.b64 d11, {r14,r15};\n" \
        "mov.b64 d0, {r0,r1}; mov.b64 d1, {r2,r3}; mov.b64 d2, {r4,r5}; mov.b64 d3, {r6,r7};\n" \
        "mov.b128 q1, {d8,d9}; mov.b32 {h2,h3}, r8; mov.b32 {h0,h1}, r9;\n" \
        "setp.eq.b32 p2, r8, r9; setp.eq.b32 p3, r10, r11; mov.pred p0, 0; mov.pred p1, 0;\n" \
        text ";\n" \
        "@p0 mov.b32 r0, 1; @p1 mov.b32 r1, 1; st.global.v2.b16 [%0+96], {h0,h1};\n" \
        "st.global.v4.b32 [%0], {r0,r1,r2,r3}; st.global.v4.b32 [%0+16], {r4,r5,r6,r7};\n" \
        "st.global.v2.b64 [%0+64], {d0,d1}; st.global.v2.b64 [%0+80], {d2,d3}; }" \
        :: "l"(memory + threadIdx.x * 128), "r"(shared) : "memory")

#define KERNEL(name) extern "C" __global__ void name(char* memory, uint32_t shared)
