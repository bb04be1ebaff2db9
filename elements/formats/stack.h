/* Frames of one size, wherever they are kept. Each format puts this at the head of its own type. */
#pragma once

#include "ct/correct.h"

#include <glib.h>

enum { SINO_MAX_SIDE = 1 << 15, SINO_MAX_FRAME_PIXELS = 1 << 28, SINO_MAX_FRAMES = 1 << 24 };

/* Refuses a shape beyond those limits. */
bool sino_check_frames(const char *name, uint64_t frames, uint64_t rows, uint64_t columns,
                       SinoError *error);

/* Some rows of consecutive frames, with all their columns, in the type that they should get. */
typedef struct {
  size_t first, count;
  size_t top, rows;
  SinoPixelType type;
} SinoStackPart;

typedef struct SinoStack SinoStack;
struct SinoStack {
  char *name; /* for messages */
  size_t frames, rows, columns;
  bool fits_u16;
  bool (*read)(SinoStack *stack, SinoStackPart part, void *pixels, SinoError *error);
  void (*release)(SinoStack *stack); /* what the format holds besides; may be NULL */
};

static inline void sino_stack_free(SinoStack *stack) {
  if (stack->release)
    stack->release(stack);
  g_free(stack->name);
  g_free(stack);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoStack, sino_stack_free)

/* One frame, with these counts in every pixel. */
SinoStack *sino_stack_new_level(const char *name, size_t rows, size_t columns, float counts);

/* How a file or a camera keeps a pixel. */
typedef struct {
  size_t bytes;
  bool is_signed, is_float, is_swapped;
} SinoStoredType;

/* `from` need not be aligned. Values that do not fit are rounded and clamped. */
void sino_pixels_convert(const void *from, SinoStoredType stored, size_t count, SinoPixelType type,
                         void *to);

/* Whether a whole frame has nothing but zeros and values that are not finite. */
bool sino_stack_is_blank(SinoStack *stack, size_t index, bool *blank, SinoError *error);

/* Least first. None may be NaN. */
void sino_sort_floats(float *values, size_t count);
