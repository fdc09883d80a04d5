// Put in front of a corpus program with `nvcc -include`, this stops the program from judging its results.
// They are wrong under sass_metrics.cpp, which runs only one of the kernels.
#pragma once
#include "../../corpus/common.h"

#undef EXPECT
#define EXPECT(condition) ((void)(condition))
