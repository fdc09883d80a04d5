// Launches inside NVTX ranges of every form. With -DTOOL this is another NVTX tool instead, which prints what it hears.
#include <cstdio>
#include <nvtx3/nvToolsExt.h>
#include <thread>

#ifdef TOOL
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t exports) {
  NvtxFunctionTable table;
  unsigned size;
  ((const NvtxExportTableCallbacks *)exports(NVTX_ETID_CALLBACKS))->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer) + [](const char *name) { return printf("pushed %s\n", name); };
  *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer) + [](const char *) { return nvtxRangeId_t(77); };
  *table[NVTX_CBID_CORE_RangeEnd] = (NvtxFunctionPointer) + [](nvtxRangeId_t id) { printf("ended %d\n", int(id)); };
  *table[NVTX_CBID_CORE_MarkA] = (NvtxFunctionPointer) + [](const char *name) { printf("marked %s\n", name); };
  return 1;
}
#else
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

__global__ void work() {}

int main(int argc, char **) {
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t registered = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  registered.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  registered.message.registered = nvtxDomainRegisterStringA(domain, "sort");

  work<<<1, 1>>>();
  nvtxRangeId_t epoch = nvtxRangeStartA("epoch");
  nvtxRangePushA("aten::linear, seq = 1");
  nvtxDomainRangePushEx(domain, &registered);
  if (argc > 1) cudaProfilerStart();
  work<<<1, 1>>>();
  std::thread([] { nvtxRangePushW(L"größe"); work<<<1, 1>>>(); }).join();
  if (argc > 1) cudaProfilerStop();
  nvtxRangePop();
  nvtxRangeEnd(epoch);
  work<<<1, 1>>>();
  nvtxMarkA("done");
}
#endif
