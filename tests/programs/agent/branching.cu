// `count` of gpu/loads.cu with guards that no guess gets right, so that a tuned twin differs from the first.
__device__ unsigned total = 100;
extern "C" __global__ void count(unsigned amount, char also) {
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 77; @p st.global.u32 [%1], %0; }" ::"r"(amount), "l"(__cvta_generic_to_global(&total)));
  if (amount != 78) atomicAdd(&total, amount + also);
}
