// A libcuda.so.1 for testing the agent. The CPU engine's driver, linked behind this one, does the work;
// this one fails in the way that MOCK_FAULT names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned long Word;
typedef int Call(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

static int wanted(const char *fault) { return getenv("MOCK_FAULT") && !strcmp(getenv("MOCK_FAULT"), fault); }
// By handle, past the agent's exports.
static Call *behind(const char *name) { return (Call *)dlsym(dlopen("libstandin.so", RTLD_NOW | RTLD_NOLOAD), name); }

static int is_named(Word function, const char *part) {
  const char *name = "";
  ((int (*)(const char **, Word))behind("cuFuncGetName"))(&name, function);
  return strstr(name, part) != NULL;
}

#define FAILS(name, condition, status)                                                              \
  int name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k) { \
    return (condition) ? status : behind(#name)(a, b, c, d, e, f, g, h, i, j, k);                   \
  }

// The agent has read its settings by now. Without them the emulator keeps no records of its own.
FAILS(cuInit, (getenv("MOCK_UNRECORDED") && unsetenv("WARPCOUNT_SPOOL")) || wanted("init"), 803)
// The agent's cubins have no program headers.
static int is_agents(Word image) { return !strncmp((char *)image, "\177ELF", 4) && !((Word *)image)[4]; }
// All that stands before the section headers.
static int holds(Word image, const char *text) { return !!memmem((void *)image, ((Word *)image)[5], text, strlen(text)); }
FAILS(cuModuleLoadData, is_agents(b) && (wanted("load") || holds(b, "never_launched")), 200)
FAILS(cuMemAlloc_v2, wanted("memory") && b > 8 << 20, 2)

// For the tests of `warpcount check`: how often a kernel has been disturbed, and whether a twin has "faulted".
static int disturbances, has_faulted;

// Makes `bump` of gpu/checked.cu misbehave, mostly by changing its arguments.
static void misbehave(Word function, void **arguments) {
  static unsigned runs, twin_runs, amount, ticket, place;
  static int disturbances_seen;
  const char *form = getenv("MOCK_TWIN"), *every = getenv("MOCK_EVERY");
  int is_twin = is_named(function, form ? form : "_warpcount_"), is_disturbed = disturbances > disturbances_seen;
  disturbances_seen = disturbances;
  amount = *(unsigned *)arguments[1];
  if (wanted("wrong") && is_twin && twin_runs++ % (every ? atoi(every) : 1) == 0) amount++;
  ticket = wanted("ticket") || wanted("spreading") || getenv("MOCK_TICKET") ? runs : 0;
  if (wanted("timing")) ticket = is_twin || is_disturbed;
  place = wanted("spreading") ? runs : 0;
  runs++;
  arguments[1] = &amount, arguments[2] = &ticket, arguments[3] = &place;
  // The emulator's device memory is the host's. These counts are of groups that come from nowhere.
  if (is_twin && wanted("counters"))
    for (int cell = 0; cell < 64; cell++) (*(Word **)arguments[4])[cell] = cell * 7919 % 101;
  if (is_twin && wanted("killed")) raise(SIGKILL);
  has_faulted |= is_twin && wanted("illegal");
}

static int launch_fails(Word function, Word *blocks, void **arguments) {
  if (is_named(function, "bump")) misbehave(function, arguments);
  // The emulator runs one kernel at a time, so a disturbance only costs time. A single one shows that it runs.
  if (is_named(function, "warpcount_disturb")) *blocks = disturbances++ ? 0 : 1;
  return (wanted("twin") && is_named(function, "_warpcount_")) || (wanted("drain") && is_named(function, "warpcount_drain"));
}

int cuLaunchKernel(Word a, Word blocks, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k) {
  void *own[5];
  if (has_faulted) return 700;
  if (is_named(a, "bump")) j = (Word)memcpy(own, (void *)j, (is_named(a, "_warpcount_") ? 5 : 4) * sizeof(void *));
  if (launch_fails(a, &blocks, (void **)j)) return 701;
  return (unsigned)blocks ? behind("cuLaunchKernel")(a, blocks, c, d, e, f, g, h, i, j, k) : 0;
}
FAILS(cuStreamQuery, has_faulted, 700)
FAILS(cuCtxSynchronize, has_faulted, 700)
