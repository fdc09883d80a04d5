// For programs that check CUDA calls. They are meant to pass on a GPU too, unless a scene says otherwise.
// Every mismatch is reported, and the first argument picks a scene.
#pragma once
#include <cstdio>
#include <cstring>
#include <initializer_list>

static int mismatches;

#define SAME(got, want) do { long long g = (long long)(got), w = (long long)(want); if (g != w) { \
  fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", __FILE__, __LINE__, #got, g, w); mismatches++; } } while (0)
#define OK(call) SAME(call, 0)
#define HOLDS(condition) SAME(!!(condition), 1)

struct Scene { const char *name; void (*play)(); };
#define SCENE(name) Scene{#name, name}

inline int verdict(const char *name) {
  printf("%s: %s\n", name, mismatches ? "wrong" : "ok");
  return mismatches != 0;
}

inline int play(int argc, char **argv, std::initializer_list<Scene> scenes) {
  for (Scene scene : scenes)
    if (argc == 2 && !strcmp(argv[1], scene.name)) return scene.play(), verdict(scene.name);
  return 2;
}
