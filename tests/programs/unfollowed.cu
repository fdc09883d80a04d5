// Launches from the device. Only those of `usual` can be followed, and only on sm_90.
__global__ void child(int *data) { *data = 1; }

__global__ void usual(int *data) { child<<<1, 1>>>(data); }

__global__ void with_own_buffer(int *data) {
  int **buffer = (int **)cudaGetParameterBuffer(8, 8);
  *buffer = data;
  cudaLaunchDevice((void *)child, buffer, 1, 1, 0, 0);
}

__global__ void with_graph(cudaGraphExec_t graph) { cudaGraphLaunch(graph, cudaStreamGraphTailLaunch); }

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__global__ void with_recursion(int *data) { child<<<1, fibonacci(*data)>>>(data); }
