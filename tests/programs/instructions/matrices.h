#define R2 "{r8,r9}"
#define R4 "{r8,r9,r10,r11}"
#define OUT2 " {r0,r1}, "
#define OUT4 " {r0,r1,r2,r3}, "
#define DENSE(shape, out, a, b, sum) PTX("mma.sync.aligned." shape out a ", " b ", " sum)
#define SPARSE(shape, out, a, b, sum) \
    PTX("mma.sp::ordered_metadata.sync.aligned." shape out a ", " b ", " sum ", r12, 0")

KERNEL(warp_matrices) {
    PTX("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16" OUT4 "[r8]; movmatrix.sync.aligned.m8n8.trans.b16 r4, r9");
    DENSE("m8n8k4.row.col.f16.f16.f16.f16", OUT4, R2, R2, R4);
    DENSE("m8n8k4.col.row.f32.f16.f16.f32", " {r0,r1,r2,r3,r4,r5,r6,r7}, ", R2, R2, "{r0,r1,r2,r3,r4,r5,r6,r7}");
    DENSE("m16n8k8.row.col.f32.f16.f16.f32", OUT4, R2, "{r10}", R4);
    DENSE("m8n8k16.row.col.s32.s8.u8.s32", OUT2, "{r8}", "{r9}", R2);
    DENSE("m8n8k32.row.col.s32.s4.u4.s32", OUT2, "{r8}", "{r9}", R2);
    DENSE("m8n8k128.row.col.s32.b1.b1.s32.xor.popc", OUT2, "{r8}", "{r9}", R2);
#if __CUDA_ARCH__ >= 800
    DENSE("m16n8k16.row.col.f16.f16.f16.f16", OUT2, R4, R2, R2);
    DENSE("m16n8k4.row.col.f32.tf32.tf32.f32", OUT4, R2, "{r10}", R4);
    DENSE("m16n8k32.row.col.s32.s8.s8.s32", OUT4, R4, R2, R4);
    DENSE("m16n8k64.row.col.s32.s4.s4.s32", OUT4, R4, R2, R4);
    DENSE("m16n8k256.row.col.s32.b1.b1.s32.and.popc", OUT4, R4, R2, R4);
    DENSE("m8n8k4.row.col.f64.f64.f64.f64", " {d0,d1}, ", "{d8}", "{d9}", "{d10,d11}");
    SPARSE("m16n8k32.row.col.f32.bf16.bf16.f32", OUT4, R4, R4, R4);
    SPARSE("m16n8k8.row.col.f32.tf32.tf32.f32", OUT4, R2, R2, R4);
    SPARSE("m16n8k64.row.col.s32.s8.s8.s32", OUT4, R4, R4, R4);
    SPARSE("m16n8k128.row.col.s32.s4.s4.s32", OUT4, R4, R4, R4);
#endif
#if __CUDA_ARCH__ >= 890
    DENSE("m16n8k32.row.col.f32.e4m3.e5m2.f32", OUT4, R4, R2, R4);
    DENSE("m16n8k16.row.col.f16.e4m3.e4m3.f16", OUT2, R2, "{r10}", R2);
    SPARSE("m16n8k64.row.col.f32.e4m3.e4m3.f32", OUT4, R4, R4, R4);
#endif
#if __CUDA_ARCH__ >= 900
    PTX("stmatrix.sync.aligned.m8n8.x2.shared.b16 [r12], " R2);
    DENSE("m16n8k8.row.col.f64.f64.f64.f64", " {d0,d1,d2,d3}, ", "{d8,d9,d10,d11}", "{d8,d9}", "{d0,d1,d2,d3}");
#endif
#if __CUDA_ARCH__ >= 1000
    PTX("ldmatrix.sync.aligned.m16n16.x2.trans.shared.b8" OUT4 "[r8]");
    PTX("ldmatrix.sync.aligned.m8n16.x2.shared.b8x16.b4x16_p64" OUT2 "[r8]");
    PTX("stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 [r12], " R4);
#endif
#if __CUDA_ARCH__ >= 1200
#define SCALES ", r13, {h2,h3}, r14, {0,1}"
    DENSE("m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32", OUT4, R4, R2, R4);
    DENSE("m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e4m3.e2m1.f32.ue8m0", OUT4, R4, R2, R4 SCALES);
    DENSE("m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0", OUT4, R4, R2, R4 SCALES);
#endif
}

