// Counts each instruction of one kernel with CUPTI's SASS metrics, as a second opinion and as the benchmark's peer.
//
// Link it into a program with `-Xlinker=--wrap=main,--wrap=__cudaLaunchKernel`. SASS_METRICS_KERNEL numbers the kernel,
// from 0 in the order of first launches. The other kernels do not run, because CUPTI 13.0 patches only the first
// kernel that a process runs. The counts of all its launches go to the CSV file that SASS_METRICS_OUT names.
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cupti_profiler_target.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

#include "require.h"

namespace {

// In the order of the file's columns.
const std::array<const char *, 3> METRICS = {"smsp__sass_inst_executed", "smsp__sass_thread_inst_executed",
                                             "smsp__sass_thread_inst_executed_pred_on"};

// The counts by function and offset.
using Counts = std::map<std::pair<std::string, uint32_t>, std::array<uint64_t, 3>>;

CUcontext context;
std::map<uint64_t, size_t> column_of_metric;
size_t chosen_kernel;
bool is_counting;

const char *setting(const char *name) {
  if (const char *value = getenv(name)) return value;
  fprintf(stderr, "%s is not set\n", name);
  _Exit(3);
}

std::vector<CUpti_SassMetrics_MetricDetails> offered_metrics() {
  CUpti_Device_GetChipName_Params chip{CUpti_Device_GetChipName_Params_STRUCT_SIZE};
  REQUIRE(cuptiDeviceGetChipName(&chip));

  CUpti_SassMetrics_GetNumOfMetrics_Params count{CUpti_SassMetrics_GetNumOfMetrics_Params_STRUCT_SIZE};
  count.pChipName = chip.pChipName;
  REQUIRE(cuptiSassMetricsGetNumOfMetrics(&count));

  std::vector<CUpti_SassMetrics_MetricDetails> metrics(count.numOfMetrics);
  CUpti_SassMetrics_GetMetrics_Params list{CUpti_SassMetrics_GetMetrics_Params_STRUCT_SIZE};
  list.pChipName = chip.pChipName;
  list.numOfMetrics = metrics.size();
  list.pMetricsList = metrics.data();
  REQUIRE(cuptiSassMetricsGetMetrics(&list));
  return metrics;
}

// CUPTI takes its configuration only once a context exists.
void configure() {
  REQUIRE(cuInit(0));
  REQUIRE(cuDevicePrimaryCtxRetain(&context, 0));
  REQUIRE(cuCtxSetCurrent(context));
  CUpti_Profiler_Initialize_Params start{CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  REQUIRE(cuptiProfilerInitialize(&start));

  const auto offered = offered_metrics();
  static std::vector<CUpti_SassMetrics_Config> wanted;
  for (size_t column = 0; column < METRICS.size(); column++) {
    const auto is_it = [&](const auto &metric) { return !strcmp(metric.pMetricName, METRICS[column]); };
    const auto found = std::find_if(offered.begin(), offered.end(), is_it);
    if (found == offered.end()) {
      fprintf(stderr, "CUPTI has no %s. Its metrics:\n", METRICS[column]);
      for (const auto &metric : offered) fprintf(stderr, "%s\n", metric.pMetricName);
      _Exit(3);
    }
    column_of_metric[found->metricId] = column;
    wanted.push_back({found->metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
  }
  CUpti_SassMetricsSetConfig_Params configuration{CUpti_SassMetricsSetConfig_Params_STRUCT_SIZE};
  configuration.numOfMetricConfig = wanted.size();
  configuration.pConfigs = wanted.data();
  REQUIRE(cuptiSassMetricsSetConfig(&configuration));
}

void start_counting() {
  CUpti_SassMetricsEnable_Params start{CUpti_SassMetricsEnable_Params_STRUCT_SIZE};
  start.ctx = context;
  start.enableLazyPatching = 1;
  REQUIRE(cuptiSassMetricsEnable(&start));
  is_counting = true;
}

Counts stop_counting() {
  REQUIRE(cuCtxSynchronize());
  CUpti_SassMetricsGetDataProperties_Params size{CUpti_SassMetricsGetDataProperties_Params_STRUCT_SIZE};
  size.ctx = context;
  REQUIRE(cuptiSassMetricsGetDataProperties(&size));

  if (size.numOfPatchedInstructionRecords == 0) {
    fputs("CUPTI patched no instruction\n", stderr);
    _Exit(3);
  }

  std::vector<CUpti_SassMetrics_Data> records(size.numOfPatchedInstructionRecords);
  std::vector<CUpti_SassMetrics_InstanceValue> values(records.size() * size.numOfInstances);
  for (size_t index = 0; index < records.size(); index++) {
    records[index].structSize = sizeof(CUpti_SassMetrics_Data);
    records[index].pInstanceValues = values.data() + index * size.numOfInstances;
  }
  CUpti_SassMetricsFlushData_Params flush{CUpti_SassMetricsFlushData_Params_STRUCT_SIZE};
  flush.ctx = context;
  flush.numOfPatchedInstructionRecords = records.size();
  flush.numOfInstances = size.numOfInstances;
  flush.pMetricsData = records.data();
  REQUIRE(cuptiSassMetricsFlushData(&flush));

  // One instruction may have several records. A value that CUPTI left untouched is zero and names no metric.
  Counts counts;
  for (const auto &record : records) {
    for (size_t index = 0; index < size.numOfInstances; index++) {
      const auto &found = record.pInstanceValues[index];
      if (found.value) counts[{record.functionName, record.pcOffset}][column_of_metric.at(found.metricId)] += found.value;
    }
  }
  CUpti_SassMetricsDisable_Params stop{CUpti_SassMetricsDisable_Params_STRUCT_SIZE};
  stop.ctx = context;
  REQUIRE(cuptiSassMetricsDisable(&stop));
  return counts;
}

void save(const Counts &counts, const char *path) {
  FILE *file = fopen(path, "w");
  REQUIRE(file == nullptr);
  fputs("function,offset,inst_executed,thread_inst_executed,thread_inst_executed_true\n", file);
  for (const auto &[place, row] : counts)
    fprintf(file, "%s,0x%04x,%lu,%lu,%lu\n", place.first.c_str(), place.second, row[0], row[1], row[2]);
  REQUIRE(fclose(file));
}

}  // namespace

extern "C" {

int __real_main(int, char **);
cudaError_t __real___cudaLaunchKernel(cudaKernel_t, dim3, dim3, void **, size_t, cudaStream_t);

cudaError_t __wrap___cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                                      cudaStream_t stream) {
  static std::vector<cudaKernel_t> seen;
  const size_t number = std::find(seen.begin(), seen.end(), kernel) - seen.begin();
  if (number == seen.size()) seen.push_back(kernel);
  if (number != chosen_kernel) return cudaSuccess;
  if (!is_counting) start_counting();
  REQUIRE(__real___cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream));
  REQUIRE(cuCtxSynchronize());
  return cudaSuccess;
}

int __wrap_main(int count, char **arguments) {
  chosen_kernel = atoi(setting("SASS_METRICS_KERNEL"));
  const char *path = setting("SASS_METRICS_OUT");
  configure();
  const int status = __real_main(count, arguments);
  if (!is_counting) {
    fprintf(stderr, "the program launched no kernel number %zu\n", chosen_kernel);
    return 3;
  }
  save(stop_counting(), path);
  return status;
}
}
