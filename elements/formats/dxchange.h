/* Reads a CT scan in DXchange HDF5, with its angles, flats and darks overridden by settings. */
#pragma once

#include "job/stream.h"

typedef struct SinoCtReader SinoCtReader;

typedef struct {
  SinoFrameKind kind;
  size_t first, count;   /* among the frames of that kind; a count of 0 means the end */
  const SinoShot *shots; /* of views; the reader owns them */
} SinoFrames;

/* Opens the input setting. A scan with no angles or flats opens, and its description says so. */
SinoCtReader *sino_ct_open(const SinoOptions *settings, GPtrArray *warnings, SinoError *error);
void sino_ct_close(SinoCtReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoCtReader, sino_ct_close)

const SinoStream *sino_ct_stream(const SinoCtReader *reader);

/* Reads up to `capacity` frames of one kind: darks, then flats, then views. Blank flats and views
 * are left out, and views that cannot be read end the scan, each with a warning. */
bool sino_ct_read(SinoCtReader *reader, void *pixels, size_t capacity, SinoFrames *frames,
                  GPtrArray *warnings, SinoError *error);

/* After the end: the views that had angles, and never came. */
size_t sino_ct_lost(const SinoCtReader *reader);
