/* The files in page/, which the build turns into arrays. */
#pragma once

#include <stddef.h>

typedef struct {
  const char *path, *type;
  const unsigned char *bytes;
  size_t length;
} SinoPageFile;

/* The last has no path. */
extern const SinoPageFile sino_page_files[];
