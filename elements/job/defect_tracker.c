#include "job/defect_tracker.h"
#include "job/defects.h"

#include <math.h>

/* So many of a window's defects are revised at each hop, and the weaker ones once in a window. */
enum { REVISED_EACH_HOP = 100 };

typedef struct {
  char *id, *json;
  uint64_t revision;
  SinoDefect defect; /* as last reported, but with its slice counted from z = 0 */
  SinoViewSpan first_seen, last_seen, reported;
  bool is_seen; /* in the window at hand */
  bool is_withdrawn;
} Standing;

struct SinoDefectTracker {
  const SinoObservation *observation;
  SinoDefectPainter paint;
  void *user;
  GPtrArray *standing;
};

static void free_standing(gpointer data) {
  Standing *entry = data;
  g_free(entry->id);
  g_free(entry->json);
  g_free(entry);
}

SinoDefectTracker *sino_defect_tracker_new(const SinoObservation *observation,
                                           SinoDefectPainter paint, void *user) {
  SinoDefectTracker *tracker = g_new(SinoDefectTracker, 1);
  *tracker =
      (SinoDefectTracker){observation, paint, user, g_ptr_array_new_with_free_func(free_standing)};
  return tracker;
}

void sino_defect_tracker_free(SinoDefectTracker *tracker) {
  g_ptr_array_unref(tracker->standing);
  g_free(tracker);
}

static void add_triple(JsonObject *record, const char *name, const double values[3]) {
  JsonArray *array = sino_json_array(record, name);
  for (int i = 0; i < 3; i++)
    json_array_add_double_element(array, values[i]);
}

static void describe(const SinoDefect *defect, const SinoInspection *inspection, bool has_size,
                     JsonObject *record) {
  const double *voxel = defect->voxel;
  SinoVector place = sino_voxel_place(&inspection->grid, voxel[0], voxel[1], voxel[2]);
  sino_json_count(record, "first_view", inspection->views.first);
  sino_json_count(record, "views", inspection->views.count);
  sino_json_number(record, "sigma", defect->sigma);
  add_triple(record, "voxel", voxel);
  sino_json_number(record, "size_voxels", defect->diameter_voxels);
  if (has_size)
    add_triple(record, "position_mm", (double[]){place.x, place.y, place.z});
  else
    json_object_set_null_member(record, "position_mm");
  sino_json_number(record, "size_mm",
                   has_size ? defect->diameter_voxels * inspection->grid.voxel : NAN);
  sino_json_number(record, "contrast", defect->difference / defect->material);
  sino_json_number(record, "material", defect->material);
  if (defect->kind != SINO_DEFECT_CHANGE)
    return;
  sino_json_count(record, "earlier_first_view", inspection->findings.earlier.first);
  sino_json_count(record, "earlier_views", inspection->findings.earlier.count);
}

/* Gives `record` the entry's next revision. */
static void stamp(const SinoDefectTracker *tracker, Standing *entry, const char *state,
                  JsonObject *record) {
  sino_json_text(record, "type", sino_defect_name(entry->defect.kind));
  sino_json_text(record, "id", entry->id);
  sino_json_count(record, "revision", ++entry->revision);
  sino_json_text(record, "state", state);
  sino_json_text(record, "observation", tracker->observation->id);
  sino_json_utc(record, "utc");
}

static void report(Standing *entry, JsonObject *record, GBytes *picture, GPtrArray *reports) {
  g_free(entry->json);
  entry->json = sino_json_print(record, FALSE);
  SinoReport made = {.id = g_strdup(entry->id), .json = g_strdup(entry->json), .picture = picture};
  g_ptr_array_add(reports, g_memdup2(&made, sizeof made));
}

static double first_slice_of(const SinoInspection *inspection) {
  return inspection->grid.first_z / inspection->grid.voxel;
}

static SinoDefect in_part(const SinoInspection *inspection, SinoDefect defect) {
  defect.voxel[0] += first_slice_of(inspection);
  return defect;
}

static bool revise(SinoDefectTracker *tracker, Standing *entry, const SinoDefect *defect,
                   const SinoInspection *inspection, GPtrArray *reports, SinoError *error) {
  GBytes *picture = tracker->paint(tracker->user, defect, error);
  if (!picture)
    return false;
  g_autoptr(JsonObject) record = json_object_new();
  entry->defect = in_part(inspection, *defect);
  entry->reported = inspection->views;
  stamp(tracker, entry, entry->revision ? "updated" : "new", record);
  describe(defect, inspection, tracker->observation->stream.ct.has_size, record);
  report(entry, record, picture, reports);
  return true;
}

static Standing *match_defect(const SinoDefectTracker *tracker, const SinoDefect *found) {
  double least_reach = 2.5 * tracker->observation->plan.ct.detect_bin, best = INFINITY;
  Standing *nearest = NULL;
  for (guint i = 0; i < tracker->standing->len; i++) {
    Standing *old = tracker->standing->pdata[i];
    if (old->is_seen || old->defect.kind != found->kind)
      continue;
    double distance = sino_defect_distance(&old->defect, found);
    double diameter = MAX(old->defect.diameter_voxels, found->diameter_voxels);
    if (distance < MAX(least_reach, diameter / 2) && distance < best) {
      best = distance;
      nearest = old;
    }
  }
  return nearest;
}

/* Whether a comparison with `earlier` may still show a change that was reported. What goes on in
 * one direction, as a growing crack does, is one change for as long as it lasts. */
static bool may_go_on(const Standing *old, const SinoDefect *found, SinoViewSpan earlier) {
  bool is_alike = old->defect.difference * found->difference > 0;
  return old->defect.kind == SINO_DEFECT_CHANGE && !old->is_withdrawn &&
         (!sino_views_follow(earlier, old->first_seen) ||
          (is_alike && earlier.first < old->last_seen.first));
}

