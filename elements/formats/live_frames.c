#include "formats/live_frames.h"
#include "formats/holes.h"

#include <math.h>

enum { BRIGHT_SAMPLES = 4096 };

typedef struct {
  size_t rows, columns, count;
  bool is_closed;
  float *mean;
} Group;

struct SinoLiveFrames {
  size_t mask_rows, mask_columns;
  guint8 *mask;
  GByteArray *unpacked, *whole;
  Group groups[SINO_FRAME_VIEW]; /* the newest of each kind */
  Group others[SINO_FRAME_VIEW]; /* and the newest of another size */
};

SinoLiveFrames *sino_live_frames_new(void) {
  SinoLiveFrames *frames = g_new0(SinoLiveFrames, 1);
  frames->unpacked = g_byte_array_new();
  frames->whole = g_byte_array_new();
  return frames;
}

void sino_live_frames_free(SinoLiveFrames *frames) {
  g_byte_array_unref(frames->unpacked);
  g_byte_array_unref(frames->whole);
  for (size_t kind = 0; kind < G_N_ELEMENTS(frames->groups); kind++)
    g_free(frames->groups[kind].mean), g_free(frames->others[kind].mean);
  g_free(frames->mask);
  g_free(frames);
}

static size_t pixels_of(const SinoImage *image) {
  return image->rows * image->columns;
}

static const guint8 *unpack(SinoLiveFrames *frames, const SinoImage *image, SinoError *error) {
  size_t bytes = pixels_of(image) * image->stored.bytes;
  if (!sino_check_frames("its frame", 1, image->rows, image->columns, error))
    return NULL;
  if (image->packing == SINO_PACKING_PLAIN && g_bytes_get_size(image->bytes) == bytes)
    return g_bytes_get_data(image->bytes, NULL);
  g_byte_array_set_size(frames->unpacked, (guint)bytes);
  return sino_image_unpack(image, frames->unpacked->data, error) ? frames->unpacked->data : NULL;
}

bool sino_live_frames_mask(SinoLiveFrames *frames, const SinoImage *mask, SinoError *error) {
  g_clear_pointer(&frames->mask, g_free);
  const guint8 *stored = mask->bytes ? unpack(frames, mask, error) : NULL;
  if (!stored)
    return !mask->bytes;
  frames->mask_rows = mask->rows, frames->mask_columns = mask->columns;
  frames->mask = g_malloc0(pixels_of(mask));
  for (size_t i = 0; i < pixels_of(mask) * mask->stored.bytes; i++)
    frames->mask[i / mask->stored.bytes] |= stored[i];
  return true;
}

static float flag_of(const SinoNews *news) {
  SinoStoredType stored = news->image.stored;
  return news->flags_with_maximum && !stored.is_float
             ? (float)(ldexp(1, 8 * (int)stored.bytes - stored.is_signed) - 1)
             : INFINITY;
}

bool sino_live_frames_check(SinoLiveFrames *frames, const SinoNews *news, SinoError *error) {
  return unpack(frames, &news->image, error) != NULL;
}

static void convert(SinoLiveFrames *frames, const SinoNews *news, const guint8 *stored,
                    SinoStackPart part, void *pixels, uint64_t *filled) {
  const SinoImage *image = &news->image;
  bool is_masked = frames->mask && sino_live_frames_mask_fits(frames, image, NULL);
  size_t line_bytes = image->columns * sino_pixel_bytes(part.type);
  if (!is_masked && !news->flags_with_maximum) {
    sino_pixels_convert(stored + part.top * image->columns * image->stored.bytes, image->stored,
                        part.rows * image->columns, part.type, pixels);
    return;
  }
  guint8 *whole =
      part.rows == image->rows
          ? pixels
          : g_byte_array_set_size(frames->whole, (guint)(image->rows * line_bytes))->data;
  sino_pixels_convert(stored, image->stored, pixels_of(image), part.type, whole);
  *filled += sino_fill_holes(&(SinoHoled){whole, part.type, image->rows, image->columns,
                                          is_masked ? frames->mask : NULL, flag_of(news)});
  if (whole != pixels)
    memcpy(pixels, whole + part.top * line_bytes, part.rows * line_bytes);
}

bool sino_live_frames_read(SinoLiveFrames *frames, const SinoNews *news, SinoStackPart part,
                           void *pixels, uint64_t *filled, SinoError *error) {
  const guint8 *stored = unpack(frames, &news->image, error);
  if (stored)
    convert(frames, news, stored, part, pixels, filled);
  return stored != NULL;
}

