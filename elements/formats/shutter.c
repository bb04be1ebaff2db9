#include "formats/shutter.h"

#include <math.h>

enum {
  SAMPLES = 512,
  SUDDEN = 30,      /* times darker than the view beside it */
  LOOK_AHEAD = 100, /* views, for the beam of a scan that starts without it */
};

/* Of the open beam. Without darks, the detector's offset has to fit in too. */
static const float DIM = 0.005f, DIM_WITHOUT_DARKS = 0.02f;

/* The counts that a tenth and a hundredth of the pixels exceed, or NaN. A view is lit by the first
 * and dark by the second, so that a sliver of air which comes and goes is not a shutter. */
typedef struct {
  float bright, peak;
} Levels;

/* Steps of the golden ratio spread over rows and columns alike, whatever the width. */
static Levels levels_of(const void *pixels, size_t rows, size_t columns, SinoPixelType type) {
  float values[SAMPLES];
  size_t count = 0;
  for (uint32_t i = 0; i < SAMPLES; i++) {
    uint64_t across = (i * UINT64_C(0x9e3779b9)) & UINT32_MAX;
    size_t at = i * rows / SAMPLES * columns + (across * columns >> 32);
    values[count] = type == SINO_PIXEL_U16 ? (float)((const uint16_t *)pixels)[at]
                                           : ((const float *)pixels)[at];
    count += isfinite(values[count]) != 0;
  }
  sino_sort_floats(values, count);
  return count ? (Levels){values[count * 9 / 10], values[count * 99 / 100]} : (Levels){NAN, NAN};
}

static Levels read_levels(const SinoStoredFrame *frame, SinoPixelType type) {
  SinoStack *stack = frame->stack;
  SinoError ignored = {0};
  g_autofree void *pixels = g_try_malloc(stack->rows * stack->columns * sino_pixel_bytes(type));
  SinoStackPart whole = {frame->index, 1, 0, stack->rows, type};
  return pixels && stack->read(stack, whole, pixels, &ignored)
             ? levels_of(pixels, stack->rows, stack->columns, type)
             : (Levels){NAN, NAN};
}

/* Of the stored frame of a kind that has `before` others before it; NaN if there is none. */
static Levels stored_levels(const SinoContents *contents, SinoFrameKind kind, size_t before) {
  for (size_t i = 0; i < contents->frames->len; i++) {
    const SinoStoredFrame *frame = &g_array_index(contents->frames, SinoStoredFrame, i);
    if (frame->kind == kind && before-- == 0)
      return read_levels(frame, contents->stream.ct.pixel_type);
  }
  return (Levels){NAN, NAN};
}

static void set_levels(SinoShutter *shutter, const SinoContents *contents) {
  const SinoCtStream *ct = &contents->stream.ct;
  float dark = fmaxf(stored_levels(contents, SINO_FRAME_DARK, ct->darks / 2).peak, 0);
  float flat = ct->flats ? 0 : (float)ct->flat_counts;
  for (size_t i = 0, tries = MIN(ct->flats, 3); i < tries; i++) {
    size_t before = i * (ct->flats - 1) / MAX(tries - 1, 1);
    flat = fmaxf(flat, stored_levels(contents, SINO_FRAME_FLAT, before).bright);
  }
  shutter->is_set = true;
  shutter->dark_counts = dark;
  if (flat > 1.1f * dark)
    shutter->dim_counts = (flat - dark) * (ct->darks ? DIM : DIM_WITHOUT_DARKS);
}

static bool is_dim(const SinoShutter *shutter, Levels levels) {
  return levels.peak - shutter->dark_counts < shutter->dim_counts;
}

static bool is_sudden(const SinoShutter *shutter, Levels levels, float lit_counts) {
  return lit_counts >= fmaxf(shutter->dim_counts, SUDDEN * (levels.peak - shutter->dark_counts));
}

/* The light of the first stored view that has any, if it came all at once; or 0. */
static float first_light(const SinoShutter *shutter, const SinoContents *contents) {
  Levels before = {NAN, NAN};
  for (size_t i = 0; i < LOOK_AHEAD; i++) {
    Levels levels = stored_levels(contents, SINO_FRAME_VIEW, i);
    float lit_counts = levels.bright - shutter->dark_counts;
    if (!is_dim(shutter, levels))
      return i && is_sudden(shutter, before, lit_counts) ? lit_counts : 0;
    before = levels;
  }
  return 0;
}

bool sino_shutter_was_closed(SinoShutter *shutter, const SinoContents *contents,
                             const SinoStoredFrame *frame, SinoStackPart part, const void *pixels) {
  if (frame->kind == SINO_FRAME_DARK || contents->stream.ct.is_attenuation)
    return false;
  if (!shutter->is_set)
    set_levels(shutter, contents);
  if (shutter->dim_counts == 0)
    return false;
  Levels levels = levels_of(pixels, part.rows, frame->stack->columns, part.type);
  if (is_dim(shutter, levels) && part.rows < frame->stack->rows)
    levels = read_levels(frame, part.type);
  /* What is far below the dark is not counts, and the correction says so. */
  bool is_dark = is_dim(shutter, levels) && levels.peak >= shutter->dark_counts / 2;
  if (frame->kind == SINO_FRAME_FLAT)
    return is_dark;
  if (is_dark && !shutter->has_met_view)
    shutter->lit_counts = first_light(shutter, contents);
  shutter->has_met_view = true;
  if (is_dark && is_sudden(shutter, levels, shutter->lit_counts))
    return true;
  shutter->lit_counts = levels.bright - shutter->dark_counts;
  return false;
}
