/* What flows between the elements: the kinds of buffer, and what each says about itself. */
#pragma once

#include "job/job.h"
#include "pulsar/refine.h"

#include <gst/gst.h>

#define SINO_CAPS_SPECTRA                                                                          \
  "application/x-sino-spectra" /* as stored: [spectrum][product][channel]                          \
                                */
#define SINO_CAPS_CHANNELS "application/x-sino-channels" /* float32 [channel][spectrum] */
#define SINO_CAPS_SERIES "application/x-sino-series"     /* [DM][sample], as planned */
#define SINO_CAPS_DPS "application/x-sino-dps"           /* half [row][bin], of one DM and rung */
#define SINO_CAPS_CANDIDATES "application/x-sino-candidates"   /* a window's SinoCandidates */
#define SINO_CAPS_DETECTIONS "application/x-sino-detections"   /* those that stand, as JSON lines */
#define SINO_CAPS_FRAMES "application/x-sino-frames"           /* [frame][row][column] */
#define SINO_CAPS_ATTENUATION "application/x-sino-attenuation" /* half [view][row][column] */
#define SINO_CAPS_PROJECTIONS                                                                      \
  "application/x-sino-projections"                   /* empty; its window has the views            \
                                                      */
#define SINO_CAPS_VOLUME "application/x-sino-volume" /* float32 [slice][row][column] */

/* Each kind of buffer uses the fields that apply to it. A tag owns its references. */
typedef struct {
  /* The spectra, series samples or frames in this buffer or in its window, counted from the
   * observation's start. */
  uint64_t first;
  size_t count;
  GstBufferList *window; /* the blocks that hold them; the outer two may hold more */
  bool marks_losses; /* a byte for each raw spectrum follows them all, and is 1 if it was lost */

  SinoLadder *ladder;
  size_t rung, dm_index;
  bool ends_window;
  GPtrArray *reports;  /* of SinoReport: what changed */
  GBytes *near_misses; /* as JSON lines */
  GBytes *excerpt;     /* a SinoExcerpt around the best candidate, if the job shows previews */
  GBytes *tracks;      /* with that, the SinoOrbit of each of the window's pulsars */
  GBytes *peaks;       /* of a shard, as formats/peaks.h has them */

  SinoFrameKind frame_kind;
  int band_top, band_rows; /* see viewer.h */
  size_t pass;      /* of the plan. Views count from 0 in each, and darks and flats come again */
  GArray *shots;    /* of SinoShot, one for each view */
  float scale;      /* by which attenuation was multiplied */
  bool is_complete; /* the window is full, or the stream has ended */
  double center;    /* of a window or a volume, as a column of the whole detector */
  int at[3];        /* the slice, row and column that a preview shows */

  SinoGrid grid;              /* of the whole volume */
  size_t first_slice, slices; /* in this buffer. A volume's slabs come in order */
  double seen_radius;         /* voxels further from the axis were not seen from all sides */
} SinoTag;

/* Attaches a copy of `tag`, with references of its own. */
void sino_buffer_set_tag(GstBuffer *buffer, const SinoTag *tag);
/* NULL if there is none. */
const SinoTag *sino_buffer_tag(GstBuffer *buffer);

/* The part of a window that one of its blocks holds. */
typedef struct {
  GstBuffer *block;
  const SinoTag *tag;
  size_t skip, count; /* within the block */
  size_t place;       /* within the window */
} SinoSpan;

SinoSpan sino_window_span(const SinoTag *window, guint index);

/* This event comes before the first buffer of each observation. */
GstEvent *sino_event_new_observation(SinoObservation *observation);
/* NULL for any other event. The caller owns the reference. */
SinoObservation *sino_event_observation(GstEvent *event);

/* This one follows, once the job has entered that observation and the elements have taken it. */
GstEvent *sino_event_new_entered(void);
bool sino_event_is_entered(GstEvent *event);

/* This one ends an observation when the next is not yet known. */
GstEvent *sino_event_new_pause(void);
/* Whether an event is an observation, a pause, or the end of the stream. */
bool sino_event_ends_observation(GstEvent *event);
