/* What the libFuzzer targets share. docs/development.md tells how to add one. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define FUZZ_PART_MARK "\n--part--\n"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Cuts the input at each FUZZ_PART_MARK into at least one GBytes, for the caller to release. Each
 * is allocated alone, so that a read past its end is caught. */
GPtrArray *fuzz_parts(const uint8_t *data, size_t size);

/* The input up to its first zero byte. The caller frees it. */
char *fuzz_text(const uint8_t *data, size_t size);

/* Fills a file that is held in memory, and returns its path, which lasts as long as the process.
 * All such files are in one folder, so a reader finds "a.inf" beside "a.dat". */
const char *fuzz_file(const char *name, const void *data, size_t size);

/* The path of a real file in that folder, for a library that cannot follow a link to memory. */
const char *fuzz_disk_file(const char *name);
