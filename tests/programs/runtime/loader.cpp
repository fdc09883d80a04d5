// Has no CUDA itself. Opens the library that its argument names, twice; it may also be linked to it.
#include "checks.h"
#include <dlfcn.h>

int main(int, char **argv) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen(argv[1], RTLD_NOW);
    printf("%d\n", ((int (*)())dlsym(library, "library_total"))());
    OK(dlclose(library));
  }
  return verdict("loader");
}
