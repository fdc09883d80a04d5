// A kernel with one `__constant__` table, whose name the build gives as TABLE.
__constant__ double TABLE[2] = {1, 2};
extern "C" __global__ void look_up(double *out, int index) { *out = TABLE[index]; }
