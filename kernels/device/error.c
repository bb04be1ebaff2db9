#include "device/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void sino_error_set(SinoError *error, SinoStatus status, const char *format, ...) {
  if (!error)
    return;
  SinoError fresh = {.status = status};
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
  va_end(arguments);
  for (char *c = fresh.message; *c; c++)
    if ((unsigned char)*c < ' ' || *c == 0x7f)
      *c = '?';
  *error = fresh;
}

void *sino_calloc(size_t count, size_t item_bytes, SinoError *error) {
  void *memory = calloc(SINO_MAX(count, 1), item_bytes);
  if (!memory)
    sino_error_set(error, SINO_ERROR_SYSTEM, "out of host memory for %zu items of %zu bytes.",
                   count, item_bytes);
  return memory;
}
