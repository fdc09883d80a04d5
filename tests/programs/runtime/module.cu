// Loaded by driver-API programs.
__device__ int launches;
__constant__ int factor = 3;

extern "C" __global__ void scale(int *data, char offset, long long count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) data[i] = data[i] * factor + offset;
  if (i == 0) launches++;
}
