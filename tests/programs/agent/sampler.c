// A plug-in with a CUPTI of its own, whose sampler takes a while to stop. That fails if anything is launched meanwhile.
#include <unistd.h>

extern _Atomic int mock_launches;

int cuptiPCSamplingDisable(void *parameters) {
  int before = mock_launches;
  usleep(200000);
  return parameters != (void *)7 || mock_launches != before;
}

// This call goes through the global scope, as that of a library that is linked to CUPTI does.
int stop_sampling(void *parameters) { return cuptiPCSamplingDisable(parameters); }
