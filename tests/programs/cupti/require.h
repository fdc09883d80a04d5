// A reference that goes on after a failed call would give figures that mean nothing, so each failure ends the process.
#pragma once
#include <cstdio>
#include <cstdlib>

#define REQUIRE(call) \
  do { \
    if (int status = (call)) { \
      fprintf(stderr, "%s:%d: %s gave %d\n", __FILE__, __LINE__, #call, status); \
      _Exit(3); \
    } \
  } while (0)
