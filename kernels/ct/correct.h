/* Turns detector frames into attenuation: -log((counts - dark) / (flat - dark)).
 *
 * Before the logarithm, the transmission is repaired, cropped and binned, and its phase may be
 * retrieved. Raw counts never enter half floats, which are exact only to 2048. */
#pragma once

#include "ct/geometry.h"
#include "device/device.h"

SINO_BEGIN_DECLS

/* Less light than this share of the flat's is clamped to it. */
#define SINO_MIN_TRANSMISSION 1e-5f

/* Suits attenuation that is a line integral. */
#define SINO_USUAL_SCALE 16.0f

typedef enum { SINO_PIXEL_U16, SINO_PIXEL_F32 } SinoPixelType;
typedef enum { SINO_FRAME_DARK, SINO_FRAME_FLAT, SINO_FRAME_VIEW } SinoFrameKind;

static inline size_t sino_pixel_bytes(SinoPixelType type) {
  return type == SINO_PIXEL_U16 ? sizeof(uint16_t) : sizeof(float);
}

/* Whether a frame in host memory has nothing but zeros and values that are not finite. */
bool sino_frame_is_blank(const void *frame, size_t pixels, SinoPixelType type);

/* A power of two that leaves attenuation like this, in host memory and in any unit, room on both
 * sides in a half float. It is 0 if the values are blank. */
float sino_attenuation_scale(const float *values, size_t count);

typedef struct {
  int columns;           /* of a raw frame, which has the sampling's rows × bin_rows rows */
  SinoSampling sampling; /* of the result. Its top is not used */
  SinoPixelType type;
  bool is_attenuation; /* the frames need no flat and no logarithm, and have no zingers */
  float scale;         /* multiplies the result, to keep it in the range of a half float */
  float flat;          /* the flat of every pixel, until flat frames come */
  bool fills_dead, removes_zingers;
  double paganin_pixels; /* the phase filter's length in the result's columns, or 0 */
  size_t block;          /* the views that a call usually has, which the phase filter batches */
} SinoCorrectSettings;

typedef struct SinoCorrect SinoCorrect;

/* All the device memory that a plan takes, with the queue's workspace but without the caller's
 * frames. It depends on columns, sampling, is_attenuation, paganin_pixels and block. */
size_t sino_correct_bytes(const SinoCorrectSettings *settings);

SinoCorrect *sino_correct_create(SinoQueue *queue, const SinoCorrectSettings *settings,
                                 SinoError *error);
void sino_correct_destroy(SinoCorrect *correct);

/* Averages dark or flat frames, in device memory, into the reference of their kind. The first that
 * follow a view replace that reference. Values that are not finite are left out. */
bool sino_correct_add(SinoCorrect *correct, SinoFrameKind kind, const void *frames, size_t count,
                      SinoError *error);

/* Queues the correction of `count` views. The result is always finite: where repair cannot help, a
 * pixel that is too dark is clamped, and one with no usable value or flat becomes 0. */
bool sino_correct_run(SinoCorrect *correct, const void *frames, size_t count, SinoHalf *attenuation,
                      SinoError *error);

typedef struct {
  uint64_t clamped, repaired, zingers;
} SinoCorrectCounts;

/* The pixels that have been changed so far. Waits for the queue. */
bool sino_correct_counts(SinoCorrect *correct, SinoCorrectCounts *counts, SinoError *error);

typedef enum {
  SINO_FRAMES_SOUND,
  SINO_FRAMES_SWAPPED,      /* the darks are brighter than the flats */
  SINO_FRAMES_UNLIT,        /* the darks are about as bright as the flats */
  SINO_FRAMES_CORRECTED,    /* the views hold small fractions, where the flats hold counts */
  SINO_FRAMES_BLACK,        /* the views are no brighter than the darks */
  SINO_FRAMES_BRIGHT_DARKS, /* the darks have over half of the flats' counts */
} SinoFramesVerdict;

/* Judges views of counts and the present darks and flats, from a sample of their pixels. Waits for
 * the queue. */
bool sino_correct_judge(SinoCorrect *correct, const void *frames, size_t count,
                        SinoFramesVerdict *verdict, SinoError *error);

SINO_END_DECLS