/* The nearest that is the same change. Any others that `found` explains are withdrawn. */
static Standing *match_change(const SinoDefectTracker *tracker, const SinoDefect *found,
                              SinoViewSpan earlier) {
  Standing *nearest = NULL;
  for (guint i = 0; i < tracker->standing->len; i++) {
    Standing *old = tracker->standing->pdata[i];
    if (may_go_on(old, found, earlier) &&
        (sino_defect_explains(&old->defect, found) || sino_defect_explains(found, &old->defect)) &&
        (!nearest ||
         sino_defect_distance(&old->defect, found) < sino_defect_distance(&nearest->defect, found)))
      nearest = old;
  }
  for (guint i = 0; nearest && found->is_significant && i < tracker->standing->len; i++) {
    Standing *old = tracker->standing->pdata[i];
    if (old != nearest && !old->is_seen && may_go_on(old, found, earlier) &&
        fabs(found->difference) > fabs(old->defect.difference) &&
        sino_defect_explains(found, &old->defect))
      old->is_withdrawn = true;
  }
  return nearest;
}

static bool is_due(const Standing *entry, const SinoDefect *found, size_t rank,
                   SinoViewSpan views) {
  if (found->kind != SINO_DEFECT_CHANGE)
    return rank < REVISED_EACH_HOP || sino_views_follow(views, entry->reported);
  return !entry->is_seen && found->is_significant &&
         fabs(found->difference) * sqrt(found->diameter_voxels) >
             fabs(entry->defect.difference) * sqrt(entry->defect.diameter_voxels);
}

static bool follow(SinoDefectTracker *tracker, const SinoInspection *inspection, size_t rank,
                   GPtrArray *reports, SinoError *error) {
  const SinoDefect *defect = &inspection->findings.defects[rank];
  SinoDefect placed = in_part(inspection, *defect);
  Standing *entry = defect->kind == SINO_DEFECT_CHANGE
                        ? match_change(tracker, &placed, inspection->findings.earlier)
                        : match_defect(tracker, &placed);
  if (!entry && !defect->is_significant)
    return true;
  bool is_revised = !entry || is_due(entry, &placed, rank, inspection->views);
  if (!entry) {
    entry = g_new0(Standing, 1);
    entry->id = g_uuid_string_random();
    entry->first_seen = inspection->views;
    g_ptr_array_add(tracker->standing, entry);
  }
  entry->is_seen = true;
  entry->last_seen = inspection->views;
  return !is_revised || revise(tracker, entry, defect, inspection, reports, error);
}

/* Along a helix, a defect that has reached the volume's end is not missed. */
static bool is_refuted(const SinoDefectTracker *tracker, const Standing *entry,
                       const SinoInspection *inspection) {
  const SinoCtPlan *plan = &tracker->observation->plan.ct;
  double slice = entry->defect.voxel[0] - first_slice_of(inspection);
  double margin = entry->defect.diameter_voxels / 2 + 3 * plan->detect_bin;
  bool is_shown = plan->scanner.kind != SINO_BEAM_HELICAL ||
                  (slice >= margin && slice <= inspection->grid.slices - 1 - margin);
  return entry->defect.kind != SINO_DEFECT_CHANGE && is_shown &&
         !inspection->findings.is_cut_short &&
         sino_views_follow(inspection->views, entry->last_seen);
}

static void retract_missing(SinoDefectTracker *tracker, const SinoInspection *inspection,
                            GPtrArray *reports) {
  for (guint i = tracker->standing->len; i--;) {
    Standing *entry = tracker->standing->pdata[i];
    entry->is_seen = false;
    if (!entry->is_withdrawn && !is_refuted(tracker, entry, inspection))
      continue;
    g_autoptr(JsonObject) record = sino_json_parse(entry->json, strlen(entry->json));
    stamp(tracker, entry, "retracted", record);
    report(entry, record, NULL, reports);
    g_ptr_array_remove_index_fast(tracker->standing, i);
  }
}

static int newest_first(gconstpointer a, gconstpointer b) {
  uint64_t left = (*(Standing *const *)a)->last_seen.first;
  uint64_t right = (*(Standing *const *)b)->last_seen.first;
  return (left < right) - (left > right);
}

static int by_sigma(gconstpointer a, gconstpointer b) {
  double left = (*(Standing *const *)a)->defect.sigma,
         right = (*(Standing *const *)b)->defect.sigma;
  return (left < right) - (left > right);
}

GPtrArray *sino_defect_tracker_update(SinoDefectTracker *tracker, const SinoInspection *inspection,
                                      SinoError *error) {
  g_autoptr(GPtrArray) reports = sino_reports_new();
  for (size_t rank = 0; rank < inspection->findings.count; rank++)
    if (!follow(tracker, inspection, rank, reports, error))
      return NULL;
  retract_missing(tracker, inspection, reports);
  if (tracker->standing->len > SINO_MAX_STANDING_DEFECTS) {
    g_ptr_array_sort(tracker->standing, newest_first);
    g_ptr_array_set_size(tracker->standing, SINO_MAX_STANDING_DEFECTS);
  }
  g_ptr_array_sort(tracker->standing, by_sigma);
  return g_steal_pointer(&reports);
}

GBytes *sino_defect_tracker_lines(const SinoDefectTracker *tracker) {
  GString *lines = g_string_new(NULL);
  for (guint i = 0; i < tracker->standing->len; i++)
    g_string_append_printf(lines, "%s\n", ((const Standing *)tracker->standing->pdata[i])->json);
  return g_string_free_to_bytes(lines);
}

size_t sino_defect_tracker_count(const SinoDefectTracker *tracker) {
  return tracker->standing->len;
}
