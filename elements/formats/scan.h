/* Reads a CT scan of any format, with the options applied to its header. */
#pragma once

#include "formats/contents.h"
#include "job/plan.h"

typedef struct SinoCtReader SinoCtReader;

/* Opens the input setting. A scan with no angles or flats opens, and its description says so. */
SinoCtReader *sino_ct_open(const SinoOptions *settings, GPtrArray *warnings, SinoError *error);
/* As that. Cancelling `cancel` ends any wait for a folder that is followed, now or in a read. */
SinoCtReader *sino_ct_open_cancellable(const SinoOptions *settings, GCancellable *cancel,
                                       GPtrArray *warnings, SinoError *error);
/* For frames that come from elsewhere, through a feed. Takes `contents`. */
SinoCtReader *sino_ct_open_contents(SinoContents *contents, const SinoOptions *settings,
                                    GPtrArray *warnings, SinoError *error);
void sino_ct_close(SinoCtReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoCtReader, sino_ct_close)

const SinoStream *sino_ct_stream(const SinoCtReader *reader);

/* Refuses a scan that lacks frames, angles or flats, naming the remedy. */
bool sino_ct_check(const SinoCtReader *reader, SinoError *error);

/* Of the middle rows of a few stored views, whichever rows a pass reads. See job/digest.h. */
uint64_t sino_ct_digest(const SinoCtReader *reader);

/* Starts to read the rows and the angles of a pass. A live scan has only one. */
void sino_ct_begin_pass(SinoCtReader *reader, const SinoCtPass *pass);

typedef struct {
  SinoFrameKind kind;
  size_t first, count;   /* among the frames of that kind that this pass has given */
  const SinoShot *shots; /* of views; valid until the next read */
  bool has_ended;        /* the pass has, and the count is 0 */
} SinoFrames;

/* Reads up to `capacity` frames of one kind. Darks and then flats come before the views that they
 * are for. Frames that are blank, unlit or cannot be read are left out, with a warning.
 *
 * A live scan waits for one frame, and adds only those that have come. It gives none if it has a
 * warning first, or is cancelled. */
bool sino_ct_read(SinoCtReader *reader, void *pixels, size_t capacity, SinoFrames *frames,
                  GPtrArray *warnings, SinoError *error);

typedef struct {
  int64_t read, lost; /* a view that was only late takes one from the lost */
} SinoCtTally;

/* The views since the last call. Each counts once, however many passes meet it. */
SinoCtTally sino_ct_take_tally(SinoCtReader *reader);
