#include "gst/elements.h"
#include "gst/inlet.h"
#include "gst/memory.h"

#include <gst/base/gstpushsrc.h>
#include <math.h>
#include <poll.h>
#include <stdatomic.h>

typedef struct {
  GstPushSrc parent;
  const SinoSourceType *type;
  SinoLink *link;
  GCancellable *cancel;
  SinoQueue *queue; /* for a type that makes its blocks */
  atomic_bool flushing;
  gint64 started_us;
  uint64_t observations; /* that a live source has begun */
  bool is_between;       /* two of them */
  SinoError refusal;     /* of the last one, if it had nothing of use */
} Source;

typedef struct {
  GstPushSrcClass parent;
  const SinoSourceType *type;
} SourceClass;

enum { LAUNCH_US = 100000 };

static GstElementClass *parent_class;

static const SinoStream *upcoming(Source *self, size_t ahead) {
  return self->type->upcoming ? self->type->upcoming(self->link, ahead) : NULL;
}

/* Plans are large, so these are made again in their turn. */
static bool check_later_plans(Source *self, SinoError *error) {
  g_autoptr(GPtrArray) repeated = g_ptr_array_new_with_free_func(g_free);
  const SinoStream *stream = NULL;
  for (size_t ahead = 1; (stream = upcoming(self, ahead)); ahead++) {
    SinoObservation *observation = sino_job_plan(self->link->job, stream, repeated, error);
    if (!observation && !g_str_has_prefix(error->message, stream->name))
      sino_error_set(error, error->status, "%s: %s", stream->name, error->message);
    if (!observation)
      return false;
    sino_observation_unref(observation);
  }
  return true;
}

/* Sends an event down the graph, and waits for a query that follows it through every queue.
 * By then each element has begun, or has said why not. */
static void announce(Source *self, GstEvent *event) {
  g_autoptr(GstQuery) drain = gst_query_new_drain();
  gst_pad_push_event(GST_BASE_SRC_PAD(self), event);
  gst_pad_peer_query(GST_BASE_SRC_PAD(self), drain);
}

static bool begin_first(Source *self, const SinoStream *stream, GPtrArray *warnings,
                        SinoError *error) {
  SinoLink *link = self->link;
  link->observation = sino_job_begin(link->job, stream, warnings, error);
  if (!link->observation || !check_later_plans(self, error))
    return false;
  announce(self,
           sino_event_new_observation(link->observation)); /* so that a refusal is the first word */
  const SinoDeviceInfo *device = sino_device_info(sino_job_device(link->job));
  GST_ELEMENT_INFO(
      self, RESOURCE, SETTINGS,
      ("backend %s, on %s: %s", sino_backend_name(device->backend), device->name, device->reason),
      (NULL));
  sino_link_warn(link, warnings);
  announce(self, sino_event_new_entered());
  self->started_us = g_get_monotonic_time();
  return true;
}

static bool begin(Source *self, GPtrArray *warnings, SinoError *error) {
  sino_link_start_job(self->link, GST_BASE_SRC_PAD(self), false);
  if (sino_input_is_live(self->link->options)) /* opening waits for its first data */
    sino_link_post(self->link, SINO_MESSAGE_LISTENING, "input",
                   self->link->options->at[SINO_SET_INPUT].text);
  const SinoStream *stream = self->type->open(self->link, self->cancel, warnings, error);
  return stream && begin_first(self, stream, warnings, error);
}

/* The event makes each element finish the observation before. The job's counters are that one's
 * until the query has followed the event through every queue. Only then may the sinks begin. */
static bool begin_next(Source *self, const SinoStream *stream, GPtrArray *warnings,
                       SinoError *error) {
  SinoLink *link = self->link;

  SinoObservation *observation = sino_job_plan(link->job, stream, warnings, error);
  if (!observation)
    return false;
  if (self->type->advance)
    self->type->advance(link);
  sino_observation_unref(link->observation);
  link->observation = observation;
  announce(self, sino_event_new_observation(observation));
  if (self->flushing)
    return false;
  sino_allocator_trim(link->allocator);
  sino_job_enter(link->job, observation);
  sino_link_warn(link, warnings);
  announce(self, sino_event_new_entered());
  self->started_us = g_get_monotonic_time();
  return true;
}

/* Waits until the instrument would have delivered this much. */
static void keep_pace(Source *self, double stream_s) {
  double pace = sino_option_or(sino_job_settings(self->link->job), SINO_SET_PACE, 0);
  if (pace == 0)
    return;
  struct pollfd cancelled = {g_cancellable_get_fd(self->cancel), POLLIN, 0};
  while (!g_cancellable_is_cancelled(self->cancel)) {
    double left_ms =
        1e3 * stream_s / pace - 1e-3 * (double)(g_get_monotonic_time() - self->started_us);
    if (left_ms <= 0)
      break;
    poll(&cancelled, 1, (int)MIN(left_ms + 1, 1000));
  }
  g_cancellable_release_fd(self->cancel);
}

