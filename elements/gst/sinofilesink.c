/* Writes the results folder: detections and their pictures, or volumes and preview.png, again for
 * each window; and summary.json as each observation ends. The sinks of one job may share a folder.
 * One that gets sinopreview's video keeps preview.png fresh until the first volume is made. */
#include "formats/peaks.h"
#include "formats/results.h"
#include "gst/elements.h"
#include "gst/scan_files.h"

#define VIDEO_CAPS "video/x-raw, format = (string) BGRx"

typedef struct {
  SinoFolder *folder;
  SinoScanFiles *scan; /* NULL for pulsars */
} State;

/* A folder that cannot be written is judged once it is known whether the stream is live. */
static bool start(SinoLink *link, SinoError *error) {
  return sino_results_check(link->options->at[SINO_SET_OUT].text, error) ||
         error->status == SINO_ERROR_SYSTEM;
}

static void join(SinoLink *link) {
  const SinoOptionValue *at = link->options->at;
  ((State *)link->state)->folder =
      sino_folder_join(link->job, at[SINO_SET_OUT].text, at[SINO_SET_OVERWRITE].value != 0);
}

static bool begin(SinoLink *link, SinoError *error) {
  State *state = link->state;
  if (!sino_folder_begin(state->folder, link->observation, error))
    return false;
  if (link->observation->stream.kind == SINO_JOB_CT)
    state->scan = sino_scan_files_new(link, state->folder);
  sino_folder_tell(state->folder, link);
  return true;
}

static bool render(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                   SinoError *error) {
  State *state = link->state;
  if (!state->scan)
    sino_folder_take_reports(state->folder, tag->reports);
  g_autofree char *name = tag->peaks ? sino_peaks_name(link->job, tag->first, tag->count) : NULL;
  if (name && !sino_folder_write_peaks(state->folder, name, tag->peaks, error))
    return false;
  bool ok = state->scan
                ? sino_scan_files_take(state->scan, buffer, caps, error)
                : sino_folder_write_detections(state->folder, buffer, tag->near_misses, error);
  sino_folder_tell(state->folder, link);
  return ok;
}

static bool finish(SinoLink *link, SinoError *error) {
  State *state = link->state;
  bool ok = !state->scan || sino_scan_files_flush(state->scan, error);
  g_clear_pointer(&state->scan, sino_scan_files_free);
  if (!ok)
    sino_job_fail(link->job, error); /* in time for the summary */
  ok = sino_folder_finish(state->folder, ok ? error : &(SinoError){0}) && ok;
  sino_folder_tell(state->folder, link);
  return ok;
}

static void stop(SinoLink *link) {
  g_clear_pointer(&((State *)link->state)->folder, sino_folder_leave);
}

const SinoSinkType sino_filesink_type = {
    .info = {"sinofilesink", "Results folder", "Sink/File",
             "Writes detections or a volume, pictures and a summary",
             SINO_CAPS_DETECTIONS "; " SINO_CAPS_VOLUME "; " VIDEO_CAPS, NULL,
             SINO_OF_FILE_SINK | SINO_OF_CT_FILES, sizeof(State)},
    .start = start,
    .join = join,
    .begin = begin,
    .render = render,
    .finish = finish,
    .stop = stop};
