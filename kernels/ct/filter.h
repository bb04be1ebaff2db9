/* The ramp filter of filtered backprojection.
 *
 * It is built from its spatial kernel, so a slice has no offset. The result reaches past the
 * detector as far as is asked. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

typedef enum {
  SINO_FILTER_RAMP,
  SINO_FILTER_SHEPP_LOGAN,
  SINO_FILTER_COSINE,
  SINO_FILTER_HAMMING,
  SINO_FILTER_HANN,
  SINO_FILTER_PARZEN,
} SinoFilterWindow;

/* A range of detector columns, which may start below 0. */
typedef struct {
  int first, count;
} SinoColumns;

typedef struct {
  int columns;
  SinoColumns wanted;
  size_t max_lines; /* in one run. A line is one row of one view */
  SinoFilterWindow window;
} SinoFilterShape;

/* Lines to be filtered, in device memory. Each has `length` values, with column 0 at `lead`. */
typedef struct {
  float *values;
  size_t pitch;
  int length, lead;
} SinoLines;

/* Filtered rows in device memory, as [view][row][pitch], from the first column asked for. */
typedef struct {
  const float *values;
  size_t views, rows, pitch;
} SinoFiltered;

typedef struct SinoFilter SinoFilter;

SinoFilter *sino_filter_create(SinoQueue *queue, const SinoFilterShape *shape, SinoError *error);
void sino_filter_destroy(SinoFilter *filter);

/* Of one line, with the transforms' own workspace. */
size_t sino_filter_line_bytes(int columns, SinoColumns wanted);

/* Gives the lines, in the queue's workspace, for the caller to fill to their whole length. */
bool sino_filter_begin(SinoFilter *filter, SinoLines *lines, SinoError *error);

/* Filters the first `views` times `rows` of them, in place. */
bool sino_filter_run(SinoFilter *filter, size_t views, size_t rows, SinoFiltered *result,
                     SinoError *error);

SINO_END_DECLS