static bool fill_on_host(Source *self, GstBuffer *buffer, size_t *bytes, SinoTag *tag,
                         GPtrArray *warnings, SinoError *error) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_WRITE))
    return false;
  bool ok = self->type->read(self->link, map.data, bytes, tag, warnings, error);
  gst_buffer_unmap(buffer, &map);
  return ok;
}

static bool fill_on_device(Source *self, GstBuffer *buffer, size_t *bytes, SinoTag *tag,
                           SinoError *error) {
  GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  if (!self->queue)
    self->queue = sino_queue_create(sino_job_device(self->link->job), error);
  void *block = self->queue ? sino_memory_acquire(memory, self->queue, true, error) : NULL;
  bool ok = block && self->type->make(self->link, self->queue, block, bytes, tag, error);
  if (block)
    sino_memory_release(memory, self->queue, true);
  return ok;
}

/* Leaves `*result` NULL at the end. */
static bool read_block(Source *self, GstBuffer **result, GPtrArray *warnings, SinoError *error) {
  SinoLink *link = self->link;
  const SinoPlan *plan = &link->observation->plan;
  g_autoptr(GstBuffer) buffer = sino_buffer_new(link->allocator, plan->block_bytes,
                                                plan->block_bytes, !self->type->make, error);
  if (!buffer)
    return false;
  SinoTag tag = {.frame_kind = SINO_FRAME_VIEW};
  size_t bytes = 0;
  bool ok = self->type->make ? fill_on_device(self, buffer, &bytes, &tag, error)
                             : fill_on_host(self, buffer, &bytes, &tag, warnings, error);
  sino_link_warn(link, warnings);
  if (!ok || !bytes)
    return ok;

  gst_buffer_set_size(buffer, (gssize)bytes);
  sino_buffer_set_tag(buffer, &tag);
  g_clear_pointer(&tag.shots, g_array_unref);
  if (tag.frame_kind == SINO_FRAME_VIEW) {
    GST_BUFFER_PTS(buffer) = (GstClockTime)((double)tag.first * plan->seconds_each * GST_SECOND);
    GST_BUFFER_DURATION(buffer) =
        (GstClockTime)((double)tag.count * plan->seconds_each * GST_SECOND);
    keep_pace(self, (double)(tag.first + tag.count) * plan->seconds_each);
    if (!self->type->counts_itself)
      sino_job_add(link->job, SINO_COUNTED_READ, (int64_t)tag.count);
  }
  *result = g_steal_pointer(&buffer);
  return true;
}

static GstFlowReturn end_early(Source *self) {
  if (self->flushing)
    return GST_FLOW_FLUSHING;
  const SinoObservation *observation = self->link->observation;
  SinoError error;
  if (observation && observation->stream.kind == SINO_JOB_CT && observation->plan.ct.is_banded) {
    sino_error_set(&error, SINO_ERROR_SYSTEM,
                   "%s was interrupted. It is read in several passes, so there is no volume.",
                   observation->stream.name);
    sino_link_fail(self->link, &error);
  } else if (observation && !self->type->listen) {
    sino_link_warnf(self->link, "%s was interrupted. The results are of what had been read.",
                    observation->stream.name);
  }
  return GST_FLOW_EOS;
}

/* A sender's mistake must not end a service that has shown that it can work. */
static bool await_observation(Source *self, GPtrArray *warnings, SinoError *error) {
  SinoLink *link = self->link;
  while (self->is_between && !self->flushing) {
    *error = (SinoError){0};
    const SinoStream *stream = self->type->await(link, warnings, error);
    if (!stream && error->status == SINO_OK)
      return true;
    self->is_between =
        !stream || !(link->observation ? begin_next : begin_first)(self, stream, warnings, error);
    if (self->is_between && (!link->observation || error->status != SINO_ERROR_INPUT))
      return false;
    if (self->is_between)
      sino_link_warnf(link, "an observation is passed over: %s", error->message);
  }
  self->observations++;
  return true;
}

/* An observation with nothing of use fails the job only if no other follows it. */
static bool read_observation(Source *self, bool is_last, GstBuffer **buffer, GPtrArray *warnings,
                             SinoError *error) {
  SinoLink *link = self->link;
  self->refusal = (SinoError){0};
  if (!read_block(self, buffer, warnings, error)) {
    if (is_last || error->status != SINO_ERROR_INPUT)
      return false;
    self->refusal = *error;
    sino_link_warnf(link, "an observation is passed over: %s", error->message);
  }
  self->is_between = !*buffer;
  if (self->is_between) {
    sino_job_pause(link->job);
    announce(self, sino_event_new_pause());
  }
  return true;
}

