// PTX's special registers and address conversions. Many are read from the part of constant bank 0 that the driver
// fills, where a word that the emulator forgot would be a silent zero.
#include "common.h"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

#define READ(name) [] { unsigned value; asm volatile("mov.u32 %0, %%" #name ";" : "=r"(value)); return value; }()
#define WANT(condition) if (!(condition)) *failed_line = __LINE__

struct Table { int words[9]; };
__constant__ int constants[4] = {5, 6, 7, 8};

// The compiler cannot tell which space these pointers are in.
__device__ __noinline__ int fetch(const int *volatile pointer) { return *pointer; }
__device__ __noinline__ int space(const void *volatile pointer) {
  return __isGlobal(pointer) + 2 * __isShared(pointer) + 4 * __isLocal(pointer) + 8 * __isConstant(pointer);
}

__device__ __noinline__ bool is_parameter(const void *volatile pointer) { return __isGridConstant(pointer); }

__global__ void registers(int *failed_line, unsigned sms, unsigned warps_per_sm, unsigned long long *grid_id) {
  __shared__ int fixed[32];
  fixed[threadIdx.x % 32] = 0;
  WANT(READ(nsmid) >= sms && READ(smid) < READ(nsmid) + fixed[*failed_line % 32]);
  WANT(READ(nwarpid) == warps_per_sm && READ(warpid) < warps_per_sm);
  WANT(READ(dynamic_smem_size) == 384);
  WANT(READ(total_smem_size) >= 384 + sizeof fixed && READ(total_smem_size) <= 2048);
  WANT(READ(lanemask_eq) == 1u << threadIdx.x % 32 && READ(lanemask_lt) == READ(lanemask_eq) - 1);
  WANT(READ(lanemask_le) == ~READ(lanemask_gt) && READ(lanemask_ge) == ~READ(lanemask_lt));
#if __CUDA_ARCH__ >= 900
  WANT(READ(aggr_smem_size) >= READ(total_smem_size));
  WANT(READ(cluster_nctarank) == 1 && READ(cluster_ctarank) == 0 && READ(cluster_nctaid.y) == 1);
  WANT(READ(clusterid.y) == blockIdx.y && READ(nclusterid.y) == 3 && READ(cluster_ctaid.x) == 0);
#endif
  asm("mov.u64 %0, %%gridid;" : "=l"(*grid_id));
}

__global__ void addresses(int *failed_line, const __grid_constant__ Table table) {
  __shared__ int fixed[3];
  extern __shared__ __align__(16) int varying[];
  int own[2] = {1, 2};
  fixed[2] = 3, varying[0] = 4;
  WANT(fetch(own + 1) == 2 && fetch(fixed + 2) == 3 && fetch(varying) == 4 && (size_t)varying % 16 == 0);
  WANT(fetch(constants + 1) == 6 && fetch(table.words + 8) == 9);
  WANT(space(failed_line) == 1);
  WANT(space(varying) == 2);
  WANT(space(own) == 4);
  WANT(space(constants) & 8);
  // With -G, ptxas compares only the low half of a pointer with the lower bound, so another allocation may pass too.
  WANT(is_parameter(table.words + 8) && !is_parameter((const char *)&table + 4096));
}

// Since Ampere, tiles wider than a warp meet in the system's part of shared memory.
__global__ void wide_tiles(int *failed_line) {
#if __CUDA_ARCH__ >= 800
  __shared__ int own[128];
  own[threadIdx.x] = 7;
  __syncthreads();
  auto tile = cg::tiled_partition<64>(cg::this_thread_block());
  WANT(cg::reduce(tile, threadIdx.x, cg::plus<unsigned>()) == (threadIdx.x < 64 ? 2016 : 6112));
  __syncthreads();
  WANT(own[threadIdx.x ^ 1] == 7 && READ(total_smem_size) == sizeof own);
#endif
}

int main() {
  cudaDeviceProp device;
  CUDA(cudaGetDeviceProperties(&device, 0));
  int *failed_line = zeros<int>(1);
  auto *grid_ids = zeros<unsigned long long>(2);
  for (int launch = 0; launch < 2; launch++)
    registers<<<dim3(2, 3), 64, 384>>>(failed_line, device.multiProcessorCount,
                                       device.maxThreadsPerMultiProcessor / 32, grid_ids + launch);
  addresses<<<1, 1, 4>>>(failed_line, Table{{1, 2, 3, 4, 5, 6, 7, 8, 9}});
  wide_tiles<<<2, 128>>>(failed_line);
  if (int line = download(failed_line, 1)[0]) return fprintf(stderr, "line %d: wrong result\n", line), 1;
  EXPECT(download(grid_ids, 2)[0] != download(grid_ids, 2)[1]);
  puts("special: ok");
}
