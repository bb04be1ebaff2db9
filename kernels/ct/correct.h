/* Turns detector frames into attenuation: -log((counts - dark) / (flat - dark)).
 *
 * Raw counts never enter half floats, which are exact only to 2048. */
#pragma once

#include "device/device.h"
#include "device/half.h"

SINO_BEGIN_DECLS

/* Less light than this share of the flat's is clamped to it. */
#define SINO_MIN_TRANSMISSION 1e-5f

typedef enum { SINO_PIXEL_U16, SINO_PIXEL_F32 } SinoPixelType;
typedef enum { SINO_FRAME_DARK, SINO_FRAME_FLAT, SINO_FRAME_VIEW } SinoFrameKind;

static inline size_t sino_pixel_bytes(SinoPixelType type) {
  return type == SINO_PIXEL_U16 ? sizeof(uint16_t) : sizeof(float);
}

/* Whether a frame in host memory has nothing but zeros and values that are not finite. */
bool sino_frame_is_blank(const void *frame, size_t pixels, SinoPixelType type);

typedef struct {
  size_t pixels; /* in a frame */
  SinoPixelType type;
  bool is_attenuation; /* the frames need no flat and no logarithm */
  float scale;         /* multiplies the result, to keep it in the range of a half float */
  float flat;          /* the flat of every pixel, until flat frames come */
} SinoCorrectSettings;

typedef struct SinoCorrect SinoCorrect;

/* A plan holds four float frames on the device, and uses no workspace. */
SinoCorrect *sino_correct_create(SinoQueue *queue, const SinoCorrectSettings *settings,
                                 SinoError *error);
void sino_correct_destroy(SinoCorrect *correct);

/* Averages dark or flat frames, in device memory, into the reference of their kind. The first that
 * follow a view replace that reference. Values that are not finite are left out. */
bool sino_correct_add(SinoCorrect *correct, SinoFrameKind kind, const void *frames, size_t count,
                      SinoError *error);

/* Corrects `count` views. The result is always finite: a pixel that is too dark is clamped, and one
 * with no usable value or flat becomes 0. */
bool sino_correct_run(SinoCorrect *correct, const void *frames, size_t count, SinoHalf *attenuation,
                      SinoError *error);

/* How many pixels have been clamped or set to 0 so far. */
bool sino_correct_clamped(SinoCorrect *correct, uint64_t *pixels, SinoError *error);

SINO_END_DECLS
