// A launch from the device, which cannot be counted, beside a launch that can.
#include "check.h"

__global__ void parent(unsigned *data) { add<<<2, 32>>>(data, 5); }

int main() {
  unsigned *data = zeros<unsigned>(64);
  add<<<1, 32>>>(data, 1), launched++;
  parent<<<1, 1>>>(data), launched++;
  EXPECT(download(data, 1)[0] == 6);
  finish("nested");
}
