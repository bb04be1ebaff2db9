/* A secret key's file, and then a list of public keys. */
#include "fuzz.h"
#include "net/keys.h"

#include <sys/stat.h>

static const char *file_of(const char *name, GBytes *bytes) {
  return fuzz_file(name, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GPtrArray) parts = fuzz_parts(data, size);
  const char *secret = file_of("own.secret", parts->pdata[0]),
             *allowed = file_of("allowed.public", parts->pdata[parts->len - 1]);
  g_assert_true(chmod(secret, 0600) == 0);
  g_autoptr(SinoKeys) keys = NULL;
  SinoError error = {0};
  if (sino_keys_for_server(secret, allowed, &keys, &error))
    g_assert_true(keys->peers->len > 0);
  else
    g_assert_true(error.status == SINO_ERROR_INPUT);
  return 0;
}
