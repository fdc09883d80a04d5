// Atomics, and loads and stores of every width.
#include "check.cuh"

// Room for a wide access of each case.
static __device__ ulonglong4_32a lines[max_cases];

// A word of each space that belongs to the thread alone: PTX that leaves its address in `w`.
#define IN_global ".reg .b64 w; cvta.to.global.u64 w, %4;"
#define IN_shared ".shared .align 8 .b64 words[64]; .reg .b32 w; mov.u32 w, words; mov.u32 t, %%tid.x; mad.lo.u32 w, t, 8, w;"

// Memory holds `a` and the operand is `b`. The result is what memory holds afterwards, provided that an atomic
// returned `a`.
#define UPDATE(name, set, space, update, finish) \
    PTX_CHECK(name##_##space, set, set, "{" IN_##space "st.volatile." #space ".b" WIDTH_##set " [w], a;" update finish "}")
#define RELOAD(set, space) "ld.volatile." #space ".b" WIDTH_##set " d, [w];"
#define ATOMIC_IN(space, name, set, operation) \
    UPDATE(atom_##name, set, space, "atom." #space "." operation "; setp.eq.b" WIDTH_##set " p, d, a;", "@p " RELOAD(set, space))
#define ATOMIC(name, set, operation) \
    ATOMIC_IN(global, name, set, operation " d, [w], b") ATOMIC_IN(shared, name, set, operation " d, [w], b")
#define REDUCTION(name, set, operation) UPDATE(red_##name, set, global, "red.global." operation " [w], b;", RELOAD(set, global))

#define INTEGERS(set, bits)                                                                                     \
    ATOMIC(add_u##bits, set, "add.u" #bits) ATOMIC(exch_##set, set, "exch." #set)                               \
    ATOMIC(min_s##bits, set, "min.s" #bits) ATOMIC(max_u##bits, set, "max.u" #bits)                             \
    ATOMIC(and_##set, set, "and." #set) ATOMIC(xor_##set, set, "xor." #set)                                     \
    REDUCTION(max_s##bits, set, "max.s" #bits) REDUCTION(min_u##bits, set, "min.u" #bits) REDUCTION(or_##set, set, "or." #set) \
    ATOMIC_IN(global, cas_##set, set, "cas." #set " d, [w], b, c") ATOMIC_IN(shared, cas_##set, set, "cas." #set " d, [w], b, c")
INTEGERS(b32, 32) INTEGERS(b64, 64)
ATOMIC(inc, b32, "inc.u32") ATOMIC(dec, b32, "dec.u32")
ATOMIC_IN(global, cas_b16, b16, "cas.b16 d, [w], b, c")
ATOMIC(add_f32, f32, "add.f32") ATOMIC(add_f64, f64, "add.f64")
ATOMIC(add_f16, f16, "add.noftz.f16")
// Not in shared memory, where ptxas 13.0 adds the wrong upper half of this operand.
ATOMIC_IN(global, add_f16x2, f16x2, "add.noftz.f16x2 d, [w], b")
REDUCTION(add_f32, f32, "add.f32") REDUCTION(add_f64, f64, "add.f64") REDUCTION(add_f16x2, f16x2, "add.noftz.f16x2")
#if ARCH >= 900
ATOMIC(add_bf16, bf16, "add.noftz.bf16") ATOMIC_IN(global, add_bf16x2, bf16x2, "add.noftz.bf16x2 d, [w], b")
CHECK(atom_add_f32x2, f32, float, b64,
      float2 *sum = reinterpret_cast<float2 *>(slot);
      *sum = {a, b};
      atomicAdd(sum, {b, c});
      return *static_cast<volatile uint64_t *>(slot))

struct alignas(16) Quad {
    uint64_t low, high;
};
// Half the comparisons fail, in the upper word alone.
static __device__ __forceinline__ uint64_t exchanges(Quad *place, uint64_t a, uint64_t b, uint64_t c) {
    *place = {a, b};
    const Quad first = atomicCAS(place, Quad{a, b ^ (c & 1)}, Quad{c, a}), second = atomicExch(place, Quad{b, c});
    return first.low + 3 * first.high + 5 * second.low + 7 * second.high + 11 * place->low + 13 * place->high;
}
CHECK(atom_128_global, b64, uint64_t, b64, return exchanges(reinterpret_cast<Quad *>(lines + case_index()), a, b, c))
CHECK(atom_128_shared, b64, uint64_t, b64, __shared__ Quad quads[block_size]; return exchanges(quads + threadIdx.x, a, b, c))
#endif

// Threads contend for a few words, through a generic address too. Only the totals are defined.
CHECK(contended_atomics, b32, unsigned, b64,
      __shared__ unsigned totals[block_size];
      totals[threadIdx.x] = 0;
      __syncthreads();
      atomicAdd(&totals[c & 3], a);
      atomicAdd(&totals[4 + (b & 3)], 1);
      atomicMax(&totals[8], b);
      atomicAdd(&totals[9], a);
      *slot = 0;
      atomicXor(c & 4 ? &totals[10] : reinterpret_cast<unsigned *>(slot), b);
      __syncthreads();
      return pair(totals[threadIdx.x % 11], *static_cast<volatile uint64_t *>(slot)))

// Overwrites parts of a word, then reads parts with and without their sign.
template <typename Byte> __device__ __forceinline__ uint64_t parts(Byte *bytes, uint64_t a, uint64_t b, uint64_t c) {
    *reinterpret_cast<volatile uint64_t *>(bytes) = a;
    reinterpret_cast<volatile uint8_t *>(bytes)[c & 7] = b;
    reinterpret_cast<volatile uint16_t *>(bytes)[c >> 3 & 3] = b >> 8;
    return pair(reinterpret_cast<volatile int8_t *>(bytes)[b & 7] + 3 * reinterpret_cast<volatile uint16_t *>(bytes)[b >> 3 & 3],
                reinterpret_cast<volatile uint8_t *>(bytes)[a & 7] + 3 * reinterpret_cast<volatile int16_t *>(bytes)[a >> 3 & 3]);
}
CHECK(parts_global, b64, uint64_t, b64, return parts(slot, a, b, c))
CHECK(parts_shared, b64, uint64_t, b64, __shared__ uint64_t words[block_size]; return parts(words + threadIdx.x, a, b, c))
CHECK(parts_local, b64, uint64_t, b64, uint64_t words[4]; return parts(words + (c >> 5 & 3), a, b, c))
CHECK(parts_generic, b64, uint64_t, b64,
      __shared__ uint64_t words[block_size];
      uint64_t own;
      return parts(c & 32 ? slot : c & 64 ? &own : words + threadIdx.x, a, b, c))

CHECK(wide_accesses, b64, uint64_t, b64,
      lines[case_index()] = {a, b, c, a ^ b};
      __syncthreads();
      const ulonglong4_32a whole = lines[case_index() ^ 5], part = lines[case_index() ^ 33];
      return whole.x + 3 * whole.y + 5 * whole.z + 7 * whole.w + 11 * part.y + 13 * part.z)
CHECK(optional_load, b32, unsigned, b64, return a & 1 ? __ldg(&cases[b % block_size].c) : 0)

static __constant__ int16_t table[8] = {1, -2, 300, -400, 32767, -32768, 0x1280, -129};
CHECK(parts_constant, b32, unsigned, b64,
      return pair(table[a & 7] + reinterpret_cast<const uint8_t *>(table)[b & 15],
                  reinterpret_cast<const uint16_t *>(table)[c & 7] * reinterpret_cast<const int8_t *>(table)[a & 15]))

#if ARCH >= 800
// An asynchronous copy fills what it does not read with zeros.
PTX_CHECK(async_copy, b64, b64,
          "{" IN_shared ".reg .b64 g; cvta.to.global.u64 g, %4; st.global.b64 [g], a; st.shared.b64 [w], b;"
          "cvt.u32.u64 u, c; rem.u32 u, u, 9; cp.async.ca.shared.global [w], [g], 8, u; cp.async.wait_all; ld.shared.b64 d, [w]; }")
#endif
