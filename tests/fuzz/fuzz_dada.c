#include "fuzz.h"
#include "readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_read_radio(fuzz_file("in.dada", data, size));
  return 0;
}
