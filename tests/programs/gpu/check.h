// Shared by the programs of the GPU check. Each ends by saying how many kernels it launched.
#pragma once
#include "../../corpus/common.h"
#include <atomic>

inline std::atomic<int> launched{0};

static __global__ void add(unsigned *data, unsigned amount) { data[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

inline void finish(const char *program) { printf("%s: ok, %d launches\n", program, launched.load()); }
