// A libcupti.so.13 for testing --time, --stalls and --hardware, with the driver of traced.cpp. It is compiled against NVIDIA's headers,
// and aborts if a block of parameters differs from theirs in its size or in a field.
// A launch takes 1,000 ns and executes 10 instructions for each of its threads. MOCK_CUPTI names a way to fail.
// Its samples are one of long_scoreboard at offset 0x10 for each thread, one of selected at 0x20, one that is dropped, and
// two in the driver's code.
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <cassert>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

static bool wanted(const char *fault) { return getenv("MOCK_CUPTI") && !strcmp(getenv("MOCK_CUPTI"), fault); }

static CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc lend;
static CUpti_BuffersCallbackCompleteFunc give_back;
static bool listening, tracing;
static std::mutex mutex;
static auto &records = *new std::vector<CUpti_ActivityKernel10>;
static uint32_t calls;
static thread_local uint32_t correlation;

static const auto HOST = (CUpti_Profiler_Host_Object *)0x10;
static const auto PROFILER = (CUpti_RangeProfiler_Object *)0x20;
constexpr size_t AVAILABILITY_BYTES = 11, CONFIG_BYTES = 22, DATA_BYTES = 33;
static bool counting;
static size_t ranges, threads;

static const char *const REASONS[] = {"smsp__pcsamp_sample_count", "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued",
                                      "smsp__pcsamp_warps_issue_stalled_long_scoreboard", "smsp__pcsamp_warps_issue_stalled_selected"};
constexpr uint32_t FIRST_REASON = 20, SELECTED = 23;
struct Place { char *function; uint64_t crc, offset; uint32_t samples; };
struct Session { std::set<uint32_t> reasons; CUpti_PCSamplingData *last; std::deque<Place> places; uint64_t launches; bool notes_functions; };
static auto &sessions = *new std::map<CUcontext, Session>;

// The driver calls these two: for each call that launches, and then for each of its kernels.
extern "C" void mock_call() {
  std::lock_guard<std::mutex> held(mutex);
  CUpti_CallbackData data = {};
  data.correlationId = correlation = ++calls;
  if (listening) callback(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, 0, &data);
}

extern "C" void mock_kernel(const char *name, const int *shape, uint64_t node, CUcontext context, uint64_t crc) {
  std::lock_guard<std::mutex> held(mutex);
  size_t launched = shape[0] * shape[3];
  if (counting) ranges++, threads = launched;
  CUpti_ActivityKernel10 record = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};
  record.start = wanted("untimed") ? 0 : 7, record.end = record.start + 1000 * launched;
  record.gridX = shape[0], record.gridY = shape[1], record.gridZ = shape[2];
  record.blockX = shape[3], record.blockY = shape[4], record.blockZ = shape[5];
  record.correlationId = correlation, record.name = strdup(name), record.graphNodeId = node;
  if (tracing) records.push_back(record);
  if (auto found = sessions.find(context); found != sessions.end()) {
    found->second.places.push_back({strdup(name), crc, 0x10, (uint32_t)launched});
    found->second.places.push_back({strdup(name), crc, 0x20, 1});
    found->second.launches++;
  }
}

CUptiResult cuptiGetResultString(CUptiResult, const char **text) { return *text = "MOCK_ERROR", CUPTI_SUCCESS; }

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc function, void *, CUpti_SubscriberParams *p) {
  assert(p->structSize == CUpti_SubscriberParams_STRUCT_SIZE && !strcmp(p->subscriberName, "warpcount"));
  assert(p->oldSubscriberSize >= CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN);
  if (wanted("held")) return strcpy(p->oldSubscriberName, "Nsight Compute"), CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  callback = function, *handle = (CUpti_SubscriberHandle)0x30;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= CUPTI_DRIVER_TRACE_CBID_SIZE) return CUPTI_ERROR_INVALID_PARAMETER;
  bool is_graph = id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz;
  *name = is_graph ? "cuGraphLaunch_ptsz" : id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx ? "cuLaunchKernelEx" : "cuOther";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  static std::set<CUpti_CallbackId> enabled;
  assert(enable && handle == (CUpti_SubscriberHandle)0x30 && domain == CUPTI_CB_DOMAIN_DRIVER_API);
  enabled.insert(id);
  listening = enabled == std::set<CUpti_CallbackId>{CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx};
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete) {
  return lend = request, give_back = complete, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (!sessions.empty()) return CUPTI_ERROR_NOT_COMPATIBLE;
  tracing = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  return wanted("broken") ? CUPTI_ERROR_UNKNOWN : CUPTI_SUCCESS;
}

