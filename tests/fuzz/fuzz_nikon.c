/* An .xtekct header, and then its .ang file. */
#include "fuzz.h"
#include "readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (memchr(data, 0, size) || memmem(data, size, "..", 2))
    return 0; /* InputFolderName could lead out of the target's own folder */
  g_autoptr(GPtrArray) parts = fuzz_parts(data, size);
  size_t list_bytes = g_bytes_get_size(parts->pdata[parts->len - 1]);
  fuzz_file("scan.ang", data + size - list_bytes, list_bytes);
  fuzz_open_scan(fuzz_file("scan.xtekct", data, g_bytes_get_size(parts->pdata[0])), SINO_SET_PITCH,
                 size % 2 ? "1" : NULL);
  return 0;
}
