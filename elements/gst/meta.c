#include "gst/meta.h"

#define OBSERVATION "sinoflow-observation"

typedef struct {
  GstMeta parent;
  SinoTag tag;
} Meta;

GType sino_observation_get_type(void);
G_DEFINE_BOXED_TYPE(SinoObservation, sino_observation, sino_observation_ref, sino_observation_unref)

static gboolean init_meta(GstMeta *meta, gpointer source, GstBuffer *buffer) {
  (void)buffer;
  SinoTag *tag = &((Meta *)meta)->tag;
  *tag = *(const SinoTag *)source;
  if (tag->window)
    gst_buffer_list_ref(tag->window);
  if (tag->ladder)
    sino_ladder_ref(tag->ladder);
  if (tag->reports)
    g_ptr_array_ref(tag->reports);
  if (tag->near_misses)
    g_bytes_ref(tag->near_misses);
  if (tag->excerpt)
    g_bytes_ref(tag->excerpt);
  if (tag->tracks)
    g_bytes_ref(tag->tracks);
  if (tag->peaks)
    g_bytes_ref(tag->peaks);
  if (tag->shots)
    g_array_ref(tag->shots);
  return TRUE;
}

static void free_meta(GstMeta *meta, GstBuffer *buffer) {
  (void)buffer;
  SinoTag *tag = &((Meta *)meta)->tag;
  g_clear_pointer(&tag->window, gst_buffer_list_unref);
  g_clear_pointer(&tag->ladder, sino_ladder_unref);
  g_clear_pointer(&tag->reports, g_ptr_array_unref);
  g_clear_pointer(&tag->near_misses, g_bytes_unref);
  g_clear_pointer(&tag->excerpt, g_bytes_unref);
  g_clear_pointer(&tag->tracks, g_bytes_unref);
  g_clear_pointer(&tag->peaks, g_bytes_unref);
  g_clear_pointer(&tag->shots, g_array_unref);
}

static gboolean copy_meta(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark change,
                          gpointer data) {
  (void)from, (void)change, (void)data;
  sino_buffer_set_tag(to, &((Meta *)meta)->tag);
  return TRUE;
}

static gpointer register_meta(gpointer unused) {
  (void)unused;
  GType api = gst_meta_api_type_register("SinoMetaAPI", (const gchar *[]){NULL});
  return (gpointer)gst_meta_register(api, "SinoMeta", sizeof(Meta), init_meta, free_meta,
                                     copy_meta);
}

static const GstMetaInfo *meta_info(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, register_meta, NULL);
}

void sino_buffer_set_tag(GstBuffer *buffer, const SinoTag *tag) {
  gst_buffer_add_meta(buffer, meta_info(), (gpointer)tag);
  GST_BUFFER_OFFSET(buffer) = tag->first;
  GST_BUFFER_OFFSET_END(buffer) = tag->first + tag->count;
}

const SinoTag *sino_buffer_tag(GstBuffer *buffer) {
  Meta *meta = (Meta *)gst_buffer_get_meta(buffer, meta_info()->api);
  return meta ? &meta->tag : NULL;
}

SinoSpan sino_window_span(const SinoTag *window, guint index) {
  GstBuffer *block = gst_buffer_list_get(window->window, index);
  const SinoTag *tag = sino_buffer_tag(block);
  uint64_t first = MAX(tag->first, window->first);
  uint64_t end = MIN(tag->first + tag->count, window->first + window->count);
  return (SinoSpan){block, tag, first - tag->first, end - first, first - window->first};
}

GstEvent *sino_event_new_observation(SinoObservation *observation) {
  return gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                              gst_structure_new(OBSERVATION, "observation",
                                                sino_observation_get_type(), observation, NULL));
}

SinoObservation *sino_event_observation(GstEvent *event) {
  SinoObservation *observation = NULL;
  if (gst_event_has_name(event, OBSERVATION))
    gst_structure_get(gst_event_get_structure(event), "observation", sino_observation_get_type(),
                      &observation, NULL);
  return observation;
}

GstEvent *sino_event_new_entered(void) {
  return gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                              gst_structure_new_empty("sinoflow.entered"));
}

bool sino_event_is_entered(GstEvent *event) {
  return gst_event_has_name(event, "sinoflow.entered");
}

GstEvent *sino_event_new_pause(void) {
  return gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                              gst_structure_new_empty("sinoflow.pause"));
}

bool sino_event_ends_observation(GstEvent *event) {
  SinoObservation *next = sino_event_observation(event);
  if (next)
    sino_observation_unref(next);
  return next || GST_EVENT_TYPE(event) == GST_EVENT_EOS ||
         gst_event_has_name(event, "sinoflow.pause");
}
