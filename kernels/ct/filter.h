/* The ramp filter of filtered backprojection.
 *
 * It is built from its spatial kernel, so a slice has no offset. Rows are continued with their edge
 * values, since samples often overfill the detector, and the result reaches past the detector as
 * far as is asked. */
#pragma once

#include "device/device.h"
#include "device/half.h"

SINO_BEGIN_DECLS

/* A range of detector columns, which may start below 0. */
typedef struct {
  int first, count;
} SinoColumns;

/* Filtered rows in device memory, as [view][row][pitch], from the first column asked for. */
typedef struct {
  const float *values;
  size_t views, rows, pitch;
} SinoFiltered;

typedef struct SinoFilter SinoFilter;

/* A run takes at most `max_rows` rows, over all its views. */
SinoFilter *sino_filter_create(SinoQueue *queue, int columns, SinoColumns wanted, size_t max_rows,
                               SinoError *error);
void sino_filter_destroy(SinoFilter *filter);

/* An upper bound. */
size_t sino_filter_workspace_bytes(int columns, SinoColumns wanted, size_t max_rows);

/* Filters `rows` rows, from `first_row`, of each view. `views` is an array in device memory of
 * pointers to frames. The result is in the queue's workspace. */
bool sino_filter_run(SinoFilter *filter, const SinoHalf *const *views, size_t view_count,
                     size_t first_row, size_t rows, SinoFiltered *result, SinoError *error);

SINO_END_DECLS
