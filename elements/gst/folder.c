#include "gst/folder.h"
#include "formats/canvas.h"
#include "formats/file.h"
#include "formats/ledger.h"
#include "formats/results.h"
#include "job/locked.h"

#include <glib/gstdio.h>

enum { MOST_UNWRITTEN_REPORTS = 256, MOST_UNWRITTEN_PAGES = 4 };

/* What is written. A full disk may take one kind and refuse another. */
typedef enum { LISTS = 1 << 0, VOLUME = 1 << 1, PREVIEW = 1 << 2, SUMMARY = 1 << 3 } Kind;

struct SinoFolder {
  GMutex lock;
  SinoJob *job; /* which owns the folder; each sink that has joined holds a reference */
  char *path;
  bool keeps_earlier;
  guint sinks, unfinished; /* the second counts those yet to finish this observation */
  SinoResults *results;
  SinoLedger *ledger;
  GHashTable *reports; /* the newest of each id, whose files are yet to be written */
  guint pages;         /* in `history` */

  SinoObservation *observation;
  bool is_live, has_place;
  guint scans;
  char *top_scan;  /* the subfolder for the scan whose files are in the folder itself, or NULL */
  char *subfolder; /* of the current scan, or NULL */
  uint64_t preview_rank;

  unsigned failing;  /* the kinds whose last write failed */
  bool was_failing;  /* when that was last told */
  SinoError unsaved; /* why they began to */
};

static void *new_folder(void) {
  SinoFolder *folder = g_new0(SinoFolder, 1);
  g_mutex_init(&folder->lock);
  folder->ledger = sino_ledger_new();
  folder->reports = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, sino_report_free);
  return folder;
}

static void free_folder(void *data) {
  SinoFolder *folder = data;
  g_clear_pointer(&folder->results, sino_results_close);
  sino_ledger_free(folder->ledger);
  g_mutex_clear(&folder->lock);
  g_free(folder->path);
  g_hash_table_unref(folder->reports);
  g_clear_pointer(&folder->observation, sino_observation_unref);
  g_free(folder->top_scan);
  g_free(folder->subfolder);
  g_free(folder);
}

SinoFolder *sino_folder_join(SinoJob *job, const char *path, bool overwrite) {
  g_autofree char *absolute = g_canonicalize_filename(path, NULL);
  SinoFolder *folder = sino_job_share(job, absolute, new_folder, free_folder);
  SINO_LOCKED(&folder->lock);
  folder->job = sino_job_ref(job);
  g_free(folder->path);
  folder->path = g_strdup(path);
  folder->keeps_earlier |= !overwrite;
  folder->sinks++;
  return folder;
}

bool sino_folder_is_shared(SinoFolder *folder) {
  SINO_LOCKED(&folder->lock);
  return folder->sinks > 1;
}

/* Returns whether the job may go on. A summary is seldom written, so any success vouches for it. */
static bool settle(SinoFolder *folder, Kind kind, bool is_written, const SinoError *error) {
  if (is_written) {
    folder->failing &= ~(unsigned)(kind | SUMMARY);
    return true;
  }
  if (!folder->is_live || error->status != SINO_ERROR_SYSTEM)
    return false;
  if (!folder->failing)
    folder->unsaved = *error;
  folder->failing |= kind;
  sino_job_add_total(folder->job, SINO_TOTAL_WRITES_FAILED, 1);
  return true;
}

bool sino_folder_settle_volume(SinoFolder *folder, bool is_written, const SinoError *error) {
  SINO_LOCKED(&folder->lock);
  return settle(folder, VOLUME, is_written, error);
}

void sino_folder_tell(SinoFolder *folder, SinoLink *link) {
  SINO_LOCKED(&folder->lock);
  if (folder->failing && !folder->was_failing)
    sino_link_warnf(link, "%s The run goes on, but results are not saved until that is mended.",
                    folder->unsaved.message);
  if (!folder->failing && folder->was_failing)
    GST_ELEMENT_INFO(link->element, RESOURCE, WRITE,
                     ("results are saved in %s again.", folder->path), (NULL));
  folder->was_failing = folder->failing != 0;
}

/* There is no file unless there are `bytes`. */
static bool write_bytes(SinoFolder *folder, const char *name, GBytes *bytes, SinoError *error) {
  return !bytes || sino_results_write(folder->results, name, g_bytes_get_data(bytes, NULL),
                                      g_bytes_get_size(bytes), error);
}

static bool open_results(SinoFolder *folder, SinoError *error) {
  const char *input = folder->observation->stream.name;
  if (sino_results_include(folder->path, input))
    return SINO_REFUSE(error, "%s would be taken for an earlier result. Choose another --out.",
                       input);
  if (sino_results_check(folder->path, error))
    folder->results = sino_results_open(folder->path, !folder->keeps_earlier, error);
  return folder->results != NULL;
}

