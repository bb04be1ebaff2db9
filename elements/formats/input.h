/* Bytes from a file, a pipe or standard input, with a look ahead. */
#pragma once

#include "device/error.h"

#include <gio/gio.h>

typedef struct SinoInput SinoInput;

/* "-" is standard input. An input with no bytes is refused. Cancelling `cancel`, which may be NULL,
 * makes any wait end as though the input had. */
SinoInput *sino_input_open(const char *path, GCancellable *cancel, SinoError *error);
void sino_input_close(SinoInput *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoInput, sino_input_close)

const char *sino_input_name(const SinoInput *input);

/* The bytes that remain in a regular file, or -1 for a pipe. */
int64_t sino_input_remaining(const SinoInput *input);

/* Shows the next `wanted` bytes without taking them, or fewer at the end. They are valid until the
 * next call. */
bool sino_input_peek(SinoInput *input, size_t wanted, const guint8 **bytes, size_t *length,
                     SinoError *error);
/* Takes bytes that were shown. */
void sino_input_skip(SinoInput *input, size_t length);

/* Reads up to `capacity` bytes. If a pipe falls silent, it returns early with a multiple of `unit`,
 * so that what has come is not held back. Any other short length means the end. */
bool sino_input_read(SinoInput *input, void *to, size_t capacity, size_t unit, size_t *length,
                     SinoError *error);

#define SINO_SIGPROC_START "\x0c\0\0\0HEADER_START"

typedef enum {
  SINO_FILE_OTHER,
  SINO_FILE_SIGPROC,
  SINO_FILE_FITS,
  SINO_FILE_DADA,
  SINO_FILE_HDF5,
  SINO_FILE_TIFF,
  SINO_FILE_FOREIGN
} SinoFileKind;

/* Tells a file's kind from its first bytes. `what` describes it, or is NULL for SINO_FILE_OTHER. */
bool sino_input_identify(SinoInput *input, SinoFileKind *kind, const char **what, SinoError *error);
