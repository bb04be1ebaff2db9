/* What sinoctnetsrc and sinocamera share: a detector's news as a run of observations.
 *
 * An observation begins at a view, and ends with its series, at an operator's order, or where the
 * frames' shape changes or their count starts again. Darks and flats are averaged as they come, and
 * apply from the next view on, in later observations too. */
#pragma once

#include "formats/live_frames.h"
#include "gst/scan_source.h"
#include "job/orders.h"
#include "net/numbering.h"

typedef struct {
  const char *name, *format;
  bool counts_from_zero; /* in each series. Otherwise an observation's first view is view 0 */
  bool counts_views;     /* alone. Otherwise darks and flats take numbers too */
  /* Gives the next news. `is_between` two observations, it waits, and an end means for good. */
  SinoFeedResult (*hear)(SinoLink *link, bool is_between, bool wait, SinoNews *news);
  /* Adds what else the last news said to the options. May be NULL. */
  bool (*describe)(SinoLink *link, SinoOptions *settings, SinoError *error);
  void (*complain)(SinoLink *link, const SinoError *why);
  bool has_starts; /* which alone describe their series */
} SinoDetectorType;

/* A source's state starts with this. */
typedef struct {
  SinoScanSource source;
  SinoLink *link;
  SinoDetectorType type;
  SinoLiveFrames *frames;
  SinoNews start, news;
  bool is_held;      /* the news is still to be used */
  bool takes_number; /* in the count of views */
  bool has_view;     /* it has been judged, and is view number `view` */
  size_t view;

  /* Of the last dark or flat. A run of them ends where either changes. */
  char reference_series[sizeof(SinoNews){0}.series];
  uint64_t reference_turn;

  /* Of the sender's count, which may span observations. */
  SinoNumbering numbering;
  SinoNews first;  /* without its pixels */
  uint64_t origin; /* the number of view 0, moved on by those that darks and flats took */
  SinoFrameKind last_kind;
  bool had_views; /* before this observation */
  bool is_spent;  /* the rest of it is of no use */

  /* Of the observation. */
  SinoOrders orders;
  bool was_ended; /* by the stream or the operator, and not by its last angle or a refusal */
  bool has_own_angles, is_renewed[SINO_FRAME_VIEW];
  SinoStack *mean;  /* that the feed gave last */
  SinoStack *stack; /* of the news, which the observation's contents own */
} SinoLiveScan;

bool sino_live_scan_listen(SinoLink *link, SinoDetectorType type, SinoError *error);

/* The `await` and `close` of a source type. Its `read` is sino_scan_source_read(). */
const SinoStream *sino_live_scan_await(SinoLink *link, GPtrArray *warnings, SinoError *error);
void sino_live_scan_close(SinoLink *link);
