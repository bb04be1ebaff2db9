#include "formats/config.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  SinoJobKind kind = SINO_JOB_PULSAR;
  sino_config_read(fuzz_file("job.conf", data, size), &kind, settings, &(SinoError){0});
  return 0;
}
