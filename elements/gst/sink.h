/* The base of the sinks. They never wait for the clock, and keep no buffer past `finish`. */
#pragma once

#include "gst/link.h"

typedef struct {
  SinoElementInfo info;
  /* Before the source opens anything: refuses bad options. */
  bool (*start)(SinoLink *link, SinoError *error);
  /* Once the link has its job, and before any sink of that job begins. May be NULL. */
  void (*join)(SinoLink *link);
  bool (*begin)(SinoLink *link, SinoError *error);
  bool (*render)(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                 SinoError *error);
  /* Follows every successful begin, also when the graph fails or is stopped. */
  bool (*finish)(SinoLink *link, SinoError *error);
  /* At the end of the stream, after `finish`. It may wait. May be NULL. */
  void (*drain)(SinoLink *link);
  void (*stop)(SinoLink *link);
} SinoSinkType;

gboolean sino_sink_register(GstPlugin *plugin, const SinoSinkType *type);
