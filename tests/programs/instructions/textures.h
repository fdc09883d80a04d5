#define RGBA " {r0,r1,r2,r3}, "

// With the handle in d8 it may differ between lanes; with one in a parameter it may not.
#define LOOKUPS(handle) \
    PTX("tex.1d.v4.f32.s32" RGBA "[" handle ", {r10}]; tex.2d.v2.f16x2.f32 {r4,r5}, [" handle ", {r10,r11}]"); \
    PTX("tex.3d.v4.s32.f32 {r0,r1,r2,r3}|p0, [" handle ", {r10,r11,r12,r12}], {r13,r14,r15,r15}"); \
    PTX("tex.level.acube.v4.f32.f32" RGBA "[" handle ", {r10,r11,r12,r13}], r14"); \
    PTX("tex.level.a2d.v4.f32.f32" RGBA "[" handle ", {%1,r11,r12,r12}], %1, {r14,r15}, r7"); \
    PTX("tex.grad.a2d.v4.f32.f32" RGBA "[" handle ", {r10,r11,r12,r12}], {r13,r14}, {r15,r7}"); \
    PTX("tex.grad.cube.v4.f32.f32" RGBA "[" handle ", {r10,r11,r12,r12}], {r13,r14,r5,r5}, {r15,r7,r6,r6}"); \
    PTX("tex.2dms.v4.u32.s32" RGBA "[" handle ", {r10,r11,r12,r12}]"); \
    PTX("tld4.g.2d.v4.f32.f32" RGBA "[" handle ", {r10,r11}], {r12,r13}, r14"); \
    PTX("txq.width.b32 r0, [" handle "]; txq.level.depth.b32 r1, [" handle "], r10;" \
        "txq.num_samples.b32 r2, [" handle "]"); \
    PTX("suld.b.2d.v4.b32.trap" RGBA "[" handle ", {r10,r11}]; suq.height.b32 r4, [" handle "]"); \
    PTX("sust.b.a2d.b64.zero [" handle ", {r10,r11,r12,r12}], {d11};" \
        "sust.p.1d.v2.b32.trap [" handle ", {r10}], {r11,r12}"); \
    PTX("sured.b.add.3d.u64.clamp [" handle ", {r10,r11,r12,r12}], d11;" \
        "sured.p.min.1d.b32.trap [" handle ", {r10}], r11")

KERNEL(varying_textures) {
    LOOKUPS("d8");
}

extern "C" __global__ void uniform_textures(char* memory, uint32_t shared, uint64_t handle) {
    asm volatile(".reg .b64 handle; mov.b64 handle, %0;" ::"l"(handle));
    LOOKUPS("handle");
}
