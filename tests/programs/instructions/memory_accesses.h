__constant__ int table[64];

KERNEL(accesses) {
    PTX("ld.v2.b64 {d0,d1}, [d8]; st.b16 [d9], h2; ld.local.v2.b32 {r0,r1}, [d10]; st.local.b8 [d11], r8");
    PTX("ld.global.nc.L1::no_allocate.L2::128B.b32 r0, [d8];"
        "ldu.global.b32 r1, [d9]; ld.mmio.relaxed.sys.b32 r2, [d8]");
    PTX("ld.shared.v4.b32 {r0,r1,r2,r3}, [r8]; st.shared.b64 [%1], d8;"
        "ld.const.b64 d0, [d9]; ld.acquire.gpu.b8 r4, [d8]");
    PTX("prefetch.global.L1 [d8]; prefetch.L2 [d9]; prefetch.local.L1 [d10]; prefetchu.L1 [d11]");
    PTX("isspacep.global p0, d8; isspacep.local p1, d9");
    ((int*)memory)[threadIdx.x] = table[shared] + table[threadIdx.x];
#if __CUDA_ARCH__ >= 800
    PTX("createpolicy.fractional.L2::evict_last.b64 d0, r8; ld.global.L2::cache_hint.b32 r0, [d8], d0");
    PTX("createpolicy.range.L2::evict_first.b64 d0, [d8], r10, r11; st.global.L2::cache_hint.b32 [d9], r8, d10");
    PTX("discard.global.L2 [d8], 128; applypriority.global.L2::evict_normal [d9], 128");
    PTX("prefetch.global.L2::evict_last [d8]");
#endif
#if __CUDA_ARCH__ >= 1000
    PTX("ld.global.v8.b32 {r0,r1,r2,r3,r4,r5,r6,r7}, [d8]; st.global.v4.b64 [d9], {d8,d9,d10,d11}");
    PTX("ld.global.v8.b32 {r0,_,r2,r3,_,r5,r6,_}, [d8]; st.bulk.weak.shared::cta [%1], d8, 0");
#endif
}

KERNEL(atomics) {
    PTX("atom.inc.u32 r0, [d8], r10; atom.global.min.s64 d0, [d8], d9; atom.shared.exch.b64 d1, [r8], d9");
    PTX("atom.cas.b64 d0, [d8], d9, d10; atom.global.cas.b16 h0, [d8], h2, h3; atom.shared.cas.b32 r0, [r8], r9, r10");
    PTX("atom.add.f64 d0, [d8], d9; atom.global.add.noftz.f16x2 r0, [d8], r10; atom.shared.add.f32 r1, [r8], r9");
    PTX("red.add.f32 [d8], r10; red.global.add.f64 [d8], d9; red.shared.add.u32 [r8], 1; red.shared.add.u32 [%1], 1");
#if __CUDA_ARCH__ >= 900
    PTX("atom.cas.b128 q0, [d8], q1, q1; mov.b128 {d0,d1}, q0;"
        "atom.shared.exch.b128 q0, [r8], q1; mov.b128 {d2,d3}, q0");
    PTX("atom.global.add.v4.f32 {r0,r1,r2,r3}, [d8], {r8,r9,r10,r11}; red.global.max.noftz.v2.bf16x2 [d8], {r10,r11}");
    PTX("multimem.ld_reduce.add.u64 d0, [d8]; multimem.st.v2.f32 [d9], {r8,r9}; multimem.red.add.u32 [d10], r8");
    PTX("multimem.ld_reduce.add.acc::f32.v4.bf16x2 {r0,r1,r2,r3}, [d8]; multimem.ld_reduce.add.v2.f32 {r4,r5}, [d9]");
    PTX("multimem.ld_reduce.min.s32 r0, [d8]; multimem.ld_reduce.add.f64 d0, [d9];"
        "multimem.ld_reduce.max.f16x2 r1, [d9]");
#endif
#if __CUDA_ARCH__ >= 1000
    PTX("multimem.ld_reduce.add.e4m3x4 r0, [d8]; multimem.ld_reduce.max.v4.e5m2x4 {r4,r5,r6,r7}, [d9]");
    PTX("multimem.ld_reduce.add.acc::f16.v2.e4m3x4 {r0,r1}, [d8]; multimem.st.v2.e5m2x4 [d9], {r8,r9}");
#endif
}