static bool place_scan(SinoFolder *folder, SinoError *error) {
  g_autofree char *name = sino_results_scan_name(folder->scans, folder->observation->id);
  if (!folder->top_scan && !folder->subfolder) {
    folder->top_scan = g_steal_pointer(&name);
    return true;
  }
  if ((folder->top_scan && !sino_results_move_scan(folder->results, folder->top_scan, error)) ||
      !sino_results_make_folder(folder->results, name, error))
    return false;
  g_clear_pointer(&folder->top_scan, g_free);
  g_free(folder->subfolder);
  folder->subfolder = g_steal_pointer(&name);
  return true;
}

/* Comes before every write, as the disk may have refused it so far. */
static bool make_place(SinoFolder *folder, SinoError *error) {
  folder->has_place =
      folder->has_place ||
      ((folder->results || open_results(folder, error)) &&
       (folder->observation->stream.kind != SINO_JOB_CT || place_scan(folder, error)));
  return folder->has_place;
}

/* Removes the file if there are no `bytes`. */
static bool write_beside(SinoFolder *folder, const char *id, const char *suffix, GBytes *bytes,
                         SinoError *error) {
  g_autofree char *name = g_strconcat(id, suffix, NULL),
                  *path = sino_results_path(folder->results, name);
  if (!bytes)
    g_unlink(path);
  return write_bytes(folder, name, bytes, error);
}

static bool write_reports(SinoFolder *folder, SinoError *error) {
  GHashTableIter each;
  g_hash_table_iter_init(&each, folder->reports);
  for (gpointer next = NULL; g_hash_table_iter_next(&each, NULL, &next);
       g_hash_table_iter_remove(&each)) {
    const SinoReport *report = next;
    if (!write_beside(folder, report->id, ".png", report->picture, error) ||
        !write_beside(folder, report->id, ".par", report->par, error) ||
        !write_beside(folder, report->id, ".tim", report->series, error))
      return false;
  }
  return true;
}

/* Into a page's folder, or with `page` NULL the folder itself. */
static bool write_ledger(SinoFolder *folder, const char *page, SinoError *error) {
  static const char *const names[] = {"detections.jsonl", "candidates.jsonl", "observations.jsonl"};
  GBytes *lists[] = {sino_ledger_detections(folder->ledger, page != NULL),
                     sino_ledger_candidates(folder->ledger, page != NULL),
                     page ? sino_ledger_observations(folder->ledger) : NULL};
  bool ok = !page || sino_results_make_folder(folder->results, page, error);
  for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
    g_autofree char *name = g_build_filename(page ? page : "", names[i], NULL);
    ok = ok && write_bytes(folder, name, lists[i], error);
    g_bytes_unref(lists[i]);
  }
  return ok;
}

/* Only within an observation, so that the last one is in the summary. */
static bool turn_page(SinoFolder *folder, SinoError *error) {
  if (!folder->is_live || !folder->unfinished || !sino_ledger_full_pages(folder->ledger))
    return true;
  g_autofree char *page = sino_results_page_name(folder->pages + 1);
  if (!write_ledger(folder, page, error))
    return false;
  folder->pages++;
  sino_ledger_forget_ended(folder->ledger);
  return true;
}

static void shed_unwritten(SinoFolder *folder) {
  if (folder->unfinished && sino_ledger_full_pages(folder->ledger) >= MOST_UNWRITTEN_PAGES)
    sino_ledger_forget_ended(folder->ledger);
  GHashTableIter each;
  g_hash_table_iter_init(&each, folder->reports);
  for (gpointer report = NULL; g_hash_table_iter_next(&each, NULL, &report);) {
    g_clear_pointer(&((SinoReport *)report)->series, g_bytes_unref); /* too large to keep */
    if (g_hash_table_size(folder->reports) > MOST_UNWRITTEN_REPORTS)
      g_hash_table_iter_remove(&each);
  }
}

/* Pictures before lines, so that no line names a detection whose picture is not there yet. */
static bool save_lists(SinoFolder *folder, SinoError *error) {
  bool ok = make_place(folder, error) && turn_page(folder, error) && write_reports(folder, error) &&
            write_ledger(folder, NULL, error);
  if (!ok && folder->is_live)
    shed_unwritten(folder);
  return settle(folder, LISTS, ok, error);
}

/* For a scan that has no lists of its own to write. */
static bool retry_lists(SinoFolder *folder, SinoError *error) {
  return !(folder->failing & LISTS) || save_lists(folder, error);
}

bool sino_folder_begin(SinoFolder *folder, const SinoObservation *observation, SinoError *error) {
  SINO_LOCKED(&folder->lock);
  if (folder->observation == observation)
    return true;
  g_clear_pointer(&folder->observation, sino_observation_unref);
  folder->observation = sino_observation_ref((SinoObservation *)observation);
  folder->is_live = sino_input_is_live(sino_job_settings(folder->job)) ||
                    (observation->stream.kind == SINO_JOB_CT && observation->stream.ct.is_live);
  folder->has_place = false;
  folder->preview_rank = 0;
  folder->scans++;
  folder->unfinished = folder->sinks;
  if (save_lists(folder, error))
    return true;
  folder->unfinished = 0;
  g_clear_pointer(&folder->observation, sino_observation_unref);
  return false;
}

