// What the checks and the recorder share: the shape of a check, and the list of all of them.
#pragma once
#include <cstdint>
#include <vector>

// The operands of one thread, each in the low bits of its word.
struct Case {
    uint64_t a, b, c;
};

constexpr unsigned block_size = 64, max_cases = 2048;

struct Check {
    const char *file, *name, *operands, *result;
    // Runs one case a thread.
    void (*kernel)(const Case *cases, uint64_t *results);
    // Runs one case from the kernel's parameters, or is null.
    void (*uniform)(Case operands, uint64_t *result);
};

inline std::vector<Check> checks;
