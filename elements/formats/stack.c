#include "formats/stack.h"

#include <math.h>

bool sino_check_frames(const char *name, uint64_t frames, uint64_t rows, uint64_t columns,
                       SinoError *error) {
  if (frames > SINO_MAX_FRAMES)
    return SINO_REFUSE(error, "%s has %" G_GUINT64_FORMAT " frames, and the limit is %d.", name,
                       frames, SINO_MAX_FRAMES);
  return (MAX(rows, columns) <= SINO_MAX_SIDE && rows * columns <= SINO_MAX_FRAME_PIXELS) ||
         SINO_REFUSE(error,
                     "%s has frames of %" G_GUINT64_FORMAT " x %" G_GUINT64_FORMAT
                     ", and the limit is %d pixels a side and %d in all.",
                     name, rows, columns, SINO_MAX_SIDE, SINO_MAX_FRAME_PIXELS);
}

static float value_of(const guint8 *bytes, SinoStoredType stored) {
  bool is_big = stored.is_swapped != (G_BYTE_ORDER == G_BIG_ENDIAN);
  union {
    uint64_t bits;
    double wide;
  } value = {0};
  for (size_t i = 0; i < stored.bytes; i++)
    value.bits = value.bits << 8 | bytes[is_big ? i : stored.bytes - 1 - i];
  if (stored.is_float && stored.bytes == sizeof(double))
    return (float)value.wide;
  if (stored.is_float) {
    float narrow = 0;
    memcpy(&narrow, &(uint32_t){(uint32_t)value.bits}, sizeof narrow);
    return narrow;
  }
  uint64_t sign = stored.is_signed && stored.bytes ? UINT64_C(1) << (8 * stored.bytes - 1) : 0;
  return value.bits & sign ? -(float)(2 * sign - value.bits) : (float)value.bits;
}

/* What detectors that count photons send, at rates that value_of() cannot follow. */
static void convert_wide_counts(const guint8 *bytes, size_t count, float *values) {
  for (size_t i = 0; i < count; i++) {
    uint32_t counts = 0;
    memcpy(&counts, bytes + i * sizeof counts, sizeof counts);
    values[i] = (float)counts;
  }
}

void sino_pixels_convert(const void *from, SinoStoredType stored, size_t count, SinoPixelType type,
                         void *to) {
  const guint8 *bytes = from;
  uint16_t *counts = to;
  bool is_count = type == SINO_PIXEL_U16 && !stored.is_signed && !stored.is_float;
  if ((is_count || (type == SINO_PIXEL_F32 && stored.is_float)) &&
      stored.bytes == sino_pixel_bytes(type) && !stored.is_swapped) {
    memcpy(to, from, count * stored.bytes);
  } else if (is_count && stored.bytes == 2) {
    memcpy(to, from, count * stored.bytes);
    for (size_t i = 0; i < count; i++)
      counts[i] = (uint16_t)(counts[i] << 8 | counts[i] >> 8);
  } else if (is_count && stored.bytes == 1) {
    for (size_t i = 0; i < count; i++)
      counts[i] = bytes[i];
  } else if (type == SINO_PIXEL_U16) {
    for (size_t i = 0; i < count; i++)
      counts[i] =
          (uint16_t)fminf(fmaxf(value_of(bytes + i * stored.bytes, stored), 0) + 0.5f, UINT16_MAX);
  } else if (stored.bytes == 4 && !stored.is_signed && !stored.is_float && !stored.is_swapped) {
    convert_wide_counts(bytes, count, to);
  } else {
    for (size_t i = 0; i < count; i++)
      ((float *)to)[i] = value_of(bytes + i * stored.bytes, stored);
  }
}

typedef struct {
  SinoStack stack;
  float counts;
} Level;

static bool read_level(SinoStack *stack, SinoStackPart part, void *pixels, SinoError *error) {
  (void)error;
  float counts = ((Level *)stack)->counts;
  for (size_t i = 0; i < part.count * part.rows * stack->columns; i++)
    if (part.type == SINO_PIXEL_U16)
      ((uint16_t *)pixels)[i] = (uint16_t)counts;
    else
      ((float *)pixels)[i] = counts;
  return true;
}

SinoStack *sino_stack_new_level(const char *name, size_t rows, size_t columns, float counts) {
  Level *level = g_new(Level, 1);
  bool fits_u16 = counts >= 0 && counts <= UINT16_MAX && counts == floorf(counts);
  *level = (Level){{g_strdup(name), 1, rows, columns, fits_u16, read_level}, counts};
  return &level->stack;
}

bool sino_stack_is_blank(SinoStack *stack, size_t index, bool *blank, SinoError *error) {
  size_t pixels = stack->rows * stack->columns;
  float *frame = sino_calloc(pixels, sizeof *frame, error);
  bool ok = frame && stack->read(stack, (SinoStackPart){index, 1, 0, stack->rows, SINO_PIXEL_F32},
                                 frame, error);
  *blank = ok && sino_frame_is_blank(frame, pixels, SINO_PIXEL_F32);
  free(frame);
  return ok;
}

static int by_value(const void *a, const void *b) {
  float left = *(const float *)a, right = *(const float *)b;
  return (left > right) - (left < right);
}

void sino_sort_floats(float *values, size_t count) {
  qsort(values, count, sizeof *values, by_value);
}
