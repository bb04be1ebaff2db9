/* Errors. A function that can fail returns false or NULL, and fills the caller's SinoError. */
#pragma once

#include "device/api.h"

SINO_BEGIN_DECLS

/* The values are the command's exit statuses. */
typedef enum {
  SINO_OK = 0,
  SINO_ERROR_SYSTEM = 1, /* the machine failed: memory, disk, GPU, socket */
  SINO_ERROR_INPUT = 2,  /* the options or the input are at fault */
} SinoStatus;

typedef struct {
  SinoStatus status;
  char message[768]; /* one line: the thing, the cause and the remedy */
} SinoError;

/* Fills `error`, which may be NULL. Control characters become '?', so text quoted from a file
 * cannot break the line. The arguments may point into `error`. */
void sino_error_set(SinoError *error, SinoStatus status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* As sino_error_set(), with the value false. */
#define SINO_FAIL(error, ...) (sino_error_set(error, SINO_ERROR_SYSTEM, __VA_ARGS__), false)
#define SINO_REFUSE(error, ...) (sino_error_set(error, SINO_ERROR_INPUT, __VA_ARGS__), false)

/* Zeroed host memory for `count` items, to be released with free(). */
void *sino_calloc(size_t count, size_t item_bytes, SinoError *error);

SINO_END_DECLS
