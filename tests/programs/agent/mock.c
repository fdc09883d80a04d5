// A libcuda.so.1 for testing the agent. The CPU engine's driver, linked behind this one, does the work;
// this one fails in the way that MOCK_FAULT names, and has a simple kind of conditional node.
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
int mock_loads;
FAILS(cuModuleLoadData, is_agents(b) && (mock_loads++, wanted("load") || holds(b, "never_launched")), 200)
FAILS(cuMemAlloc_v2, wanted("memory") && b > 8 << 20, 2)

// The real compiler can corrupt the heap if it is asked for line information, and the PTX does not end with a new line.
FAILS(cuLinkAddData_v2, ((char *)c)[strlen((char *)c) - 1] != '\n', 218)

// The tests that depend on this use only the legacy stream.
int cuCtxRecordEvent(Word context, Word event) { return ((int (*)(Word, Word))behind("cuEventRecord"))(event, 0); }

// The stack limit as the driver has it. Without a function of the mock's in between, `dlsym` would give the agent's.
FAILS(cuCtxGetLimit, 0, 0)
Word mock_stack_limit(void) {
  Word bytes = 0;
  ((int (*)(Word *, int))behind("cuCtxGetLimit"))(&bytes, 0);
  return bytes;
}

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

_Atomic int mock_launches;
int cuLaunchKernel(Word a, Word blocks, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k) {
  void *own[5];
  mock_launches++;
  if (has_faulted) return 700;
  if (is_named(a, "bump")) j = (Word)memcpy(own, (void *)j, (is_named(a, "_warpcount_") ? 5 : 4) * sizeof(void *));
  if (launch_fails(a, &blocks, (void **)j)) return 701;
  int status = (unsigned)blocks ? behind("cuLaunchKernel")(a, blocks, c, d, e, f, g, h, i, j, k) : 0;
  // The only launch seems to have run 2^45 times. The address of its counters follows its two arguments.
  if (wanted("huge") && is_named(a, "_warpcount_"))
    for (int word = 0; word < 1 << 17; word++) (*((Word ***)j)[2])[word] <<= 45;
  return status;
}
FAILS(cuStreamQuery, has_faulted, 700)
FAILS(cuCtxSynchronize, has_faulted, 700)

// One graph may have a conditional node. It is an empty node, and its body runs three times after the whole graph.
static Word conditional, owner, body, owner_exec, body_exec;
#define BEHIND(name, ...) ((int (*)(Word, ...))behind(#name))(__VA_ARGS__)

int cuGraphAddNode_v2(Word *node, Word graph, Word before, Word edges, Word count, Word *parameters) {
  if ((int)parameters[0] != 13) return BEHIND(cuGraphAddNode_v2, (Word)node, graph, before, edges, count, parameters);
  int status = BEHIND(cuGraphCreate, (Word)&body, 0) || BEHIND(cuGraphAddEmptyNode, (Word)node, graph, before, count);
  conditional = *node, owner = graph, parameters[4] = (Word)&body;
  return status;
}
int cuGraphNodeGetType(Word node, int *type) { return node == conditional ? *type = 13, 0 : BEHIND(cuGraphNodeGetType, node, type); }
FAILS(cuGraphClone, b == owner, 801)
int cuGraphInstantiateWithFlags(Word *exec, Word graph, Word flags) {
  int status = BEHIND(cuGraphInstantiateWithFlags, (Word)exec, graph, flags);
  if (status || graph != owner) return status;
  owner_exec = *exec;
  return BEHIND(cuGraphInstantiateWithFlags, (Word)&body_exec, body, flags);
}
int cuGraphExecKernelNodeSetParams_v2(Word exec, Word node, Word parameters) {
  int status = BEHIND(cuGraphExecKernelNodeSetParams_v2, exec, node, parameters);
  return status && exec == owner_exec ? BEHIND(cuGraphExecKernelNodeSetParams_v2, body_exec, node, parameters) : status;
}
int cuGraphLaunch(Word exec, Word stream) {
  int status = BEHIND(cuGraphLaunch, exec, stream);
  for (int round = 0; round < 3 && !status && exec == owner_exec; round++) status = BEHIND(cuGraphLaunch, body_exec, stream);
  return status;
}
