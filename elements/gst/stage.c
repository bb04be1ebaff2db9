#include "gst/stage.h"
#include "gst/memory.h"

typedef struct {
  GstElementClass parent;
  const SinoStageType *type;
} StageClass;

typedef struct {
  GstMemory *memory;
  bool writes;
} Acquired;

static GstElementClass *parent_class;

static void *acquire(SinoStage *stage, GstBuffer *buffer, bool writes, SinoError *error) {
  GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  void *data = sino_memory_acquire(memory, stage->queue, writes, error);
  if (data)
    g_array_append_vals(stage->acquired, &(Acquired){gst_memory_ref(memory), writes}, 1);
  return data;
}

static void release_unheld(SinoStage *stage) {
  for (guint i = stage->held_count; i < stage->acquired->len; i++) {
    Acquired entry = g_array_index(stage->acquired, Acquired, i);
    sino_memory_release(entry.memory, stage->queue, entry.writes);
    gst_memory_unref(entry.memory);
  }
  g_array_set_size(stage->acquired, stage->held_count);
}

void sino_stage_hold(SinoStage *stage, void *data, GDestroyNotify free_data) {
  if (stage->held)
    stage->free_held(stage->held);
  stage->held = data;
  stage->free_held = free_data;
  stage->held_count = data ? stage->acquired->len : 0;
}

const void *sino_stage_read(SinoStage *stage, GstBuffer *buffer, SinoError *error) {
  GstAllocator *allocator = stage->link->allocator;
  if (gst_buffer_n_memory(buffer) == 1 &&
      sino_memory_is_from(gst_buffer_peek_memory(buffer, 0), allocator))
    return acquire(stage, buffer, false, error);

  /* Some other element has copied it. */
  size_t bytes = gst_buffer_get_size(buffer);
  g_autoptr(GstBuffer) ours =
      sino_buffer_new(allocator, bytes, sino_power_of_two_up(bytes), true, error);
  GstMapInfo map;
  if (!ours || !gst_buffer_map(ours, &map, GST_MAP_WRITE))
    return NULL;
  gst_buffer_extract(buffer, 0, map.data, bytes);
  gst_buffer_unmap(ours, &map);
  return acquire(stage, ours, false, error);
}

void *sino_stage_write(SinoStage *stage, size_t bytes, size_t capacity, GstBuffer **buffer,
                       SinoError *error) {
  *buffer = sino_buffer_new(stage->link->allocator, bytes, capacity, false, error);
  return *buffer ? acquire(stage, *buffer, true, error) : NULL;
}

bool sino_stage_push(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag) {
  release_unheld(stage);
  sino_buffer_set_tag(buffer, tag);
  bool counts_series =
      stage->plan->pulsar.ladder && !g_str_equal(stage->type->info.src_caps, SINO_CAPS_CHANNELS);
  double seconds_each =
      counts_series ? stage->plan->pulsar.ladder->tsamp_s : stage->plan->seconds_each;
  if (!GST_BUFFER_PTS_IS_VALID(buffer))
    GST_BUFFER_PTS(buffer) = (GstClockTime)((double)tag->first * seconds_each * GST_SECOND);
  GST_CAT_LOG_OBJECT(stage->link->category, stage, "pushing %" GST_PTR_FORMAT, (void *)buffer);
  gint64 before_us = g_get_monotonic_time();
  stage->flow = gst_pad_push(stage->src_pad, buffer);
  stage->downstream_us += g_get_monotonic_time() - before_us;
  return stage->flow == GST_FLOW_OK;
}

/* Ends a call of one of the type's functions. */
static void conclude(SinoStage *stage, bool ok, gint64 started_us, const SinoError *error) {
  sino_stage_hold(stage, NULL, NULL);
  release_unheld(stage);
  sino_job_add_time(stage->job, stage->type->info.name,
                    1e-6 * (double)(g_get_monotonic_time() - started_us - stage->downstream_us));
  stage->downstream_us = 0;
  if (!ok && stage->flow == GST_FLOW_OK) {
    stage->flow = GST_FLOW_ERROR;
    sino_link_fail(stage->link, error);
  }
}

static void end_observation(SinoStage *stage) {
  if (stage->queue)
    stage->type->end(stage);
  memset(stage->state, 0, stage->type->info.state_bytes);
  g_clear_pointer(&stage->queue, sino_queue_destroy);
  g_clear_pointer(&stage->link->observation, sino_observation_unref);
  stage->observation = NULL;
}

static void drain(SinoStage *stage) {
  SinoError error = {0};
  gint64 started_us = g_get_monotonic_time();
  if (stage->queue && stage->flow == GST_FLOW_OK && stage->type->drain)
    conclude(stage, stage->type->drain(stage, &error), started_us, &error);
}

static void begin_observation(SinoStage *stage, SinoObservation *observation) {
  SinoError error = {0};
  gint64 started_us = g_get_monotonic_time();
  stage->job = stage->link->job;
  stage->observation = stage->link->observation = observation;
  stage->plan = &observation->plan;
  if (stage->type->holds_window)
    stage->latency =
        (GstClockTime)((double)stage->plan->window * stage->plan->seconds_each * GST_SECOND);
  if (!stage->job)
    return;
  stage->queue = (stage->type->is_urgent ? sino_queue_create_urgent
                                         : sino_queue_create)(sino_job_device(stage->job), &error);
  conclude(stage, stage->queue && (!stage->type->begin || stage->type->begin(stage, &error)),
           started_us, &error);
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer) {
  (void)pad;
  SinoStage *stage = (SinoStage *)parent;
  SinoError error = {SINO_ERROR_INPUT, "this graph needs sinoradiosrc or sinoctsrc at its head."};
  const SinoTag *tag = sino_buffer_tag(buffer);
  gint64 started_us = g_get_monotonic_time();
  if (stage->flow == GST_FLOW_OK && (!stage->queue || !tag)) {
    stage->flow = GST_FLOW_ERROR;
    sino_link_fail(stage->link, &error);
  }
  if (stage->flow == GST_FLOW_OK)
    conclude(stage, stage->type->process(stage, buffer, tag, &error), started_us, &error);
  gst_buffer_unref(buffer);
  return stage->flow;
}

