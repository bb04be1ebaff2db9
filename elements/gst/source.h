/* The base of the sources. It starts the job, plans it from the stream that the subclass opens, and
 * keeps the pace.
 *
 * An end-of-stream event sent to a source ends its input there, with nothing that was read lost. */
#pragma once

#include "gst/link.h"

#include <gio/gio.h>

typedef struct {
  SinoElementInfo info; /* with sink caps, the source has an inlet */
  bool counts_itself;   /* else all that it gives is counted as read */
  /* These run in the streaming thread. A wait should end when `cancel` is cancelled. */
  const SinoStream *(*open)(SinoLink *link, GCancellable *cancel, GPtrArray *warnings,
                            SinoError *error);
  /* Fills the plan's `block_bytes` or fewer. No bytes means the end. */
  bool (*read)(SinoLink *link, void *block, size_t *bytes, SinoTag *tag, GPtrArray *warnings,
               SinoError *error);
  /* Stands for `read` in a source whose blocks are made in device memory. */
  bool (*make)(SinoLink *link, SinoQueue *queue, void *block, size_t *bytes, SinoTag *tag,
               SinoError *error);
  /* Both are NULL in a source of one observation. `upcoming` gives the stream that comes `ahead`
   * after the current one, or NULL. `advance` makes the next one current. */
  const SinoStream *(*upcoming)(SinoLink *link, size_t ahead);
  void (*advance)(SinoLink *link);
  void (*close)(SinoLink *link); /* may be NULL */
} SinoSourceType;

gboolean sino_source_register(GstPlugin *plugin, const SinoSourceType *type);
