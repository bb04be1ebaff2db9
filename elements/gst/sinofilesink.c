/* Writes the results folder: detections.jsonl, candidates.jsonl and a picture of each detection, or
 * volume.tif and preview.png, again for each window; and summary.json as each observation ends. */
#include "formats/ledger.h"
#include "formats/pictures.h"
#include "formats/results.h"
#include "formats/volume.h"
#include "gst/elements.h"
#include "job/tracker.h"

#include <glib/gstdio.h>
#include <math.h>

typedef struct {
  SinoResults *results;
  SinoVolumeFile *volume;
  SinoLedger *ledger;
} State;

static bool start(SinoLink *link, SinoError *error) {
  return sino_results_check(link->options->at[SINO_SET_OUT].text, error);
}

static bool begin(SinoLink *link, SinoError *error) {
  State *state = link->state;
  const SinoOptionValue *at = link->options->at;
  if (state->results)
    return true;
  state->ledger = state->ledger ? state->ledger : sino_ledger_new();
  state->results =
      sino_results_open(at[SINO_SET_OUT].text, at[SINO_SET_OVERWRITE].value != 0, error);
  return state->results && sino_results_write(state->results, "detections.jsonl", "", 0, error);
}

static bool write_bytes(State *state, const char *name, GBytes *bytes, SinoError *error) {
  return sino_results_write(state->results, name, g_bytes_get_data(bytes, NULL),
                            g_bytes_get_size(bytes), error);
}

/* Writes one of a detection's files, or removes it if there are no `bytes`. */
static bool write_beside(State *state, const char *id, const char *suffix, GBytes *bytes,
                         SinoError *error) {
  g_autofree char *name = g_strconcat(id, suffix, NULL),
                  *path = sino_results_path(state->results, name);
  if (!bytes)
    g_unlink(path);
  return !bytes || write_bytes(state, name, bytes, error);
}

/* Pictures first, so that no line names a detection whose picture is not there yet. */
static bool write_detections(State *state, const GstMapInfo *lines, const GPtrArray *reports,
                             SinoError *error) {
  for (guint i = 0; i < reports->len; i++) {
    const SinoReport *report = reports->pdata[i];
    if (!write_beside(state, report->id, ".png", report->picture, error) ||
        !write_beside(state, report->id, ".par", report->par, error))
      return false;
  }
  g_autoptr(GBytes) all =
      sino_ledger_detections(state->ledger, (const char *)lines->data, lines->size);
  return write_bytes(state, "detections.jsonl", all, error);
}

static bool write_candidates(State *state, GBytes *lines, SinoError *error) {
  g_autoptr(GBytes) all = sino_ledger_candidates(state->ledger, lines);
  return write_bytes(state, "candidates.jsonl", all, error);
}

static bool write_slab(SinoLink *link, const float *slices, const SinoTag *tag, SinoError *error) {
  State *state = link->state;
  const SinoObservation *observation = link->observation;
  const SinoCtPlan *plan = &observation->plan.ct;
  size_t size = (size_t)plan->fbp.grid.size;
  if (tag->first_slice == 0) {
    g_autofree char *path = sino_results_path(state->results, "volume.tif");
    g_clear_pointer(&state->volume, sino_volume_free);
    state->volume =
        sino_volume_create(path, size, (size_t)observation->stream.ct.scanner.rows,
                           observation->stream.ct.has_size ? plan->grid.voxel : NAN, error);
  }
  for (size_t i = 0; i < tag->slices; i++) {
    const float *slice = slices + i * size * size;
    if (!state->volume || !sino_volume_append(state->volume, slice, error))
      return false;
    if (tag->first_slice + i != sino_preview_row(observation))
      continue;
    SinoPreview preview = {.planes = {{slice, tag->grid.size, tag->grid.size}},
                           .grid = tag->grid,
                           .center = tag->center,
                           .first_view = tag->first,
                           .views = tag->count};
    sino_preview_places(link->job, &tag->grid, preview.at);
    g_autoptr(cairo_t) canvas = sino_draw_preview(observation, &preview);
    g_autoptr(GBytes) png = sino_surface_png(cairo_get_target(canvas));
    if (!write_bytes(state, "preview.png", png, error))
      return false;
  }
  return true;
}

static bool render(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                   SinoError *error) {
  (void)caps;
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
    return SINO_FAIL(error, "cannot bring the results from the device.");
  bool ok = tag->reports ? write_detections(link->state, &map, tag->reports, error) &&
                               write_candidates(link->state, tag->near_misses, error)
                         : write_slab(link, (const float *)map.data, tag, error);
  gst_buffer_unmap(buffer, &map);
  return ok;
}

static bool finish(SinoLink *link, SinoError *error) {
  State *state = link->state;
  g_clear_pointer(&state->volume, sino_volume_free);
  g_autoptr(JsonObject) summary = sino_job_summary(link->job);
  sino_ledger_end_observation(state->ledger, summary);
  g_autofree char *json = sino_json_print(summary, TRUE), *text = g_strconcat(json, "\n", NULL);
  return sino_results_write(state->results, "summary.json", text, strlen(text), error);
}

static void stop(SinoLink *link) {
  g_clear_pointer(&((State *)link->state)->results, sino_results_close);
  g_clear_pointer(&((State *)link->state)->ledger, sino_ledger_free);
}

const SinoSinkType sino_filesink_type = {
    .info = {"sinofilesink", "Results folder", "Sink/File",
             "Writes detections or a volume, pictures and a summary",
             SINO_CAPS_DETECTIONS "; " SINO_CAPS_VOLUME, NULL, SINO_OF_FILE_SINK | SINO_OF_CT_FILES,
             sizeof(State)},
    .start = start,
    .begin = begin,
    .render = render,
    .finish = finish,
    .stop = stop};
