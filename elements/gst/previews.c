#include "gst/previews.h"
#include "job/excerpt.h"

static void describe_slices(const SinoTag *tag, JsonObject *body) {
  sino_json_count(body, "first_view", tag->first);
  sino_json_count(body, "views", tag->count);
  JsonArray *slices = sino_json_array(body, "slices");
  for (size_t axis = 0; axis < G_N_ELEMENTS(tag->at); axis++)
    json_array_add_int_element(slices, tag->at[axis]);
  sino_json_number(body, "center", tag->center);
}

static void describe_excerpt(const SinoPulsarPlan *plan, const SinoTag *tag, JsonObject *body) {
  const SinoExcerpt *excerpt = g_bytes_get_data(tag->excerpt, NULL);
  double tsamp_s = plan->ladder->tsamp_s;
  sino_json_number(body, "window_start_s", (double)tag->first * tsamp_s);
  sino_json_number(body, "window_end_s", (double)(tag->first + tag->count) * tsamp_s);
  sino_json_number(body, "dm", g_array_index(plan->dms, double, excerpt->dm_index));
  sino_json_number(body, "low_hz", excerpt->low_hz);
  sino_json_number(body, "high_hz", excerpt->high_hz);
}

JsonObject *sino_describe_preview(const SinoObservation *observation, const SinoTag *tag) {
  JsonObject *body = json_object_new();
  sino_json_text(body, "observation", observation->id);
  sino_json_utc(body, "utc");
  if (tag->excerpt)
    describe_excerpt(&observation->plan.pulsar, tag, body);
  else
    describe_slices(tag, body);
  return body;
}
