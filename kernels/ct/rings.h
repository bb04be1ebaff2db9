/* Measures the stripes of a sinogram, which become rings: what each pixel adds to every view. */
#pragma once

#include "ct/geometry.h"
#include "device/device.h"

SINO_BEGIN_DECLS

/* Of the queue's workspace, for up to `views` views. */
size_t sino_rings_bytes(SinoSampling sampling, size_t views);

/* Queues the writing of `offsets`, a frame in device memory, in the views' stored units. It finds
 * stripes up to four pixels wide, from these views alone, in any order; their own offsets are not
 * read. The result fades in from 16 views to 64, and from an arc of 45° to one of 150°.
 * A stripe within a few pixels of a centred cylinder's edge may be missed. */
bool sino_rings_measure(SinoQueue *queue, const SinoViews *views, float *offsets, SinoError *error);

SINO_END_DECLS
