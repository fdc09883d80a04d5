// Instructions through which threads cooperate: votes, shuffles, matches, reductions and barriers.
#include "check.cuh"

#define SHUFFLE(mode)                                                                                           \
    PTX_CHECK(shfl_##mode, b32, b64, "shfl.sync." #mode ".b32 t|p, a, b, c, -1; selp.b32 u, 1, 0, p; mov.b64 d, {t, u};") \
    PTX_CHECK(shfl_constant_##mode, b32, b64, "shfl.sync." #mode ".b32 t, a, 3, 0x181f, -1; shfl.sync." #mode ".b32 u, b, 5, 0x1000, -1; mov.b64 d, {t, u};")
SHUFFLE(idx) SHUFFLE(up) SHUFFLE(down) SHUFFLE(bfly)
CHECK(shuffle_64, b64, uint64_t, b64, return __shfl_xor_sync(all_lanes, a, 9) + __shfl_up_sync(all_lanes, b, c & 7, 8))

// Predicates that hold for a whole warp in some warps only.
#define RARELY "setp.eq.u32 p, a, 0x80000000; setp.ne.u32 q, b, 0x7fffffff;"
#define VOTE(mode, predicate) "{ .reg .pred r; vote.sync." mode ".pred r, " predicate ", -1;" BIT("r") "}"
#define VOTES(predicate) VOTE("all", predicate) VOTE("any", predicate) VOTE("uni", predicate)
PTX_CHECK(votes, b32, b32, RARELY NO_BITS VOTES("p") VOTES("!p") VOTES("q") VOTES("!q"))
CHECK(ballot, b32, int, b64, return pair(__ballot_sync(all_lanes, a < b), __ballot_sync(all_lanes, !(c & 1))))
CHECK(match_any_32, b32, unsigned, b64, return pair(__match_any_sync(all_lanes, a), __match_any_sync(all_lanes, b & 3)))
CHECK(match_any_64, b64, uint64_t, b32, return __match_any_sync(all_lanes, a & 0x300000001))
CHECK(match_all_32, b32, unsigned, b64, int same; unsigned mask = __match_all_sync(all_lanes, blockIdx.x & 1 ? a : 5, &same); return pair(mask, same))
CHECK(match_all_64, b64, uint64_t, b64, int same; unsigned mask = __match_all_sync(all_lanes, blockIdx.x & 1 ? a << 32 : 5, &same); return pair(mask, same))
#define SPECIAL(name) "mov.u32 t, %%" name "; mad.lo.u32 d, d, 31, t;"
PTX_CHECK(lane_masks, b32, b32, NO_BITS SPECIAL("laneid") SPECIAL("lanemask_eq") SPECIAL("lanemask_lt")
          SPECIAL("lanemask_le") SPECIAL("lanemask_gt") SPECIAL("lanemask_ge"))

// The warp splits into groups by `c`, and each group works alone under its own mask.
#define IN_GROUPS(name, Type, ...) \
    CHECK(name, b32, Type, b64, const unsigned group = __match_any_sync(all_lanes, unsigned(c) % 3); return __VA_ARGS__)
IN_GROUPS(group_votes, int, pair(__ballot_sync(group, a < b) & group, __all_sync(group, a != 0) + 2 * __any_sync(group, b == 1)))
IN_GROUPS(group_shuffle, int, pair(__shfl_sync(group, a, __ffs(group) - 1), __match_any_sync(group, b & 1)))
CHECK(branch_shuffle, b32, int, b32,
      const unsigned odd = __ballot_sync(all_lanes, c & 1);
      if (c & 1) return __shfl_sync(odd, a, 31 - __clz(odd));
      return int(__ballot_sync(~odd, b > 0) & ~odd))

#if ARCH >= 800
#define REDUCTION(name, Type) \
    CHECK(reduce_##name##_##Type, b32, Type, b32, return __reduce_##name##_sync(all_lanes, a)) \
    IN_GROUPS(group_reduce_##name##_##Type, Type, pair(__reduce_##name##_sync(group, a), 0))
REDUCTION(add, int) REDUCTION(min, int) REDUCTION(max, int) REDUCTION(min, unsigned) REDUCTION(max, unsigned)
CHECK(reduce_logic, b32, unsigned, b64,
      return pair(__reduce_and_sync(all_lanes, ~(1 << (a & 31))) + __reduce_or_sync(all_lanes, 1 << (b & 31)), __reduce_xor_sync(all_lanes, c)))
#endif

CHECK(barrier_reductions, b32, int, b64,
      const int count = __syncthreads_count(a < b), all = __syncthreads_and(a != 5), any = __syncthreads_or(b == 33);
      return pair(count, 2 * !!all + !!any))
CHECK(barrier_exchange, b64, uint64_t, b64,
      __shared__ uint64_t words[block_size];
      words[threadIdx.x] = a;
      __syncthreads();
      return words[b % block_size])
