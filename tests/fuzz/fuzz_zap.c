#include "formats/zap.h"
#include "fuzz.h"
#include "pulsar/spectrum.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  for (const char *const *name = (const char *[]){"a.birds", "a.zaplist", "a.zap", NULL}; *name;
       name++) {
    g_autoptr(GArray) zaps = sino_zap_read(fuzz_file(*name, data, size), size % 2, &(SinoError){0});
    for (guint i = 0; zaps && i < zaps->len; i++) {
      SinoZap zap = g_array_index(zaps, SinoZap, i);
      g_assert_true(zap.low_hz <= zap.high_hz && isfinite(zap.high_hz - zap.low_hz));
    }
  }
  return 0;
}
