/* What every sinoflow element has: its options as properties, and its link to the job.
 *
 * Before it reads anything, the source sends a GstContext with a new job down the graph, in a
 * query. Each element adds its options to the job and keeps it. The source then plans from them
 * all. Two graphs in one pipeline are thus two jobs. */
#pragma once

#include "gst/meta.h"

typedef struct {
  const char *name, *title, *category, *description;
  const char *sink_caps, *src_caps; /* NULL where there is no such pad */
  unsigned owner;                   /* of its options; 0 for none */
  size_t state_bytes;
} SinoElementInfo;

typedef struct {
  GstElement *element;
  const SinoElementInfo *info;
  GstDebugCategory *category;
  SinoOptions *options;
  guint bad_id; /* of the property that was last set to a bad value, or 0 */
  SinoError bad_property;
  SinoJob *job;
  GstAllocator *allocator;
  SinoObservation *observation;
  void *state; /* the element's own; `state_bytes` of zeros at first */
} SinoLink;

/* Registers a subclass of `parent`, and its element. The class gets `info` as its data. */
gboolean sino_element_register(GstPlugin *plugin, GType parent, const GTypeInfo *type,
                               const SinoElementInfo *info);

/* For `class_init`: sets the metadata, pad templates and properties. */
void sino_link_class_init(GstElementClass *klass, const SinoElementInfo *info);
/* For `instance_init`. The link is released with the element. */
SinoLink *sino_link_new(GstElement *element, const SinoElementInfo *info);

/* Refuses a property that was set to a bad value. */
bool sino_link_check(SinoLink *link);

/* For a source: starts a job, and offers it downstream and to the application. */
void sino_link_start_job(SinoLink *link, GstPad *src_pad, bool takes_orders);
/* For the others: joins the job if `query` offers one. The query must still go on. */
void sino_link_answer(SinoLink *link, GstQuery *query);
/* Forgets the job and the observation, and zeroes the state. */
void sino_link_reset(SinoLink *link);

/* The job in a source's have-context message, or NULL. The caller owns the reference. */
SinoJob *sino_message_job(GstMessage *message);

/* The outermost bin, by which elements know that they are in one pipeline. */
const void *sino_link_pipeline(const SinoLink *link);

/* Posts an element message that has one field. */
void sino_link_post(SinoLink *link, const char *name, const char *field, const char *text);

/* Both post on the bus, and record in the job. Bad input has the code GST_RESOURCE_ERROR_SETTINGS.
 */
void sino_link_fail(SinoLink *link, const SinoError *error);
void sino_link_warn(SinoLink *link, GPtrArray *warnings);
void sino_link_warnf(SinoLink *link, const char *format, ...)
    G_GNUC_PRINTF(2, 3); /* empties the array */
