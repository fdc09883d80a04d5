// The loops of the kernels in tests/corpus/bench.cu, for one core.
// Usage: native KERNEL SIZE RUNS. Prints the best time in seconds, and the sum of the output.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#define KERNEL __attribute__((noinline)) void

static unsigned mix(unsigned x) {
  x = (x ^ (x >> 16)) * 0x7feb352du;
  x = (x ^ (x >> 15)) * 0x846ca68bu;
  return x ^ (x >> 16);
}
KERNEL triad(const float *a, const float *b, float *c, int n) {
  for (int i = 0; i < n; i++) c[i] = a[i] + 3.f * b[i];
}
KERNEL stencil(const float *in, float *out, int side) {
  for (int y = 0; y < side; y++)
    for (int x = 0; x < side; x++) {
      int i = y * side + x;
      float sum = in[i];
      if (x > 0) sum += in[i - 1];
      if (x < side - 1) sum += in[i + 1];
      if (y > 0) sum += in[i - side];
      if (y < side - 1) sum += in[i + side];
      out[i] = sum;
    }
}
KERNEL sgemm(const float *a, const float *b, float *c, int n) {
  for (int row = 0; row < n; row++)
    for (int col = 0; col < n; col++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + col];
      c[row * n + col] = sum;
    }
}
KERNEL mandelbrot(unsigned *out, int side) {
  for (int py = 0; py < side; py++)
    for (int px = 0; px < side; px++) {
      float cx = 3.f * px / side - 2.f, cy = 3.f * py / side - 1.5f, x = 0, y = 0;
      unsigned k = 0;
      while (k < 500 && x * x + y * y < 4.f) { float t = x * x - y * y + cx; y = 2 * x * y + cy; x = t; k++; }
      out[py * side + px] = k;
    }
}
KERNEL collatz(unsigned *out, unsigned n) {
  for (unsigned i = 0; i < n; i++) {
    unsigned steps = 0;
    for (unsigned long long x = i + 1; x != 1; steps++) x = x & 1 ? 3 * x + 1 : x / 2;
    out[i] = steps;
  }
}
KERNEL gather(const float *in, float *out, unsigned mask, unsigned n) {
  for (unsigned i = 0; i < n; i++) {
    float sum = 0;
    for (unsigned k = 0; k <= mix(i) % 16; k++) sum += in[mix(i * 16 + k) & mask];
    out[i] = sum;
  }
}

int main(int, char **arguments) {
  const std::string name = arguments[1];
  const int size = atoi(arguments[2]), runs = atoi(arguments[3]), elements = 2048 * 2048;
  std::vector<float> ones(elements, 1.f), twos(elements, 2.f), floats(elements);
  std::vector<unsigned> counts(elements);
  double best = 1e30;
  for (int run = 0; run < runs; run++) {
    auto start = std::chrono::steady_clock::now();
    if (name == "triad") triad(ones.data(), twos.data(), floats.data(), size);
    if (name == "stencil") stencil(ones.data(), floats.data(), size);
    if (name == "sgemm") sgemm(ones.data(), twos.data(), floats.data(), size);
    if (name == "mandelbrot") mandelbrot(counts.data(), size);
    if (name == "collatz") collatz(counts.data(), size);
    if (name == "gather") gather(ones.data(), floats.data(), elements - 1, size);
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  printf("%.9f %.0f\n", best, std::accumulate(floats.begin(), floats.end(), std::accumulate(counts.begin(), counts.end(), 0.0)));
}
