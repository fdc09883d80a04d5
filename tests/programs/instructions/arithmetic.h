KERNEL(integers) {
    PTX("vadd.s32.u32.s32.sat r0, r8.b1, r9.h0; vmad.s32.s32.u32.shr7 r1, r8, r9, r10; vset.u32.u32.lt r2, r8, r9");
    PTX("vabsdiff.s32.s32.s32.add r0, r8, r9, r10; vabsdiff4.u32.u32.u32.add r1, r8, r9, r10");
    PTX("vavrg2.s32.s32.s32 r0, r8, r9, r10; vshl.u32.u32.u32.clamp r1, r8, r9; sad.s32 r2, r8, r9, r10");
    PTX("dp4a.u32.s32 r0, r8, r9, r10; dp2a.hi.s32.u32 r1, r8, r9, r10; mul24.lo.s32 r2, r8, r9");
    PTX("bfe.s32 r0, r8, r9, r10; bfi.b32 r1, r8, r9, r10, r11; bfind.shiftamt.s64 r2, d8; brev.b64 d0, d8");
    PTX("fns.b32 r0, r8, r9, r10; szext.clamp.s32 r1, r8, r9; bmsk.wrap.b32 r2, r8, r9; popc.b64 r3, d8");
    PTX("mad.hi.cc.u32 r0, r8, r9, r10; madc.hi.u32 r1, r9, r10, r11; mul.hi.s64 d0, d8, d9; rem.s64 d1, d8, d9");
    PTX("min.s64 d0, d8, d9; abs.s64 d1, d8; selp.b64 d2, d8, d9, p2; setp.lt.s64 p0|p1, d8, d9; abs.s32 r0, r8");
    PTX("prmt.b32.f4e r0, r8, r9, r10; shf.r.wrap.b32 r1, r8, r9, r10; lop3.and.b32 r2|p0, r8, r9, r10, 0x96, p2");
    PTX("cvt.pack.sat.u8.s32.b32 r0, r8, r9, r10; cvt.pack.sat.s16.s32 r1, r8, r9; cvt.sat.s8.s32 r2, r8");
}

// The instructions for dynamic programming, with all their predicates used and with only some.
extern "C" __global__ void extremes(int* out, const int* in) {
    int a = in[threadIdx.x], b = in[threadIdx.x + 32], c = in[threadIdx.x + 64];
    bool high, low, unused;
    out[0] = __vimax3_s32_relu(a, b, c) ^ __viaddmin_u16x2(a, b, c) ^ __vimin3_s16x2(a, b, c);
    out[1] = __vibmax_s16x2(a, b, &high, &low);
    out[1] += (high ? 3 : 0) + (low ? 5 : 0);
    out[2] = __vibmin_u16x2(a, c, &high, &unused);
    out[2] += (high ? 3 : 0);
    out[3] = __vibmax_u16x2(b, c, &unused, &low);
    out[3] += (low ? 3 : 0);
    out[4] = __vibmax_s32(a, c, &low);
    out[4] += (low ? 3 : 0);
}

KERNEL(floats) {
    PTX("div.rn.f32 r0, r8, r9; sqrt.rn.f64 d0, d8; tanh.approx.f32 r1, r8; ex2.approx.f16x2 r2, r8");
    PTX("set.lt.f32.f32 r0, r8, r9; set.lt.f16x2.f16x2 r1, r8, r9; setp.lt.f16x2 p0|p1, r8, r9; min.f64 d0, d8, d9");
    PTX("cvt.rni.f64.f64 d0, d8; cvt.rzi.s64.f32 d1, r8; cvt.rn.f32.u64 r0, d8; cvt.rn.f16.f64 h0, d8");
    PTX("cvt.rmi.f32.f32 r0, r8; cvt.rni.s16.f16 h0, h2; cvt.rn.f16.s16 h1, h3; cvt.rn.f64.s32 d0, r8");
    PTX("fma.rn.f16x2 r0, r8, r9, r10; add.f16 h0, h2, h3; mul.f16x2 r1, r8, r9; cvt.rni.sat.u8.f32 r2, r8");
#if __CUDA_ARCH__ >= 800
    PTX("fma.rn.relu.bf16x2 r0, r8, r9, r10; max.NaN.f16x2 r1, r8, r9; cvt.rn.relu.bf16x2.f32 r2, r8, r9");
    PTX("cvt.rna.tf32.f32 r0, r8; cvt.rn.bf16.f32 h0, r8; min.f16x2 r3, r8, r9; min.f16x2 r1, r3, r10");
#endif
#if __CUDA_ARCH__ >= 890
    PTX("cvt.rn.satfinite.e4m3x2.f32 h0, r8, r9; cvt.rn.f16x2.e5m2x2 r0, h2; cvt.rn.satfinite.e5m2x2.f16x2 h1, r8");
#endif
#if __CUDA_ARCH__ >= 900
    PTX("cvt.rn.tf32.f32 r0, r8; add.s16x2 r1, r8, r9; tanh.approx.bf16x2 r2, r8; cvt.rn.bf16.f64 h0, d8");
#endif
#if __CUDA_ARCH__ >= 1000
    PTX("fma.rn.f32x2 d0, d8, d9, d10; add.f32x2 d1, d8, d9; mul.f32x2 d2, d8, d9; max.f32 r0, r8, r9, r10");
    PTX("fma.rn.f32.f16 r0, h2, h3, r10; add.f32.bf16 r1, h2, r9; cvt.rz.satfinite.ue8m0x2.f32 h0, r8, r9");
    PTX("cvt.rn.satfinite.e2m3x2.f32 h0, r8, r9; cvt.rn.f16x2.e3m2x2 r0, h2; cvt.rn.bf16x2.ue8m0x2 r1, h3");
    PTX(".reg .b8 b; cvt.rn.satfinite.e2m1x2.f32 b, r8, r9; cvt.rn.f16x2.e2m1x2 r0, b");
#endif
#if __CUDA_ARCH__ / 100 == 10
    PTX("cvt.rs.f16x2.f32 r0, r8, r9, r10; cvt.rs.satfinite.e4m3x4.f32 r1, {r8,r9,r10,r11}, r12");
    PTX("cvt.rs.satfinite.e2m1x4.f32 h0, {r8,r9,r10,r11}, r12");
#endif
}

// Work on parameters alone goes to the uniform datapath.
extern "C" __global__ void uniform(float* out, int a, int b, long long c, float x, float y) {
    int index = __popc(a) + __clz(b) + __brev(a) + abs(a) + min(a, b) + __byte_perm(a, b, 0x1405) + __mulhi(a, b);
    for (long long i = 0; i < max(c, (long long)a * b); i += blockIdx.x + 1) {
        x = x < y ? fmaf(x, y, (float)b) : fminf(truncf(x) + y, x * y);
        out[index + i + (int)x + threadIdx.x] += x;
    }
}
