/* The pixels of a live scan: unpacked, with masked ones filled in, and its flats and darks averaged
 * on the host, where they outlive an observation. */
#pragma once

#include "net/detector.h"

typedef struct SinoLiveFrames SinoLiveFrames;

SinoLiveFrames *sino_live_frames_new(void);
void sino_live_frames_free(SinoLiveFrames *frames);

/* It applies to frames of its own size. One with no bytes removes the mask. */
bool sino_live_frames_mask(SinoLiveFrames *frames, const SinoImage *mask, SinoError *error);

/* Whether a frame's bytes are what its header says. */
bool sino_live_frames_check(SinoLiveFrames *frames, const SinoNews *news, SinoError *error);

/* Writes some rows of a frame, and adds those of its pixels that were filled in to `*filled`. */
bool sino_live_frames_read(SinoLiveFrames *frames, const SinoNews *news, SinoStackPart part,
                           void *pixels, uint64_t *filled, SinoError *error);

/* Averages a dark or a flat into the group of its kind. */
bool sino_live_frames_add(SinoLiveFrames *frames, const SinoNews *news, SinoError *error);
/* The next of each kind starts a new group. */
void sino_live_frames_close_groups(SinoLiveFrames *frames);

/* The mean of the newest group of the size of `like`, as a stack of one frame, for the caller to
 * free. NULL if there is none. Each kind is kept in its last two sizes. */
SinoStack *sino_live_frames_mean(const SinoLiveFrames *frames, SinoFrameKind kind,
                                 const SinoImage *like);

/* Each refuses one that there is, but is not of the view's size. */
bool sino_live_frames_mask_fits(const SinoLiveFrames *frames, const SinoImage *view,
                                SinoError *error);
bool sino_live_frames_newest_fits(const SinoLiveFrames *frames, SinoFrameKind kind,
                                  const SinoImage *view, SinoError *error);

/* Counts that stand for a flat where there is none: those of a view's bright part. */
bool sino_live_frames_guess_flat(SinoLiveFrames *frames, const SinoNews *view, double *counts,
                                 SinoError *error);
