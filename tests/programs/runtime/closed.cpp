// Starts the cuBLASLt library that its argument names.
#include <dlfcn.h>

int main(int, char **argv) {
  void *handle;
  return 10 + ((int (*)(void **))dlsym(dlopen(argv[1], RTLD_NOW), "cublasLtCreate"))(&handle);
}
