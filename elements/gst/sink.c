#include "gst/sink.h"

#include <gst/base/gstbasesink.h>
#include <stdatomic.h>

enum { MOMENT_US = 20000 };

typedef struct {
  GstBaseSink parent;
  const SinoSinkType *type;
  SinoLink *link;
  bool waiting, begun; /* for the job to enter the observation; and after that */
  GThread *lingering;
  atomic_bool stopping;
} Sink;

typedef struct {
  GstBaseSinkClass parent;
  const SinoSinkType *type;
} SinkClass;

static GstBaseSinkClass *parent_class;

static bool attempt(Sink *self, bool (*step)(SinoLink *, SinoError *)) {
  SinoError error = {0};
  bool ok = step(self->link, &error);
  if (!ok)
    sino_link_fail(self->link, &error);
  return ok;
}

static void finish(Sink *self) {
  if (self->begun)
    attempt(self, self->type->finish);
  self->waiting = self->begun = false;
  g_clear_pointer(&self->link->observation, sino_observation_unref);
}

static gboolean start(GstBaseSink *sink) {
  Sink *self = (Sink *)sink;
  return sino_link_check(self->link) && attempt(self, self->type->start);
}

static gboolean stop(GstBaseSink *sink) {
  Sink *self = (Sink *)sink;
  self->stopping = true;
  if (self->lingering)
    g_thread_join(g_steal_pointer(&self->lingering));
  self->stopping = false;
  if (self->begun)
    sino_job_fail(self->link->job,
                  &(SinoError){SINO_ERROR_SYSTEM, "stopped before the stream's end."});
  finish(self);
  self->type->stop(self->link);
  sino_link_reset(self->link);
  return TRUE;
}

static void begin_once_entered(Sink *self) {
  SinoObservation *current = self->waiting ? sino_job_observation(self->link->job) : NULL;
  if (!current)
    return;
  self->waiting = current != self->link->observation;
  self->begun = !self->waiting &&
                !(self->type->begins_last && sino_job_has_failed(self->link->job)) &&
                attempt(self, self->type->begin);
  sino_observation_unref(current);
}

static gpointer linger(gpointer data) {
  Sink *self = data;
  while (!self->stopping && self->type->lingers(self->link))
    g_usleep(MOMENT_US);
  gst_element_post_message(GST_ELEMENT(self), gst_message_new_eos(GST_OBJECT(self)));
  return NULL;
}

static gboolean handle_event(GstBaseSink *sink, GstEvent *event) {
  Sink *self = (Sink *)sink;
  SinoObservation *observation = sino_event_observation(event);
  if (sino_event_ends_observation(event))
    finish(self);
  if (observation) {
    self->link->observation = observation;
    self->waiting = self->link->job != NULL;
  }
  if (!self->type->begins_last || sino_event_is_entered(event))
    begin_once_entered(self);
  if (GST_EVENT_TYPE(event) != GST_EVENT_EOS || !self->type->lingers ||
      !self->type->lingers(self->link))
    return parent_class->event(sink, event);
  self->lingering = g_thread_new("sino-linger", linger, self);
  gst_event_unref(event);
  return TRUE;
}

static gboolean handle_query(GstBaseSink *sink, GstQuery *query) {
  Sink *self = (Sink *)sink;
  bool had_job = self->link->job != NULL;
  sino_link_answer(self->link, query);
  if (!had_job && self->link->job && self->type->join)
    self->type->join(self->link);
  /* A tee stops at the first branch that answers, and a drain must reach them all. */
  return GST_QUERY_TYPE(query) != GST_QUERY_DRAIN && parent_class->query(sink, query);
}

static GstFlowReturn render(GstBaseSink *sink, GstBuffer *buffer) {
  Sink *self = (Sink *)sink;
  SinoError error = {SINO_ERROR_INPUT, "this sink takes only what sinoflow's elements make."};
  const SinoTag *tag = sino_buffer_tag(buffer);
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(GST_BASE_SINK_PAD(sink));

  gint64 started_us = g_get_monotonic_time();
  if (!self->begun || !tag || !self->type->render(self->link, buffer, tag, caps, &error)) {
    if (self->begun || !self->link->observation) /* a failed begin has said why */
      sino_link_fail(self->link, &error);
    return GST_FLOW_ERROR;
  }
  sino_job_add_time(self->link->job, self->type->info.name,
                    1e-6 * (double)(g_get_monotonic_time() - started_us));
  return GST_FLOW_OK;
}

static void class_init(gpointer klass, gpointer type) {
  parent_class = g_type_class_peek_parent(klass);
  ((SinkClass *)klass)->type = type;
  sino_link_class_init(klass, type);
  GST_BASE_SINK_CLASS(klass)->start = start;
  GST_BASE_SINK_CLASS(klass)->stop = stop;
  GST_BASE_SINK_CLASS(klass)->event = handle_event;
  GST_BASE_SINK_CLASS(klass)->query = handle_query;
  GST_BASE_SINK_CLASS(klass)->render = render;
}

static void instance_init(GTypeInstance *instance, gpointer klass) {
  Sink *self = (Sink *)instance;
  self->type = ((SinkClass *)klass)->type;
  self->link = sino_link_new(GST_ELEMENT(self), &self->type->info);
  gst_base_sink_set_sync(GST_BASE_SINK(self), FALSE);
  gst_base_sink_set_async_enabled(GST_BASE_SINK(self), FALSE);
  gst_base_sink_set_last_sample_enabled(GST_BASE_SINK(self), FALSE);
}

gboolean sino_sink_register(GstPlugin *plugin, const SinoSinkType *type) {
  const GTypeInfo info = {.class_size = sizeof(SinkClass),
                          .class_init = class_init,
                          .instance_size = sizeof(Sink),
                          .instance_init = instance_init};
  return sino_element_register(plugin, GST_TYPE_BASE_SINK, &info, &type->info);
}
