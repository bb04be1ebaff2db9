#include "gst/folder.h"
#include "formats/canvas.h"
#include "formats/file.h"
#include "formats/ledger.h"
#include "formats/results.h"

#include <glib/gstdio.h>

struct SinoFolder {
  GMutex lock;
  SinoJob *job; /* which owns the folder; each sink that has joined holds a reference */
  char *path;
  bool keeps_earlier;
  guint sinks, unfinished; /* the second counts those yet to finish this observation */
  SinoResults *results;
  SinoLedger *ledger;
  char *observation_id;
  guint scans;
  char *subfolder; /* of the current scan, or NULL */
  uint64_t preview_rank;
};

#define LOCKED(folder)                                                                             \
  g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&(folder)->lock)

static void *new_folder(void) {
  SinoFolder *folder = g_new0(SinoFolder, 1);
  g_mutex_init(&folder->lock);
  folder->ledger = sino_ledger_new();
  return folder;
}

static void free_folder(void *data) {
  SinoFolder *folder = data;
  g_clear_pointer(&folder->results, sino_results_close);
  sino_ledger_free(folder->ledger);
  g_mutex_clear(&folder->lock);
  g_free(folder->path);
  g_free(folder->observation_id);
  g_free(folder->subfolder);
  g_free(folder);
}

SinoFolder *sino_folder_join(SinoJob *job, const char *path, bool overwrite) {
  g_autofree char *absolute = g_canonicalize_filename(path, NULL);
  SinoFolder *folder = sino_job_share(job, absolute, new_folder, free_folder);
  LOCKED(folder);
  folder->job = sino_job_ref(job);
  g_free(folder->path);
  folder->path = g_strdup(path);
  folder->keeps_earlier |= !overwrite;
  folder->sinks++;
  return folder;
}

bool sino_folder_is_shared(SinoFolder *folder) {
  LOCKED(folder);
  return folder->sinks > 1;
}

static bool write_bytes(SinoFolder *folder, const char *name, GBytes *bytes, SinoError *error) {
  return sino_results_write(folder->results, name, g_bytes_get_data(bytes, NULL),
                            g_bytes_get_size(bytes), error);
}

static char *scan_name(const SinoFolder *folder, const char *name) {
  return g_build_filename(folder->subfolder ? folder->subfolder : "", name, NULL);
}

static bool link_newest(SinoFolder *folder, const char *name, SinoError *error) {
  return !folder->subfolder || sino_results_link(folder->results, folder->subfolder, name, error);
}

static bool write_json(SinoFolder *folder, const char *name, JsonObject *object, SinoError *error) {
  g_autofree char *json = sino_json_print(object, TRUE), *text = g_strconcat(json, "\n", NULL);
  return sino_results_write(folder->results, name, text, strlen(text), error);
}

static bool write_summary(SinoFolder *folder, SinoError *error) {
  g_autoptr(JsonObject) summary = sino_job_summary(folder->job);
  g_autofree char *own = scan_name(folder, "summary.json");
  if (folder->subfolder && !write_json(folder, own, summary, error))
    return false;
  sino_ledger_end_observation(folder->ledger, summary);
  return write_json(folder, "summary.json", summary, error);
}

bool sino_folder_finish(SinoFolder *folder, SinoError *error) {
  LOCKED(folder);
  return !folder->unfinished || --folder->unfinished || write_summary(folder, error);
}

static void count_out(SinoFolder *folder) {
  LOCKED(folder);
  if (--folder->sinks)
    return;
  if (folder->unfinished) /* the graph failed before every sink began, and has said why */
    write_summary(folder, &(SinoError){0});
  folder->unfinished = 0;
  g_clear_pointer(&folder->results, sino_results_close);
}

void sino_folder_leave(SinoFolder *folder) {
  count_out(folder);
  sino_job_unref(folder->job);
}

