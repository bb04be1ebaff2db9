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
  /* A live source has these in place of `open`. `listen` runs once. `await` then waits for each
   * observation, and gives NULL when no more can come, or else with an error that it has set. After
   * a refusal, by `read` or of any plan but the first, `await` is called again, and must pass over
   * what is left of that one. Both go on after a cancel, until they have given all that had come.
   */
  bool (*listen)(SinoLink *link, GCancellable *cancel, SinoError *error);
  const SinoStream *(*await)(SinoLink *link, GPtrArray *warnings, SinoError *error);
  void (*close)(SinoLink *link); /* may be NULL */
} SinoSourceType;

gboolean sino_source_register(GstPlugin *plugin, const SinoSourceType *type);
