#include <cassert>
#include <cstdio>

KERNEL(lanes) {
    PTX("shfl.sync.up.b32 r0|p0, r8, r9, r10, r11; shfl.sync.idx.b32 r1, r8, 3, r10, -1");
    PTX("vote.sync.uni.pred p0, p2, r8; vote.sync.ballot.b32 r0, p3, -1; activemask.b32 r1; bar.warp.sync r9");
    PTX("match.all.sync.b64 r0|p0, d8, r10; match.any.sync.b32 r1, r8, -1");
#if __CUDA_ARCH__ >= 800
    PTX("redux.sync.min.s32 r0, r8, r9; redux.sync.xor.b32 r1, r8, -1");
#endif
#if __CUDA_ARCH__ >= 900
    PTX("elect.sync r0|p0, r8; elect.sync _|p1, -1");
#endif
#if __CUDA_ARCH__ / 100 == 10
    PTX("redux.sync.max.abs.NaN.f32 r0, r8, -1");
#endif
}

KERNEL(waiting) {
    PTX("barrier.sync r8, r9; barrier.arrive 1, r9; bar.sync r8, 64; bar.sync 2");
    PTX("bar.red.popc.u32 r0, 1, p2; bar.red.and.pred p0, r8, r9, p3; barrier.red.or.pred p1, 0, p2");
    PTX("nanosleep.u32 r8; nanosleep.u32 100; nanosleep.u32 %1; pmevent 3; @p2 brkpt; @p3 trap");
    PTX("mov.u32 r0, %%clock; mov.u64 d0, %%clock64; mov.u64 d1, %%globaltimer; mov.u32 r1, %%smid");
    PTX("mov.u32 r0, %%lanemask_lt; mov.u32 r1, %%warpid; mov.u64 d0, %%gridid; mov.u32 r2, %%pm0");
    PTX("fence.sc.sys; fence.acq_rel.gpu; membar.cta; fence.proxy.alias");
#if __CUDA_ARCH__ >= 900
    PTX("griddepcontrol.wait; griddepcontrol.launch_dependents; fence.proxy.async; fence.acq_rel.cluster");
    PTX("barrier.cluster.arrive; barrier.cluster.wait; barrier.cluster.arrive.relaxed.aligned");
    PTX("mapa.u64 d0, d8, r10; getctarank.u64 r0, d9; mov.u32 r1, %%cluster_ctarank; isspacep.shared::cluster p0, d8");
#endif
#if __CUDA_ARCH__ >= 1000
    PTX("clusterlaunchcontrol.try_cancel.async.mbarrier::complete_tx::bytes.b128 [%1], [r8]");
#endif
}

#if __CUDA_ARCH__ >= 900 && !defined(__CUDACC_DEBUG__)
extern "C" __global__ __launch_bounds__(384, 1) void resized(char* memory, uint32_t shared) {
    if (threadIdx.x < 128) PTX("setmaxnreg.dec.sync.aligned.u32 40");
    else PTX("setmaxnreg.inc.sync.aligned.u32 232");
}
#endif

__device__ __noinline__ int twice(int x) { return 2 * __shfl_xor_sync(x, x, 1); }
__device__ __noinline__ int descend(int x) { return x < 2 ? x : descend(x - 1) * descend(x - 2) + 1; }
__device__ int (*functions[])(int) = {twice, descend};

KERNEL(calls) {
    int* numbers = (int*)memory;
    int* block = (int*)malloc(numbers[0]);
    assert(block);
    int* stack = (int*)alloca(numbers[1]);
    stack[numbers[2]] = functions[numbers[threadIdx.x]](shared) + functions[shared](1);
    printf("%d\n", stack[numbers[3]]);
    free(block);
    PTX("table: .branchtargets one, two, end; brx.idx r8, table; one: div.u32 r0, r8, r9; two: sin.approx.f32 r1, r0;"
        "end: mov.b32 r2, r1");
    PTX("table: .branchtargets one, two, end; brx.idx.uni %1, table; one: div.u32 r0, r8, r9;"
        "two: sin.approx.f32 r1, r0; end: mov.b32 r2, r1");
}