static float *read_floats(SinoLiveFrames *frames, const SinoNews *news, SinoError *error) {
  const guint8 *stored = unpack(frames, &news->image, error); /* before its size is trusted */
  if (!stored)
    return NULL;
  float *values = g_new(float, pixels_of(&news->image));
  convert(frames, news, stored, (SinoStackPart){0, 1, 0, news->image.rows, SINO_PIXEL_F32}, values,
          &(uint64_t){0});
  return values;
}

static bool is_like(const Group *group, const SinoImage *image) {
  return group->mean && group->rows == image->rows && group->columns == image->columns;
}

bool sino_live_frames_add(SinoLiveFrames *frames, const SinoNews *news, SinoError *error) {
  const SinoImage *image = &news->image;
  Group *group = &frames->groups[news->frame_kind];
  g_autofree float *values = read_floats(frames, news, error);
  if (!values)
    return false;
  if (news->frame_kind == SINO_FRAME_FLAT &&
      sino_frame_is_blank(values, pixels_of(image), SINO_PIXEL_F32))
    return SINO_REFUSE(error, "it is a flat of only zeros or NaNs.");
  if (!is_like(group, image)) {
    Group newest = *group;
    *group = frames->others[news->frame_kind];
    frames->others[news->frame_kind] = newest;
  }
  if (group->is_closed || !is_like(group, image)) {
    g_free(group->mean);
    *group = (Group){image->rows, image->columns, 1, false, g_steal_pointer(&values)};
    return true;
  }
  float share = 1 / (float)++group->count;
  for (size_t i = 0; i < pixels_of(image); i++)
    if (isfinite(values[i]))
      group->mean[i] = isfinite(group->mean[i])
                           ? group->mean[i] + share * (values[i] - group->mean[i])
                           : values[i];
  return true;
}

void sino_live_frames_close_groups(SinoLiveFrames *frames) {
  for (size_t kind = 0; kind < G_N_ELEMENTS(frames->groups); kind++)
    frames->groups[kind].is_closed = frames->others[kind].is_closed = true;
}

typedef struct {
  SinoStack stack;
  float values[];
} Mean;

static bool read_mean(SinoStack *stack, SinoStackPart part, void *pixels, SinoError *error) {
  (void)error;
  sino_pixels_convert(((Mean *)stack)->values + part.top * stack->columns,
                      (SinoStoredType){sizeof(float), true, true}, part.rows * stack->columns,
                      part.type, pixels);
  return true;
}

SinoStack *sino_live_frames_mean(const SinoLiveFrames *frames, SinoFrameKind kind,
                                 const SinoImage *like) {
  const Group *group =
      is_like(&frames->groups[kind], like) ? &frames->groups[kind] : &frames->others[kind];
  if (!is_like(group, like))
    return NULL;
  Mean *mean = g_malloc(sizeof(Mean) + pixels_of(like) * sizeof(float));
  mean->stack =
      (SinoStack){g_strdup(kind == SINO_FRAME_FLAT ? "the stream's flats" : "the stream's darks"),
                  1,
                  like->rows,
                  like->columns,
                  true,
                  read_mean};
  memcpy(mean->values, group->mean, pixels_of(like) * sizeof(float));
  return &mean->stack;
}

static bool check_size(const char *what, size_t rows, size_t columns, const SinoImage *view,
                       SinoError *error) {
  return (rows == view->rows && columns == view->columns) ||
         SINO_REFUSE(error,
                     "its %s has %zu rows of %zu, and is not used for views with %zu rows of %zu.",
                     what, rows, columns, view->rows, view->columns);
}

bool sino_live_frames_mask_fits(const SinoLiveFrames *frames, const SinoImage *view,
                                SinoError *error) {
  return !frames->mask || check_size("mask", frames->mask_rows, frames->mask_columns, view, error);
}

bool sino_live_frames_newest_fits(const SinoLiveFrames *frames, SinoFrameKind kind,
                                  const SinoImage *view, SinoError *error) {
  const Group *group = &frames->groups[kind];
  return !group->mean || check_size(kind == SINO_FRAME_FLAT ? "newest flat" : "newest dark",
                                    group->rows, group->columns, view, error);
}

bool sino_live_frames_guess_flat(SinoLiveFrames *frames, const SinoNews *view, double *counts,
                                 SinoError *error) {
  g_autofree float *values = read_floats(frames, view, error);
  size_t pixels = pixels_of(&view->image), taken = 0;
  if (!values)
    return false;
  for (size_t i = 0; i < pixels; i += pixels / BRIGHT_SAMPLES | 1)
    if (isfinite(values[i]))
      values[taken++] = values[i];
  sino_sort_floats(values, taken);
  *counts = taken ? fmax(values[taken * 49 / 50], 1) : 1;
  return true;
}
