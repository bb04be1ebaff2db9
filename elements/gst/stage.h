/* The base of the elements that run kernels. Unlike GstBaseTransform, a stage may give any number
 * of buffers for each that it takes, drains at the end, and starts afresh for each observation. */
#pragma once

#include "gst/link.h"

typedef struct SinoStage SinoStage;

/* A call that fails fills `error`, unless it was sino_stage_push() that failed. */
typedef struct {
  SinoElementInfo info;
  bool holds_window; /* adds a window to the latency */
  bool is_urgent;    /* must keep up with the stream while later stages work on a window */
  bool (*begin)(SinoStage *stage, SinoError *error); /* may be NULL */
  bool (*process)(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error);
  bool (*drain)(SinoStage *stage, SinoError *error); /* may be NULL */
  void (*end)(SinoStage *stage); /* releases the state, also after a failed begin */
  /* Picks the output's caps from those that downstream takes, and owns both. May be NULL. */
  GstCaps *(*fixate)(GstCaps *allowed);
  /* Takes a video sink's mouse or key event, in the sink's own thread. May be NULL. */
  void (*navigate)(SinoStage *stage, SinoJob *job, GstEvent *event);
} SinoStageType;

struct SinoStage {
  GstElement parent;
  /* For the type's functions. */
  void *state;
  SinoJob *job;
  const SinoObservation *observation;
  const SinoPlan *plan;
  SinoQueue *queue;
  GstPad *src_pad;
  SinoLink *link;
  void *held; /* see sino_stage_hold() */
  /* Private. */
  GDestroyNotify free_held;
  guint held_count;
  const SinoStageType *type;
  GArray *acquired;
  GstFlowReturn flow;
  gint64 downstream_us;
  _Atomic GstClockTime latency;
};

gboolean sino_stage_register(GstPlugin *plugin, const SinoStageType *type);

/* These two give device pointers, which are valid until the next push or the end of the call. */
const void *sino_stage_read(SinoStage *stage, GstBuffer *buffer, SinoError *error);
/* Makes a buffer of `bytes`, in a pooled block of `capacity`. The caller owns `*buffer`. */
void *sino_stage_write(SinoStage *stage, size_t bytes, size_t capacity, GstBuffer **buffer,
                       SinoError *error);

/* Keeps what has been read so far valid across pushes, and keeps `data` as `held`, until the end of
 * the call. */
void sino_stage_hold(SinoStage *stage, void *data, GDestroyNotify free_data);

/* Tags `buffer`, which it takes, and sends it on. */
bool sino_stage_push(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag);
