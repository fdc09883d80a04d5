// Uses no CUDA, and checks that the agent's `dlsym` answers as the C library's would.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
  int hidden = !dlsym(RTLD_DEFAULT, "cuInit") && dlerror() && !dlsym(RTLD_DEFAULT, "cuptiPCSamplingDisable") && dlerror();
  int scoped = dlsym(RTLD_NEXT, "_exit") == dlsym(RTLD_DEFAULT, "_exit") && dlsym(RTLD_NEXT, "fopen");
  printf("%d %d\n", hidden, scoped);
  return 0;
}