static bool open_results(SinoFolder *folder, const SinoStream *stream, SinoError *error) {
  if (sino_results_include(folder->path, stream->name))
    return SINO_REFUSE(error, "%s would be taken for an earlier result. Choose another --out.",
                       stream->name);
  folder->results = sino_results_open(folder->path, !folder->keeps_earlier, error);
  return folder->results && sino_results_write(folder->results, "detections.jsonl", "", 0, error);
}

static bool begin_scan(SinoFolder *folder, const char *id, SinoError *error) {
  folder->preview_rank = 0;
  if (++folder->scans == 1)
    return true;
  if (folder->scans == 2) {
    g_autofree char *first =
        sino_results_subfolder(folder->results, 1, folder->observation_id, error);
    if (!first || !sino_results_move_scan(folder->results, first, error))
      return false;
  }
  g_free(folder->subfolder);
  folder->subfolder = sino_results_subfolder(folder->results, folder->scans, id, error);
  return folder->subfolder != NULL;
}

bool sino_folder_begin(SinoFolder *folder, const SinoObservation *observation, SinoError *error) {
  LOCKED(folder);
  if (g_strcmp0(folder->observation_id, observation->id) == 0)
    return true;
  if ((!folder->results && !open_results(folder, &observation->stream, error)) ||
      (observation->stream.kind == SINO_JOB_CT && !begin_scan(folder, observation->id, error)))
    return false;
  g_free(folder->observation_id);
  folder->observation_id = g_strdup(observation->id);
  folder->unfinished = folder->sinks;
  return true;
}

/* Removes the file if there are no `bytes`. */
static bool write_beside(SinoFolder *folder, const char *id, const char *suffix, GBytes *bytes,
                         SinoError *error) {
  g_autofree char *name = g_strconcat(id, suffix, NULL),
                  *path = sino_results_path(folder->results, name);
  if (!bytes)
    g_unlink(path);
  return !bytes || write_bytes(folder, name, bytes, error);
}

bool sino_folder_write_report(SinoFolder *folder, const SinoReport *report, SinoError *error) {
  LOCKED(folder);
  return write_beside(folder, report->id, ".png", report->picture, error) &&
         write_beside(folder, report->id, ".par", report->par, error) &&
         write_beside(folder, report->id, ".tim", report->series, error);
}

bool sino_folder_write_detections(SinoFolder *folder, GstBuffer *lines, GBytes *near_misses,
                                  SinoError *error) {
  LOCKED(folder);
  GstMapInfo map;
  if (!gst_buffer_map(lines, &map, GST_MAP_READ))
    return SINO_FAIL(error, "cannot bring the detections from the device.");
  g_autoptr(GBytes) detections =
      sino_ledger_detections(folder->ledger, (const char *)map.data, map.size);
  gst_buffer_unmap(lines, &map);
  g_autoptr(GBytes) candidates =
      near_misses ? sino_ledger_candidates(folder->ledger, near_misses) : NULL;
  return write_bytes(folder, "detections.jsonl", detections, error) &&
         (!candidates || write_bytes(folder, "candidates.jsonl", candidates, error));
}

char *sino_folder_scan_path(SinoFolder *folder, const char *name) {
  LOCKED(folder);
  g_autofree char *relative = scan_name(folder, name);
  return sino_results_path(folder->results, relative);
}

bool sino_folder_link(SinoFolder *folder, const char *name, SinoError *error) {
  LOCKED(folder);
  return link_newest(folder, name, error);
}

bool sino_folder_write_preview(SinoFolder *folder, cairo_surface_t *picture, uint64_t rank,
                               SinoError *error) {
  LOCKED(folder);
  if (rank < folder->preview_rank)
    return true;
  folder->preview_rank = rank;
  g_autofree char *name = scan_name(folder, "preview.png");
  g_autoptr(GBytes) png = sino_surface_png(picture);
  return write_bytes(folder, name, png, error) && link_newest(folder, "preview.png", error);
}