#if __CUDA_ARCH__ >= 800
KERNEL(copies) {
    PTX("cp.async.ca.shared.global [r8], [d9], 4; cp.async.cg.shared.global [%1], [d9], 16, r10; cp.async.wait_all");
    PTX("cp.async.ca.shared.global.L2::cache_hint [r8], [d9], 8, p2, d10;"
        "cp.async.commit_group; cp.async.wait_group 1");
    PTX("mbarrier.init.shared.b64 [r8], r9; mbarrier.arrive.shared.b64 d0, [r8]; mbarrier.init.shared.b64 [%1], 1");
    PTX("mbarrier.test_wait.shared.b64 p0, [r8], d9; cp.async.mbarrier.arrive.shared.b64 [r8]");
    PTX("mbarrier.arrive_drop.noComplete.shared.b64 d0, [r8], r9; mbarrier.inval.shared.b64 [r8]");
    PTX("mbarrier.init.b64 [d8], r10; mbarrier.arrive.b64 d0, [d9]; mbarrier.test_wait.b64 p0, [d8], d9");
#if __CUDA_ARCH__ >= 900
#define COMPLETE ".mbarrier::complete_tx::bytes"
    PTX("mbarrier.arrive.expect_tx.shared.b64 d0, [r8], r9; mbarrier.try_wait.parity.shared.b64 p0, [r8], r9, r10");
    PTX("mbarrier.arrive.shared::cluster.b64 _, [r8]; mbarrier.complete_tx.shared.b64 [r8], r9");
    PTX("st.async" COMPLETE ".v4.b32 [d8], {r8,r9,r10,r11}, [d9]; fence.mbarrier_init.release.cluster");
    PTX("red.async.relaxed.cluster.shared::cluster" COMPLETE ".add.u64 [r8], d9, [r12]");
    PTX("cp.async.bulk.shared::cluster.global" COMPLETE ".multicast::cluster [r8], [d9], r12, [r13], h2");
    PTX("cp.async.bulk.shared::cluster.shared::cta" COMPLETE " [r8], [r9], r12, [r13]");
    PTX("cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [d8], [r10], r11, d10; cp.async.bulk.commit_group");
    PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [d8], [r10], r11; cp.async.bulk.wait_group.read 0");
    PTX("cp.async.bulk.prefetch.L2.global [d8], r10; prefetch.tensormap [d9]");
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global" COMPLETE ".L2::cache_hint [r8], [d9, {r12,r13}], [r9], d11");
    PTX("cp.async.bulk.tensor.5d.shared::cluster.global.im2col" COMPLETE ".multicast::cluster"
        " [r8], [d9, {r12,r13,r14,r15,r7}], [r9], {h0,h1,h2}, h3");
    PTX("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [d8, {r10,r11,r12}], [r13]");
    PTX("cp.reduce.async.bulk.tensor.1d.global.shared::cta.max.bulk_group [d8, {r10}], [r13]");
    PTX("cp.async.bulk.prefetch.tensor.3d.L2.global.im2col [d8, {r10,r11,r12}], {h2}");
    PTX("tensormap.replace.tile.global_address.global.b1024.b64 [d8], d9;"
        "fence.proxy.tensormap::generic.acquire.gpu [d8], 128");
    PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [d8], [r10], 128");
#endif
#if __CUDA_ARCH__ >= 1000
    PTX("st.async.mmio.release.sys.global.b32 [d8], r10; red.async.mmio.release.sys.global.add.u64 [d8], d9");
    PTX("cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4" COMPLETE " [r8], [d9, {r12,r13,r14,r15,r7}], [r9]");
#endif
#if __CUDA_ARCH__ / 100 == 10
    PTX("cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group [d9, {r12,r13,r14,r15,r7}], [r9]");
#endif
}
#endif