static bool read_live(Source *self, GstBuffer **buffer, GPtrArray *warnings, SinoError *error) {
  SinoLink *link = self->link;
  if (!link->job) {
    sino_link_start_job(link, GST_BASE_SRC_PAD(self), true);
    self->observations = 0;
    self->is_between = true;
    self->refusal = (SinoError){0};
    if (!self->type->listen(link, self->cancel, error))
      return false;
    sino_link_post(link, SINO_MESSAGE_LISTENING, "input", link->options->at[SINO_SET_INPUT].text);
  }
  double most = sino_option_or(sino_job_settings(link->job), SINO_SET_OBSERVATIONS, INFINITY);
  while (!*buffer && !self->flushing) {
    if (self->is_between && (double)self->observations < most &&
        !await_observation(self, warnings, error))
      return false;
    if (self->is_between) {
      *error = self->refusal;
      return error->status == SINO_OK;
    }
    if (!read_observation(self, (double)self->observations >= most, buffer, warnings, error))
      return false;
  }
  return true;
}

static bool read_stored(Source *self, GstBuffer **buffer, GPtrArray *warnings, SinoError *error) {
  bool ok = g_cancellable_is_cancelled(self->cancel) ||
            ((self->link->observation || begin(self, warnings, error)) &&
             read_block(self, buffer, warnings, error));
  while (ok && !*buffer && !g_cancellable_is_cancelled(self->cancel) && upcoming(self, 1))
    ok = begin_next(self, upcoming(self, 1), warnings, error) &&
         read_block(self, buffer, warnings, error);
  return ok;
}

static GstFlowReturn create(GstPushSrc *source, GstBuffer **buffer) {
  Source *self = (Source *)source;
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  SinoError error = {SINO_ERROR_SYSTEM, "cannot map a block for reading."};
  *buffer = NULL;
  bool ok = (self->type->listen ? read_live : read_stored)(self, buffer, warnings, &error);
  if (*buffer)
    return GST_FLOW_OK;
  if (self->type->info.sink_caps)
    sino_inlet_close(sino_inlet_of(GST_ELEMENT(self)));
  if (self->flushing || g_cancellable_is_cancelled(self->cancel))
    return end_early(self);
  if (!ok &&
      !self->link->observation) /* gst-launch-1.0 hangs on an error that beats its main loop */
    g_usleep(LAUNCH_US);
  if (!ok)
    sino_link_fail(self->link, &error);
  return GST_FLOW_EOS; /* not an error: what was read is still searched, and saved */
}

static gboolean start(GstBaseSrc *source) {
  Source *self = (Source *)source;
  g_cancellable_reset(self->cancel);
  return sino_link_check(self->link);
}

static gboolean stop(GstBaseSrc *source) {
  Source *self = (Source *)source;
  if (self->type->close)
    self->type->close(self->link);
  g_clear_pointer(&self->queue, sino_queue_destroy);
  sino_link_reset(self->link);
  return TRUE;
}

/* A stream cannot seek, so a flush only ever comes before a stop. */
static gboolean unlock(GstBaseSrc *source) {
  Source *self = (Source *)source;
  self->flushing = true;
  g_cancellable_cancel(self->cancel);
  return TRUE;
}

static gboolean unlock_stop(GstBaseSrc *source) {
  ((Source *)source)->flushing = false;
  return TRUE;
}

/* The base class would flush, and drop the block that is being read. */
static gboolean send_event(GstElement *element, GstEvent *event) {
  if (GST_EVENT_TYPE(event) != GST_EVENT_EOS)
    return parent_class->send_event(element, event);
  Source *self = (Source *)element;
  GST_OBJECT_LOCK(self);
  if (self->link->job)
    sino_job_interrupt(self->link->job);
  GST_OBJECT_UNLOCK(self);
  g_cancellable_cancel(self->cancel);
  gst_event_unref(event);
  return TRUE;
}

static void finalize(GObject *object) {
  g_object_unref(((Source *)object)->cancel);
  G_OBJECT_CLASS(parent_class)->finalize(object);
}

static void class_init(gpointer klass, gpointer type) {
  parent_class = g_type_class_peek_parent(klass);
  ((SourceClass *)klass)->type = type;
  sino_link_class_init(klass, type);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GST_ELEMENT_CLASS(klass)->send_event = send_event;
  GST_BASE_SRC_CLASS(klass)->start = start;
  GST_BASE_SRC_CLASS(klass)->stop = stop;
  GST_BASE_SRC_CLASS(klass)->unlock = unlock;
  GST_BASE_SRC_CLASS(klass)->unlock_stop = unlock_stop;
  GST_PUSH_SRC_CLASS(klass)->create = create;
}

static void instance_init(GTypeInstance *instance, gpointer klass) {
  Source *self = (Source *)instance;
  self->type = ((SourceClass *)klass)->type;
  self->link = sino_link_new(GST_ELEMENT(self), &self->type->info);
  self->cancel = g_cancellable_new();
  if (self->type->info.sink_caps)
    sino_inlet_add(GST_ELEMENT(self), self->cancel);
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
}

gboolean sino_source_register(GstPlugin *plugin, const SinoSourceType *type) {
  const GTypeInfo info = {.class_size = sizeof(SourceClass),
                          .class_init = class_init,
                          .instance_size = sizeof(Source),
                          .instance_init = instance_init};
  return sino_element_register(plugin, GST_TYPE_PUSH_SRC, &info, &type->info);
}