// The real one places no sample in a module that loads while it writes records of functions and does not sample.
CUptiResult cuptiActivityEnableContext(CUcontext context, CUpti_ActivityKind kind) {
  std::lock_guard<std::mutex> held(mutex);
  assert(lend && kind == CUPTI_ACTIVITY_KIND_FUNCTION);
  if (wanted("functions")) return CUPTI_ERROR_NOT_SUPPORTED;
  return sessions.at(context).notes_functions = true, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisableContext(CUcontext context, CUpti_ActivityKind kind) {
  std::lock_guard<std::mutex> held(mutex);
  assert(kind == CUPTI_ACTIVITY_KIND_FUNCTION);
  return sessions.at(context).notes_functions = false, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  assert(flags == 0 || flags == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  uint8_t *buffer;
  size_t size, most, filled = 0;
  lend(&buffer, &size, &most);
  mutex.lock();
  // The latest first, since CUPTI promises no order.
  for (; !records.empty() && filled + sizeof records[0] <= size; records.pop_back(), filled += sizeof records[0])
    memcpy(buffer + filled, &records.back(), sizeof records[0]);
  mutex.unlock();
  give_back(nullptr, 0, buffer, size, filled);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t filled, CUpti_Activity **record) {
  uint8_t *next = *record ? (uint8_t *)*record + sizeof(CUpti_ActivityKernel10) : buffer;
  *record = (CUpti_Activity *)next;
  return next < buffer + filled ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

// The body may return an error.
#define CALL(name, Params, ...)                                \
  CUptiResult name(Params *p) {                                \
    assert(p->structSize == Params##_STRUCT_SIZE && !p->pPriv); \
    __VA_ARGS__;                                               \
    return CUPTI_SUCCESS;                                      \
  }

CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params)
CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, assert(p->deviceIndex == 0); p->pChipName = "GH100")
CALL(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability_Params,
     if (wanted("permission")) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
     assert(p->ctx);
     if (p->pCounterAvailabilityImage) memset(p->pCounterAvailabilityImage, 'a', p->counterAvailabilityImageSize);
     p->counterAvailabilityImageSize = AVAILABILITY_BYTES)
CALL(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
     assert(p->profilerType == CUPTI_PROFILER_TYPE_RANGE_PROFILER && !strcmp(p->pChipName, "GH100"));
     assert(p->pCounterAvailabilityImage[AVAILABILITY_BYTES - 1] == 'a'); p->pHostObject = HOST)
CALL(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params, assert(p->pHostObject == HOST))
CALL(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params,
     assert(p->pHostObject == HOST && strstr(p->ppMetricNames[p->numMetrics - 1], "smsp__")))
CALL(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params,
     assert(p->pHostObject == HOST); p->configImageSize = CONFIG_BYTES)
CALL(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
     assert(p->pHostObject == HOST); memset(p->pConfigImage, 'c', p->configImageSize))
CALL(cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params,
     assert(p->configImageSize == CONFIG_BYTES && p->pConfigImage[0] == 'c'); p->numOfPasses = wanted("passes") ? 2 : 1)
CALL(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, assert(p->ctx); p->pRangeProfilerObject = PROFILER)
CALL(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params, assert(p->pRangeProfilerObject == PROFILER))
CALL(cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize_Params,
     assert(p->pRangeProfilerObject == PROFILER && strstr(p->pMetricNames[p->numMetrics - 1], "smsp__"));
     assert(p->maxNumOfRanges > 1 && p->maxNumRangeTreeNodes == p->maxNumOfRanges); p->counterDataSize = DATA_BYTES)
CALL(cuptiRangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
     assert(p->pRangeProfilerObject == PROFILER); memset(p->pCounterData, 'd', p->counterDataSize); ranges = 0)
CALL(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params,
     assert(p->pRangeProfilerObject == PROFILER && p->pConfig[p->configSize - 1] == 'c');
     assert(p->pCounterDataImage[p->counterDataImageSize - 1] == 'd' && p->maxRangesPerPass > 1);
     assert(p->range == CUPTI_AutoRange && p->replayMode == CUPTI_UserReplay && p->passIndex == 0);
     assert(p->numNestingLevels == 1 && p->minNestingLevel == 1 && p->targetNestingLevel == 1))
CALL(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params,
     if (wanted("busy")) return CUPTI_ERROR_HARDWARE_BUSY;
     assert(p->pRangeProfilerObject == PROFILER && !counting); counting = true)
CALL(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params,
     assert(p->pRangeProfilerObject == PROFILER && counting); counting = false; p->isAllPassSubmitted = 1)
CALL(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params, assert(p->pRangeProfilerObject == PROFILER))
CALL(cuptiRangeProfilerGetCounterDataInfo, CUpti_RangeProfiler_GetCounterDataInfo_Params,
     assert(p->pCounterDataImage[p->counterDataImageSize - 1] == 'd'); p->numTotalRanges = ranges)

static double value(const std::string &metric) {
  std::map<std::string, double> per_thread = {{"smsp__inst_executed", 10}, {"smsp__inst_issued", 12},
                                              {"smsp__thread_inst_executed", 200}, {"smsp__thread_inst_executed_pred_on", 160}};
  std::map<std::string, double> share = {{".sum", 1}, {".avg", 0.125}, {".min", 0}, {".max", 0.5}};
  size_t dot = metric.find('.');
  return threads * per_thread.at(metric.substr(0, dot)) * share.at(metric.substr(dot));
}

CALL(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params,
     assert(p->pHostObject == HOST && p->pCounterDataImage[p->counterDataImageSize - 1] == 'd' && p->rangeIndex == 0);
     for (size_t i = 0; i < p->numMetrics; i++) p->pMetricValues[i] = value(p->ppMetricNames[i]))

CUptiResult cuptiGetVersion(uint32_t *version) { return *version = wanted("old") ? 21 : CUPTI_API_VERSION, CUPTI_SUCCESS; }

// It covers all that stands before the section headers, since the driver is not told a cubin's size.
extern "C" uint64_t mock_crc(const void *cubin) {
  return std::hash<std::string_view>()({(const char *)cubin, ((const uint64_t *)cubin)[5]});
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *p) {
  assert(p->size == CUpti_GetCubinCrcParamsSize && p->cubinSize > ((const uint64_t *)p->cubin)[5]);
  return p->cubinCrc = mock_crc(p->cubin) + wanted("checksum"), CUPTI_SUCCESS;
}

#define SAMPLING(name, Params, ...)                          \
  CUptiResult name(Params *p) {                              \
    std::lock_guard<std::mutex> held(mutex);                 \
    assert(p->size == Params##Size && !p->pPriv && p->ctx);  \
    __VA_ARGS__;                                             \
    return CUPTI_SUCCESS;                                    \
  }

// Hands over up to `most` places, and never the last `kept`.
static void hand_over(Session &session, CUpti_PCSamplingData *data, size_t most, size_t kept) {
  assert(data->size == sizeof *data && data->collectNumPcs >= most);
  data->droppedSamples = session.launches, data->nonUsrKernelsTotalSamples = 2 * session.launches;
  data->totalSamples = 3 * session.launches, data->totalNumPcs = session.launches = 0;
  for (; session.places.size() > kept && data->totalNumPcs < most; session.places.pop_front()) {
    Place &place = session.places.front();
    CUpti_PCSamplingPCData &out = data->pPcData[data->totalNumPcs++];
    out.functionName = place.function, out.cubinCrc = place.crc, out.pcOffset = place.offset, out.stallReasonCount = 0;
    for (uint32_t reason : session.reasons)
      if ((reason == SELECTED) == (place.offset == 0x20)) out.stallReason[out.stallReasonCount++] = {reason, place.samples};
    data->totalSamples += place.samples;
  }
  data->remainingNumPcs = session.places.size() - std::min(kept, session.places.size());
}

SAMPLING(cuptiPCSamplingEnable, CUpti_PCSamplingEnableParams,
         if (wanted("permission")) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
         if (wanted("unsupported")) return CUPTI_ERROR_NOT_SUPPORTED;
         /* The real one takes a second context of a device, and crashes later. */
         assert(sessions.empty()); sessions[p->ctx])
SAMPLING(cuptiPCSamplingGetNumStallReasons, CUpti_PCSamplingGetNumStallReasonsParams,
         *p->numStallReasons = wanted("reasonless") ? 0 : std::size(REASONS))
SAMPLING(cuptiPCSamplingGetStallReasons, CUpti_PCSamplingGetStallReasonsParams,
         assert(p->numStallReasons == std::size(REASONS));
         for (uint32_t i = 0; i < p->numStallReasons; i++)
           p->stallReasonIndex[i] = FIRST_REASON + i, strncpy(p->stallReasons[i], REASONS[i], CUPTI_STALL_REASON_STRING_SIZE))
SAMPLING(cuptiPCSamplingSetConfigurationAttribute, CUpti_PCSamplingConfigurationInfoParams,
         for (size_t i = 0; i < p->numAttributes; i++) {
           auto &[kind, status, value] = p->pPCSamplingConfigurationInfo[i];
           Session &session = sessions.at(p->ctx);
           if (kind == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON)
             session.reasons = {value.stallReasonData.pStallReasonIndex,
                                value.stallReasonData.pStallReasonIndex + value.stallReasonData.stallReasonCount};
           else if (kind == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
             session.last = (CUpti_PCSamplingData *)value.samplingDataBufferData.samplingDataBuffer;
           else if (kind == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE)
             assert(value.collectionModeData.collectionMode == CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS);
           else if (kind == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
             assert(value.samplingPeriodData.samplingPeriod >= 5 && value.samplingPeriodData.samplingPeriod <= 31);
           else
             assert(kind == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE);
         })
// The latest launch's samples are still being decoded.
SAMPLING(cuptiPCSamplingGetData, CUpti_PCSamplingGetDataParams,
         if (wanted("full")) return CUPTI_ERROR_OUT_OF_MEMORY;
         hand_over(sessions.at(p->ctx), (CUpti_PCSamplingData *)p->pcSamplingData, 3, 2))
SAMPLING(cuptiPCSamplingDisable, CUpti_PCSamplingDisableParams,
         if (Session &session = sessions.at(p->ctx); session.last) hand_over(session, session.last, 4, 0);
         assert(!sessions.at(p->ctx).notes_functions); sessions.erase(p->ctx))
