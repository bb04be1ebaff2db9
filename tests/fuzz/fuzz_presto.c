#include "fuzz.h"
#include "readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const float series[64];
  fuzz_file("in.dat", series, sizeof series);
  fuzz_read_radio(fuzz_file("in.inf", data, size));
  return 0;
}
