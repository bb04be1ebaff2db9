#include "gst/inlet.h"
#include "job/locked.h"

#include <gst/video/video.h>

#define KEY "sinoflow.inlet"

struct SinoInlet {
  GCancellable *cancel;
  gulong handler;
  GMutex lock; /* guards the rest */
  GCond changed;
  GstSample *held;
  bool has_ended;
};

SinoInlet *sino_inlet_of(GstElement *element) {
  return g_object_get_data(G_OBJECT(element), KEY);
}

static bool is_over(const SinoInlet *inlet) {
  return inlet->has_ended || g_cancellable_is_cancelled(inlet->cancel);
}

static void set_ended(SinoInlet *inlet, bool has_ended, bool drop) {
  g_mutex_lock(&inlet->lock);
  inlet->has_ended = has_ended;
  if (drop)
    g_clear_pointer(&inlet->held, gst_sample_unref);
  g_cond_broadcast(&inlet->changed);
  g_mutex_unlock(&inlet->lock);
}

void sino_inlet_close(SinoInlet *inlet) {
  set_ended(inlet, true, true);
}

static void on_cancel(GCancellable *cancel, gpointer inlet) {
  (void)cancel;
  set_ended(inlet, true, false);
}

GstSample *sino_inlet_take(SinoInlet *inlet, int timeout_ms, bool *has_ended) {
  gint64 end_us = g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND;
  SINO_LOCKED(&inlet->lock);
  while (timeout_ms && !inlet->held && !is_over(inlet) &&
         g_cond_wait_until(&inlet->changed, &inlet->lock, end_us))
    ;
  *has_ended = !inlet->held && is_over(inlet);
  g_cond_broadcast(&inlet->changed);
  return g_steal_pointer(&inlet->held);
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  SinoInlet *inlet = sino_inlet_of(GST_ELEMENT(parent));
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  g_autoptr(GstSample) sample = gst_sample_new(buffer, caps, NULL, NULL);
  gst_buffer_unref(buffer);
  if (!caps)
    return GST_FLOW_NOT_NEGOTIATED;
  SINO_LOCKED(&inlet->lock);
  while (inlet->held && !is_over(inlet))
    g_cond_wait(&inlet->changed, &inlet->lock);
  if (is_over(inlet))
    return GST_FLOW_EOS;
  inlet->held = g_steal_pointer(&sample);
  g_cond_broadcast(&inlet->changed);
  return GST_FLOW_OK;
}

/* The source makes a stream of its own, so no event goes on. */
static gboolean on_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  (void)pad;
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
    set_ended(sino_inlet_of(GST_ELEMENT(parent)), true, false);
  gst_event_unref(event);
  return TRUE;
}

static gboolean on_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  GstQueryType type = GST_QUERY_TYPE(query);
  if (type == GST_QUERY_ALLOCATION)
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return type == GST_QUERY_ALLOCATION ||
         ((type == GST_QUERY_CAPS || type == GST_QUERY_ACCEPT_CAPS) &&
          gst_pad_query_default(pad, parent, query));
}

static gboolean on_activate(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active) {
  (void)pad;
  set_ended(sino_inlet_of(GST_ELEMENT(parent)), !active, true);
  return mode == GST_PAD_MODE_PUSH;
}

static void free_inlet(gpointer data) {
  SinoInlet *inlet = data;
  g_signal_handler_disconnect(inlet->cancel, inlet->handler);
  g_object_unref(inlet->cancel);
  g_clear_pointer(&inlet->held, gst_sample_unref);
  g_mutex_clear(&inlet->lock);
  g_cond_clear(&inlet->changed);
  g_free(inlet);
}

void sino_inlet_add(GstElement *element, GCancellable *cancel) {
  SinoInlet *inlet = g_new0(SinoInlet, 1);
  g_mutex_init(&inlet->lock);
  g_cond_init(&inlet->changed);
  inlet->cancel = g_object_ref(cancel);
  inlet->handler = g_signal_connect(cancel, "cancelled", G_CALLBACK(on_cancel), inlet);
  g_object_set_data_full(G_OBJECT(element), KEY, inlet, free_inlet);

  GstPad *pad = gst_pad_new_from_template(gst_element_get_pad_template(element, "sink"), "sink");
  gst_pad_set_chain_function(pad, chain);
  gst_pad_set_event_function(pad, on_event);
  gst_pad_set_query_function(pad, on_query);
  gst_pad_set_activatemode_function(pad, on_activate);
  gst_element_add_pad(element, pad);
}
