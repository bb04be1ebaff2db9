#include "formats/catalogue.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GArray) known =
      sino_catalogue_load(fuzz_file("known.txt", data, size), warnings, &(SinoError){0});
  if (known)
    sino_known_match(known, &(SinoSignal){.hz = 86.48, .error_hz = 1e-4, .mjd = 59000, .dm = 242});
  return 0;
}
