// A library that times every kernel of the process that loads it, whichever framework launches them.
//
// It asks CUPTI directly, beneath warpcount's agent, so it sees twins and warpcount's own kernels under their names.
#include <map>
#include <mutex>
#include <string>

#include <cupti.h>

#include "require.h"

namespace {

constexpr size_t BUFFER_BYTES = 1 << 20;

struct Usage {
  uint64_t launches;
  uint64_t nanoseconds;
};

// CUPTI delivers records on a thread of its own.
std::mutex usage_lock;
std::map<std::string, Usage> usage_by_name;

void lend(uint8_t **buffer, size_t *size, size_t *most_records) {
  *buffer = static_cast<uint8_t *>(malloc(BUFFER_BYTES));
  *size = BUFFER_BYTES;
  *most_records = 0;
}

void take_back(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t filled) {
  const std::lock_guard guard(usage_lock);
  CUpti_Activity *record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    // Later versions of this record only add fields.
    const auto *kernel = reinterpret_cast<CUpti_ActivityKernel9 *>(record);
    if (kernel->start == 0 || kernel->end < kernel->start) continue;
    Usage &usage = usage_by_name[kernel->name];
    usage.launches += 1;
    usage.nanoseconds += kernel->end - kernel->start;
  }
  free(buffer);
}

}  // namespace

extern "C" {

void start_timing() {
  REQUIRE(cuptiActivityRegisterCallbacks(lend, take_back));
  REQUIRE(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

// Gives a line "kernel LAUNCHES NANOSECONDS NAME" for each kernel that ran since the last call. All must have ended.
const char *take_times() {
  REQUIRE(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  const std::lock_guard guard(usage_lock);
  static std::string text;
  text.clear();
  for (const auto &[name, usage] : usage_by_name)
    text += "kernel " + std::to_string(usage.launches) + " " + std::to_string(usage.nanoseconds) + " " + name + "\n";
  usage_by_name.clear();
  return text.c_str();
}

void stop_timing() { REQUIRE(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)); }
}