#if __CUDA_ARCH__ == 900
#define GROUP(text) \
    PTX("wgmma.fence.sync.aligned; wgmma.mma_async" text "; wgmma.commit_group.sync.aligned;" \
        "wgmma.wait_group.sync.aligned 0")
#define OUT8 " {r0,r1,r2,r3,r4,r5,r6,r7}, "

KERNEL(warpgroup_matrices) {
    GROUP(".sync.aligned.m64n16k16.f32.bf16.bf16" OUT8 "d8, d9, p2, 1, -1, 0, 1");
    GROUP(".sync.aligned.m64n16k16.f16.f16.f16" OUT4 R4 ", d10, 0, 1, 1, 0");
    GROUP(".sync.aligned.m64n8k8.f32.tf32.tf32" OUT4 "d8, d9, 1, 1, 1");
    GROUP(".sync.aligned.m64n8k32.f32.e4m3.e5m2" OUT4 "d8, d9, 1, 1, 1");
    GROUP(".sync.aligned.m64n16k32.s32.s8.u8" OUT8 R4 ", d10, 1");
    GROUP(".sync.aligned.m64n8k256.s32.b1.b1.and.popc" OUT4 "d8, d9, 1");
    GROUP(".sp.sync.aligned.m64n8k32.f32.f16.f16" OUT4 "d8, d9, r12, 1, 1, 1, 1, 0, 0");
    GROUP(".sp.sync.aligned.m64n8k16.f32.tf32.tf32" OUT4 R4 ", d10, r14, 0, 1, 1, 1");
    GROUP(".sp.sync.aligned.m64n16k64.s32.s8.s8" OUT8 "d8, d9, r12, 0, 1");
    GROUP(".sp.sync.aligned.m64n8k64.f16.e4m3.e4m3" OUT2 "d8, d9, r12, 0, 1, 1, 1");
}
#endif

#if __CUDA_ARCH__ / 100 == 10
#define TENSOR_MEMORY(name, group, lanes) \
    KERNEL(name) { \
        PTX("tcgen05.alloc" group ".sync.aligned.shared::cta.b32 [%1], 64"); \
        PTX("tcgen05.relinquish_alloc_permit" group ".sync.aligned; tcgen05.fence::before_thread_sync"); \
        PTX("tcgen05.mma" group ".kind::f16 [r8], d9, d10, r9, " lanes ", p2"); \
        PTX("tcgen05.mma.sp" group ".kind::f8f6f4 [r8], [r10], d10, [r11], r9, p2"); \
        PTX("tcgen05.mma" group ".kind::mxf8f6f4.block_scale [r8], d9, d10, r9, [r14], [r15], p2"); \
        PTX("tcgen05.mma" group ".kind::mxf4nvf4.block_scale.block16 [r8], d9, d10, r9, [r14], [r15], p2"); \
        PTX("tcgen05.cp" group ".128x256b [r8], d9; tcgen05.shift" group ".down [r9]"); \
        PTX("tcgen05.commit" group ".mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [r8], h2"); \
        PTX("tcgen05.ld.sync.aligned.16x256b.x1.b32" OUT4 "[r8]; tcgen05.wait::ld.sync.aligned"); \
        PTX("tcgen05.st.sync.aligned.16x32bx2.x2.b32 [r12], 8, " R2 "; tcgen05.wait::st.sync.aligned"); \
        PTX("tcgen05.dealloc" group ".sync.aligned.b32 r8, 64"); \
    }

TENSOR_MEMORY(one_block, ".cta_group::1", R4)
TENSOR_MEMORY(two_blocks, ".cta_group::2", "{r0,r1,r2,r3,r4,r5,r6,r7}")
#endif
