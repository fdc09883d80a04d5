// A program that samples itself with CUPTI, and stops that just when warpcount drains its last launches.
#include <unistd.h>
#include <vector>

#include <cuda.h>
#include <cupti_pcsampling.h>

#include "require.h"

constexpr int ROUNDS = 40, LAUNCHES = 300;
constexpr size_t PLACES = 1000, MOST_REASONS = 128;

__global__ void bump(int *count) { ++*count; }

void start_sampling(CUcontext context) {
  static std::vector<CUpti_PCSamplingPCData> places(PLACES);
  static CUpti_PCSamplingData data;
  for (auto &place : places)
    if (!place.stallReason) place.stallReason = new CUpti_PCSamplingStallReason[MOST_REASONS];
  data = {sizeof data, PLACES};
  data.pPcData = places.data();

  CUpti_PCSamplingEnableParams enable{CUpti_PCSamplingEnableParamsSize, nullptr, context};
  REQUIRE(cuptiPCSamplingEnable(&enable));
  CUpti_PCSamplingConfigurationInfo settings[3] = {{CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD},
                                                   {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE},
                                                   {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER}};
  settings[0].attributeData.samplingPeriodData.samplingPeriod = 16;
  settings[1].attributeData.collectionModeData.collectionMode = CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS;
  settings[2].attributeData.samplingDataBufferData.samplingDataBuffer = &data;
  CUpti_PCSamplingConfigurationInfoParams all{CUpti_PCSamplingConfigurationInfoParamsSize, nullptr, context, 3, settings};
  REQUIRE(cuptiPCSamplingSetConfigurationAttribute(&all));
}

int main() {
  int *count;
  CUcontext context;
  REQUIRE(cudaMalloc(&count, sizeof *count));
  REQUIRE(cuCtxGetCurrent(&context));
  for (int round = 0; round < ROUNDS; round++) {
    // If it hangs, the last of these lines says where.
    fprintf(stderr, "round %d starts\n", round);
    start_sampling(context);
    // After so many waits warpcount has no time left to drain at each, and leaves the last launches to its own thread.
    for (int launch = 0; launch < LAUNCHES; launch++) {
      bump<<<1, 1>>>(count);
      REQUIRE(cudaDeviceSynchronize());
    }
    // That thread comes within a few milliseconds, and each round stops at another moment.
    usleep(100 * round);
    fprintf(stderr, "round %d stops\n", round);
    CUpti_PCSamplingDisableParams disable{CUpti_PCSamplingDisableParamsSize, nullptr, context};
    REQUIRE(cuptiPCSamplingDisable(&disable));
  }
  printf("own_sampler: ok, %d launches\n", ROUNDS * LAUNCHES);
}
