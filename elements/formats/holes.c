#include "formats/holes.h"

static float value_at(const SinoHoled *frame, size_t at) {
  return frame->type == SINO_PIXEL_U16 ? (float)((uint16_t *)frame->pixels)[at]
                                       : ((float *)frame->pixels)[at];
}

static bool is_hole(const SinoHoled *frame, size_t at) {
  return (frame->mask && frame->mask[at]) || value_at(frame, at) >= frame->flag;
}

/* The holes from `first` up to `end`, along a line of `length` that starts at pixel `origin`. */
static void bridge(const SinoHoled *frame, size_t origin, size_t stride, size_t length,
                   size_t first, size_t end) {
  float before = first ? value_at(frame, origin + (first - 1) * stride) : 0;
  float after = end < length ? value_at(frame, origin + end * stride) : before;
  before = first ? before : after;
  for (size_t i = first; i < end; i++) {
    float value = before + (after - before) * (float)(i + 1 - first) / (float)(end + 1 - first);
    if (frame->type == SINO_PIXEL_U16)
      ((uint16_t *)frame->pixels)[origin + i * stride] = (uint16_t)(value + 0.5f);
    else
      ((float *)frame->pixels)[origin + i * stride] = value;
  }
}

/* Leaves a row that is all holes. */
static size_t fill_row(SinoHoled frame, size_t row) {
  size_t origin = row * frame.columns, holes = 0;
  for (size_t first = 0; first < frame.columns; first++) {
    size_t end = first;
    while (end < frame.columns && is_hole(&frame, origin + end))
      end++;
    if (end > first && end - first < frame.columns)
      bridge(&frame, origin, 1, frame.columns, first, end);
    holes += end - first;
    first = end;
  }
  return holes;
}

size_t sino_fill_holes(const SinoHoled *frame) {
  size_t holes = 0;
  for (size_t row = 0, first_empty = 0; row <= frame->rows; row++) {
    size_t found = row < frame->rows ? fill_row(*frame, row) : 0;
    holes += found;
    if (found == frame->columns)
      continue;
    for (size_t column = 0; first_empty < row && column < frame->columns; column++)
      bridge(frame, column, frame->columns, frame->rows, first_empty, row);
    first_empty = row + 1;
  }
  return holes;
}
