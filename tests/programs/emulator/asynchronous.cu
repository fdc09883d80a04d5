// Asynchronous copies, barriers in shared memory, matrix loads and clusters, as far as the architecture has them.
#include "common.h"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;
#pragma nv_diag_suppress static_var_with_dynamic_init

const int N = 128;
#define KERNEL(name) __global__ void name(const unsigned *in, unsigned *out)
#define START unsigned t = threadIdx.x; auto block = cg::this_thread_block(); __shared__ __align__(16) unsigned box[4 * N];
using Barrier = cuda::barrier<cuda::thread_scope_block>;

KERNEL(zero_filled) { START
  __pipeline_memcpy_async(box + 4 * t, in + 4 * t, 16, t % 2 ? 12 : 0);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  block.sync();
  out[t] = box[4 * (t ^ 1)] + box[4 * (t ^ 1) + 3];
}
KERNEL(group_copy) { START
  cg::memcpy_async(block, box, in, sizeof box);
  cg::wait(block);
  out[t] = box[4 * N - 1 - t];
}
KERNEL(phases) { START
  __shared__ Barrier barrier;
  if (t == 0) init(&barrier, N);
  block.sync();
  unsigned v = in[t];
  for (int round = 0; round < 3; round++) {
    box[t] = v;
    barrier.arrive_and_wait();
    v = box[(t + 33) % N];
    barrier.wait(barrier.arrive());
  }
  out[t] = v;
  if (t % 2) return barrier.arrive_and_drop();
  barrier.arrive_and_wait();
  barrier.arrive_and_wait();
}
KERNEL(barrier_copy) { START
  __shared__ Barrier barrier;
  if (t == 0) init(&barrier, N);
  block.sync();
  cuda::memcpy_async(block, box, in, cuda::aligned_size_t<16>(sizeof box / 2), barrier);
  cuda::memcpy_async(box + 2 * N + t, in + t, cuda::aligned_size_t<4>(4), barrier);
  barrier.arrive_and_wait();
  out[t] = box[2 * t] + box[3 * N - 1 - t];
}
KERNEL(stages) { START
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto pipeline = cuda::make_pipeline(block, &state);
  unsigned sum = 0;
  for (int stage = 0; stage < 4; stage++) {
    pipeline.producer_acquire();
    cuda::memcpy_async(block, box + stage % 2 * N, in + stage * N, 4 * N, pipeline);
    pipeline.producer_commit();
    pipeline.consumer_wait();
    sum += box[stage % 2 * N + N - 1 - t];
    pipeline.consumer_release();
  }
  out[t] = sum;
}
KERNEL(matrices) { START
  for (int k = t; k < 4 * N; k += N) box[k] = in[k];
  block.sync();
  unsigned row = __cvta_generic_to_shared(box + 4 * t), a, b, c, d, e;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(row));
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(e) : "r"(row));
#if __CUDA_ARCH__ >= 900
  asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" ::"r"(row), "r"(d), "r"(a) : "memory");
  __syncwarp();
  d = box[t / 32 * N + t % 32];
#endif
  out[t] = a + (b ^ c) + 3 * d + e;
}
KERNEL(neighbours) {
#if __CUDA_ARCH__ >= 900
  START
  auto cluster = cg::this_cluster();
  box[t] = in[blockIdx.y * 6 + blockIdx.x], box[N] = 0;
  cluster.sync();
  unsigned next = *cluster.map_shared_rank(box + t, (cluster.block_rank() + 1) % cluster.num_blocks());
  atomicAdd(cluster.map_shared_rank(box + N, 0), 1);
  cluster.sync();
  out[blockIdx.y * 6 + blockIdx.x] = next + box[N] + 10000 * cg::this_grid().cluster_rank();
#endif
}

#define RUN(name, expression) { name<<<1, N>>>(in, out); auto got = download(out, N); \
  for (unsigned t = 0; t < N; t++) EXPECT(got[t] == unsigned(expression)); }

int main() {
  auto v = noise(4 * N, ~0u);
  unsigned *in = upload(v), *out = zeros<unsigned>(N);
  auto element = [&](unsigned t, unsigned row, unsigned column) { return v[t / 32 * N + row * 4 + column / 2] >> column % 2 * 16 & 0xffff; };
  RUN(zero_filled, v[4 * (t ^ 1)] + (t % 2 ? v[4 * (t ^ 1) + 3] : 0))
  RUN(group_copy, v[4 * N - 1 - t])
  RUN(phases, v[(t + 99) % N])
  RUN(barrier_copy, v[2 * t] + v[N - 1 - t])
  RUN(stages, v[N - 1 - t] + v[2 * N - 1 - t] + v[3 * N - 1 - t] + v[4 * N - 1 - t])
  auto matrix = [&](unsigned t, unsigned m) { return v[t / 32 * N + 32 * m + t % 32]; };
  RUN(matrices, matrix(t, 0) + (matrix(t, 1) ^ matrix(t, 2)) + 3 * matrix(t, 3) + element(t, t % 4 * 2, t % 32 / 4) +
                (element(t, t % 4 * 2 + 1, t % 32 / 4) << 16))

  int major;
  CUDA(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  if (major >= 9) {
    cudaLaunchAttribute shape{cudaLaunchAttributeClusterDimension};
    shape.val.clusterDim = {3, 2, 1};
    cudaLaunchConfig_t config{dim3(6, 4), dim3(N), 0, 0, &shape, 1};
    CUDA(cudaLaunchKernelEx(&config, neighbours, in, out));
    auto got = download(out, 24);
    for (unsigned b = 0; b < 24; b++) {
      unsigned x = b % 6, y = b / 6, rank = y % 2 * 3 + x % 3, next = (rank + 1) % 6;
      EXPECT(got[b] == v[(y / 2 * 2 + next / 3) * 6 + x / 3 * 3 + next % 3] + (rank ? 0 : 6 * N) + 10000 * (y / 2 * 2 + x / 3));
    }
  }
  puts("asynchronous: ok");
}