void sino_folder_take_reports(SinoFolder *folder, const GPtrArray *reports) {
  SINO_LOCKED(&folder->lock);
  for (guint i = 0; i < reports->len; i++) {
    SinoReport *report = sino_report_copy(reports->pdata[i]);
    g_hash_table_replace(folder->reports, report->id, report);
    if (!report->picture)
      sino_ledger_retract(folder->ledger, report->id);
  }
}

bool sino_folder_write_detections(SinoFolder *folder, GstBuffer *lines, GBytes *near_misses,
                                  SinoError *error) {
  SINO_LOCKED(&folder->lock);
  GstMapInfo map;
  if (!gst_buffer_map(lines, &map, GST_MAP_READ))
    return SINO_FAIL(error, "cannot bring the detections from the device.");
  sino_ledger_set_detections(folder->ledger, (const char *)map.data, map.size);
  gst_buffer_unmap(lines, &map);
  if (near_misses)
    sino_ledger_set_candidates(folder->ledger, near_misses);
  return save_lists(folder, error);
}

bool sino_folder_write_peaks(SinoFolder *folder, const char *name, GBytes *peaks,
                             SinoError *error) {
  SINO_LOCKED(&folder->lock);
  g_autofree char *parent = g_path_get_dirname(name);
  return make_place(folder, error) && sino_results_make_folder(folder->results, parent, error) &&
         write_bytes(folder, name, peaks, error);
}

static char *scan_name(const SinoFolder *folder, const char *name) {
  return g_build_filename(folder->subfolder ? folder->subfolder : "", name, NULL);
}

static bool link_newest(SinoFolder *folder, const char *name, SinoError *error) {
  return !folder->subfolder || sino_results_link(folder->results, folder->subfolder, name, error);
}

char *sino_folder_scan_path(SinoFolder *folder, const char *name, SinoError *error) {
  SINO_LOCKED(&folder->lock);
  if (!make_place(folder, error))
    return NULL;
  g_autofree char *relative = scan_name(folder, name);
  return sino_results_path(folder->results, relative);
}

bool sino_folder_link(SinoFolder *folder, const char *name, SinoError *error) {
  SINO_LOCKED(&folder->lock);
  return link_newest(folder, name, error);
}

static bool write_preview(SinoFolder *folder, cairo_surface_t *picture, SinoError *error) {
  g_autofree char *name = scan_name(folder, "preview.png");
  g_autoptr(GBytes) png = sino_surface_png(picture);
  return write_bytes(folder, name, png, error) && link_newest(folder, "preview.png", error);
}

bool sino_folder_write_preview(SinoFolder *folder, cairo_surface_t *picture, uint64_t rank,
                               SinoError *error) {
  SINO_LOCKED(&folder->lock);
  if (rank < folder->preview_rank)
    return true;
  folder->preview_rank = rank;
  bool ok = make_place(folder, error) && write_preview(folder, picture, error);
  return settle(folder, PREVIEW, ok, error) && retry_lists(folder, error);
}

static bool write_json(SinoFolder *folder, const char *name, JsonObject *object, SinoError *error) {
  g_autofree char *json = sino_json_print(object, TRUE), *text = g_strconcat(json, "\n", NULL);
  return sino_results_write(folder->results, name, text, strlen(text), error);
}

static SinoError unsaved_error(const SinoFolder *folder) {
  SinoError error = {0};
  if (folder->unsaved.status != SINO_OK)
    sino_error_set(&error, SINO_ERROR_SYSTEM, "some results were not saved: %s",
                   folder->unsaved.message);
  return error;
}

static bool save_summary(SinoFolder *folder, SinoError *error) {
  g_autoptr(JsonObject) summary = sino_job_summary(folder->job);
  if (json_object_get_null_member(summary, "error"))
    sino_json_text(summary, "error", unsaved_error(folder).message);
  bool ok = make_place(folder, error);
  g_autofree char *own = scan_name(folder, "summary.json");
  ok = ok && (!folder->subfolder || write_json(folder, own, summary, error));
  sino_ledger_end_observation(folder->ledger, summary);
  return settle(folder, SUMMARY, ok && write_json(folder, "summary.json", summary, error), error);
}

bool sino_folder_finish(SinoFolder *folder, SinoError *error) {
  SINO_LOCKED(&folder->lock);
  return !folder->unfinished || --folder->unfinished ||
         (retry_lists(folder, error) && save_summary(folder, error));
}

/* The summary is written again, with what befell the job after its last observation. */
static void count_out(SinoFolder *folder) {
  SINO_LOCKED(&folder->lock);
  if (--folder->sinks)
    return;
  folder->unfinished = 0;
  SinoError error = {0};
  if (folder->observation && retry_lists(folder, &error))
    save_summary(folder, &error);
  error = unsaved_error(folder);
  if (error.status != SINO_OK)
    sino_job_fail(folder->job, &error);
  g_clear_pointer(&folder->results, sino_results_close);
}

void sino_folder_leave(SinoFolder *folder) {
  count_out(folder);
  sino_job_unref(folder->job);
}
