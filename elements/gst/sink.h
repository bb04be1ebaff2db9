/* The base of the sinks. They never wait for the clock, and keep no buffer past `finish`. */
#pragma once

#include "gst/link.h"

typedef struct {
  SinoElementInfo info;
  /* It begins only once all other elements have, so never in a run that they refuse. */
  bool begins_last;
  /* Before the source opens anything: refuses bad options. */
  bool (*start)(SinoLink *link, SinoError *error);
  /* Once the link has its job, and before any sink of that job begins. May be NULL. */
  void (*join)(SinoLink *link);
  bool (*begin)(SinoLink *link, SinoError *error);
  bool (*render)(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                 SinoError *error);
  /* Follows every successful begin, also when the graph fails or is stopped. */
  bool (*finish)(SinoLink *link, SinoError *error);
  /* Asked when the stream ends, and again until it is false. The pipeline's end waits for that,
   * and its other sinks do not. May be NULL. */
  bool (*lingers)(SinoLink *link);
  void (*stop)(SinoLink *link);
} SinoSinkType;

gboolean sino_sink_register(GstPlugin *plugin, const SinoSinkType *type);