static gboolean push_caps(SinoStage *stage) {
  g_autoptr(GstCaps) offered = gst_pad_get_pad_template_caps(stage->src_pad);
  g_autoptr(GstCaps) caps = gst_pad_peer_query_caps(stage->src_pad, offered);
  if (gst_caps_is_empty(caps))
    return FALSE;
  caps = (stage->type->fixate ? stage->type->fixate : gst_caps_fixate)(caps);
  return gst_pad_push_event(stage->src_pad, gst_event_new_caps(caps));
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  SinoStage *stage = (SinoStage *)parent;
  if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
    gst_event_unref(event);
    return push_caps(stage);
  }
  SinoObservation *observation = sino_event_observation(event);
  if (sino_event_ends_observation(event)) {
    drain(stage);
    end_observation(stage);
  }
  if (observation)
    begin_observation(stage, observation);
  if (observation && stage->flow == GST_FLOW_ERROR) { /* or a sink would open its folder */
    gst_event_unref(event);
    return TRUE;
  }
  return gst_pad_event_default(pad, parent, event);
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  sino_link_answer(((SinoStage *)parent)->link, query);
  return GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION && gst_pad_query_default(pad, parent, query);
}

static gboolean src_query(GstPad *pad, GstObject *parent, GstQuery *query) {
  SinoStage *stage = (SinoStage *)parent;
  if (!gst_pad_query_default(pad, parent, query))
    return FALSE;
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
    gboolean live = FALSE;
    GstClockTime least = 0, most = 0, ours = stage->latency;
    gst_query_parse_latency(query, &live, &least, &most);
    gst_query_set_latency(query, live, least + ours,
                          GST_CLOCK_TIME_IS_VALID(most) ? most + ours : most);
  }
  return TRUE;
}

static gboolean src_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  SinoStage *stage = (SinoStage *)parent;
  if (GST_EVENT_TYPE(event) != GST_EVENT_NAVIGATION || !stage->type->navigate)
    return gst_pad_event_default(pad, parent, event);
  GST_OBJECT_LOCK(stage);
  SinoJob *job = stage->link->job ? sino_job_ref(stage->link->job) : NULL;
  GST_OBJECT_UNLOCK(stage);
  if (job) {
    stage->type->navigate(stage, job, event);
    sino_job_unref(job);
  }
  gst_event_unref(event);
  return TRUE;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change) {
  SinoStage *stage = (SinoStage *)element;
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !sino_link_check(stage->link))
    return GST_STATE_CHANGE_FAILURE;
  GstStateChangeReturn result = parent_class->change_state(element, change);
  if (change == GST_STATE_CHANGE_PAUSED_TO_READY) {
    end_observation(stage);
    sino_link_reset(stage->link);
    stage->flow = GST_FLOW_OK;
  }
  return result;
}

static void finalize(GObject *object) {
  g_array_unref(((SinoStage *)object)->acquired);
  G_OBJECT_CLASS(parent_class)->finalize(object);
}

static void class_init(gpointer klass, gpointer type) {
  parent_class = g_type_class_peek_parent(klass);
  ((StageClass *)klass)->type = type;
  sino_link_class_init(klass, type);
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GST_ELEMENT_CLASS(klass)->change_state = change_state;
}

static void instance_init(GTypeInstance *instance, gpointer klass) {
  SinoStage *stage = (SinoStage *)instance;
  stage->type = ((StageClass *)klass)->type;
  stage->link = sino_link_new(GST_ELEMENT(stage), &stage->type->info);
  stage->state = stage->link->state;
  stage->acquired = g_array_new(FALSE, FALSE, sizeof(Acquired));

  GstPad *sink_pad =
      gst_pad_new_from_template(gst_element_class_get_pad_template(klass, "sink"), "sink");
  gst_pad_set_chain_function(sink_pad, chain);
  gst_pad_set_event_function(sink_pad, sink_event);
  gst_pad_set_query_function(sink_pad, sink_query);
  gst_element_add_pad(GST_ELEMENT(stage), sink_pad);
  stage->src_pad =
      gst_pad_new_from_template(gst_element_class_get_pad_template(klass, "src"), "src");
  gst_pad_set_query_function(stage->src_pad, src_query);
  gst_pad_set_event_function(stage->src_pad, src_event);
  gst_pad_use_fixed_caps(stage->src_pad);
  gst_element_add_pad(GST_ELEMENT(stage), stage->src_pad);
}

gboolean sino_stage_register(GstPlugin *plugin, const SinoStageType *type) {
  const GTypeInfo info = {.class_size = sizeof(StageClass),
                          .class_init = class_init,
                          .instance_size = sizeof(SinoStage),
                          .instance_init = instance_init};
  return sino_element_register(plugin, GST_TYPE_ELEMENT, &info, &type->info);
}
