#include "fuzz.h"
#include "net/native.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GPtrArray) parts = fuzz_parts(data, size);
  g_auto(SinoNativeMessage) message = {0};
  SinoError error = {0};
  if (!sino_native_read(parts, &message, &error))
    return 0;
  g_free(sino_native_identity(&message));
  g_autoptr(SinoOptions) settings = sino_settings_new();
  sino_native_describe(&message, ~0U, settings, &error);
  return 0;
}
