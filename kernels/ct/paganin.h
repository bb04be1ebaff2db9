/* Paganin's phase retrieval: filters transmission by 1 / (1 + L² k²), with k in radians a pixel.
 * A frame continues with its edge values, so one of a single row stands for a tall sample. */
#pragma once

#include "ct/geometry.h"
#include "device/device.h"

SINO_BEGIN_DECLS

/* L, in pixels of `pixel_mm`, for a ratio of δ to β. For a cone of magnification M, give the
 * distance from the sample to the detector and the detector's pixel, each divided by M. */
double sino_paganin_length(double ratio, double energy_kev, double distance_mm, double pixel_mm);

/* The pixels on each side that a pixel depends on, to a part in a thousand: the rows that a band
 * needs above and below those that are used. It is 0 for a length of 0. */
int sino_paganin_margin(double length_pixels);

typedef struct {
  SinoSampling sampling; /* gives the frames' size, and the shape of their pixels */
  double length_pixels;  /* in columns */
  size_t frames;         /* that a call usually has */
} SinoPaganinShape;

typedef struct SinoPaganin SinoPaganin;

/* Of the queue's workspace. A plan holds no other device memory. */
size_t sino_paganin_bytes(const SinoPaganinShape *shape);

SinoPaganin *sino_paganin_create(SinoQueue *queue, const SinoPaganinShape *shape, SinoError *error);
void sino_paganin_destroy(SinoPaganin *paganin);

/* Filters any number of frames, as [frame][row][column] in device memory, in place. */
bool sino_paganin_run(SinoPaganin *paganin, float *frames, size_t count, SinoError *error);

SINO_END_DECLS
