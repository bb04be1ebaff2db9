#include "gst/scan_files.h"
#include "formats/file.h"
#include "formats/planes.h"
#include "formats/results.h"
#include "formats/volume.h"
#include "job/digest.h"

#include <gst/video/video.h>

/* The kinds of file, in the order in which they are written. */
typedef enum { VOLUME, PICTURE, FRAME, DETECTIONS, KINDS } Kind;

struct SinoScanFiles {
  const SinoLink *link;
  SinoFolder *folder;
  gint64 rest_us;
  GstBuffer *waiting[KINDS];
  gint64 due_us[KINDS];

  GstVideoInfo video;

  SinoVolumeFormat format;
  uint64_t windows;
  bool is_of_series; /* the newest window's volume */
  char *path;
  SinoVolumeFile *volume;            /* NULL once the disk has refused it */
  SinoPlanes *planes, *whole_planes; /* of the volume that is being written, and of the last */
  SinoGrid grid;                     /* that the picture counts in */
  int at[3];                         /* of those planes, in that grid */
  size_t next_slice;
  uint64_t digest; /* of a shard's slices so far */
};

SinoScanFiles *sino_scan_files_new(const SinoLink *link, SinoFolder *folder) {
  bool is_watched =
      link->observation->stream.ct.is_live || sino_job_settings(link->job)->at[SINO_SET_PACE].given;
  SinoScanFiles *files = g_new(SinoScanFiles, 1);
  *files = (SinoScanFiles){
      .link = link,
      .folder = folder,
      .rest_us = is_watched ? 0 : G_USEC_PER_SEC,
      .format = sino_volume_format(link->options, link->observation->plan.shard.count)};
  for (Kind kind = 0; kind < KINDS; kind++)
    files->due_us[kind] = g_get_monotonic_time() + files->rest_us;
  return files;
}

static void drop_volume(SinoScanFiles *files) {
  g_clear_pointer(&files->volume, sino_volume_free);
  g_clear_pointer(&files->planes, sino_planes_free);
  g_clear_pointer(&files->path, g_free);
  files->next_slice = 0;
  files->digest = SINO_DIGEST_START;
}

void sino_scan_files_free(SinoScanFiles *files) {
  drop_volume(files);
  for (Kind kind = 0; kind < KINDS; kind++)
    gst_clear_buffer(&files->waiting[kind]);
  g_clear_pointer(&files->whole_planes, sino_planes_free);

  g_free(files);
}

static char *volume_name(const SinoScanFiles *files) {
  return g_strconcat("volume", sino_volume_suffix(files->format), NULL);
}

static bool begin_file(SinoScanFiles *files, const SinoTag *tag, SinoError *error) {
  g_autofree char *name =
      files->is_of_series
          ? sino_results_series_name(tag->first, tag->count, sino_volume_suffix(files->format))
          : volume_name(files);
  files->path = sino_folder_scan_path(files->folder, name, error);
  if (!files->path)
    return false;
  g_autofree char *parent = g_path_get_dirname(files->path);
  if (g_mkdir_with_parents(parent, 0777) != 0)
    return sino_cannot_write(parent, error);
  files->volume = sino_volume_begin(files->path, files->format, &tag->grid,
                                    files->link->observation->stream.ct.has_size, error);
  return files->volume != NULL;
}

/* Returns whether the job may go on without it. */
static bool abandon_file(SinoScanFiles *files, const SinoError *error) {
  g_clear_pointer(&files->volume, sino_volume_free);
  return sino_folder_settle_volume(files->folder, false, error);
}

static bool link_file(SinoScanFiles *files, SinoError *error) {
  g_autofree char *name = volume_name(files),
                  *newest = sino_folder_scan_path(files->folder, name, error);
  return newest && (!files->is_of_series || sino_file_duplicate(files->path, newest, error)) &&
         sino_folder_link(files->folder, name, error);
}

static bool begin_volume(SinoScanFiles *files, const SinoTag *tag, SinoError *error) {
  drop_volume(files);
  const SinoCtPlan *plan = &files->link->observation->plan.ct;
  int at[3];
  sino_preview_places(files->link->job, &plan->fine_grid, files->at);
  sino_ct_coarse_places(plan, files->at, at);
  files->grid = plan->fine_grid;
  if (plan->slices < plan->grid.slices) { /* a shard's picture is of its own slices */
    at[0] = CLAMP(at[0] - plan->first_slice, 0, plan->slices - 1);
    memcpy(files->at, at, sizeof at);
    files->grid = tag->grid;
  }
  files->planes = sino_planes_new(&tag->grid, at);
  return begin_file(files, tag, error) || abandon_file(files, error);
}

static bool end_volume(SinoScanFiles *files, const SinoTag *tag, SinoError *error) {
  char digest[SINO_DIGEST_TEXT_BYTES];
  if (files->link->observation->plan.shard.count) /* by which a merge knows the shard's own file */
    sino_job_report(files->link->job, "volume_digest", sino_digest_text(files->digest, digest));
  g_clear_pointer(&files->whole_planes, sino_planes_free);
  files->whole_planes = g_steal_pointer(&files->planes);
  gst_clear_buffer(&files->waiting[PICTURE]);
  files->waiting[PICTURE] = gst_buffer_new();
  sino_buffer_set_tag(files->waiting[PICTURE],
                      &(SinoTag){.first = tag->first, .count = tag->count, .center = tag->center});
  return !files->volume || sino_folder_settle_volume(files->folder, link_file(files, error), error);
}

static bool write_slab(SinoScanFiles *files, const GstMapInfo *map, const SinoTag *tag,
                       SinoError *error) {
  size_t voxels = (size_t)tag->grid.size * (size_t)tag->grid.size, bytes = voxels * sizeof(float);
  if (tag->first_slice == 0 && !begin_volume(files, tag, error))
    return false;
  if (tag->first_slice != files->next_slice || map->size < tag->slices * bytes)
    return SINO_FAIL(error,
                     "sinofilesink did not get slice %zu of a volume. No element before it may "
                     "drop buffers.",
                     files->next_slice);
  for (size_t i = 0; i < tag->slices; i++) {
    const float *slice = (const float *)map->data + i * voxels;
    sino_planes_add(files->planes, files->next_slice++, slice);
    if (files->link->observation->plan.shard.count)
      files->digest = sino_digest_add(files->digest, slice, bytes, 0, bytes);
    if (files->volume && !sino_volume_append(files->volume, slice, error) &&
        !abandon_file(files, error))
      return false;
  }
  return files->next_slice < (size_t)tag->grid.slices || end_volume(files, tag, error);
}

/* Where sinopreview's frames come too, they show a binned window more finely than its volume. */
static bool prefers_frames(const SinoScanFiles *files) {
  return files->link->observation->plan.ct.band_rows && sino_folder_is_shared(files->folder);
}

/* It outranks those of earlier windows, and all frames, which show the first window filling. */
static bool write_picture(SinoScanFiles *files, const SinoTag *tag, SinoError *error) {
  const SinoCtPlan *plan = &files->link->observation->plan.ct;
  if (prefers_frames(files))
    return true;
  g_autofree char *note = g_strdup_printf("binned %d × %d", plan->window_bin, plan->window_bin);
  SinoPreview preview = sino_planes_preview(files->whole_planes);
  preview.grid = files->grid;
  sino_preview_greys(files->link->job, &preview);
  memcpy(preview.at, files->at, sizeof preview.at);
  preview.note = plan->window_bin > 1 ? note : NULL;
  preview.center = tag->center;
  preview.first_view = tag->first;
  preview.views = tag->count;
  preview.window = files->link->observation->plan.window;
  g_autoptr(cairo_t) canvas = sino_draw_preview(files->link->observation, &preview);
  return sino_folder_write_preview(files->folder, cairo_get_target(canvas), 1 + tag->first, error);
}

static bool write_frame(SinoScanFiles *files, const GstMapInfo *map, SinoError *error) {
  const GstVideoInfo *video = &files->video;
  if (map->size < video->size)
    return SINO_FAIL(error, "sinofilesink got a video frame that is smaller than its caps say.");
  cairo_surface_t *picture = cairo_image_surface_create_for_data(
      map->data, CAIRO_FORMAT_RGB24, video->width, video->height, video->stride[0]);
  bool ok = sino_folder_write_preview(files->folder, picture, 0, error);
  cairo_surface_destroy(picture);
  return ok;
}

static bool write_buffer(SinoScanFiles *files, Kind kind, GstBuffer *buffer, SinoError *error) {
  if (kind == DETECTIONS)
    return sino_folder_write_detections(files->folder, buffer, NULL, error);
  if (kind == PICTURE)
    return write_picture(files, sino_buffer_tag(buffer), error);
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
    return SINO_FAIL(error, "cannot bring the results from the device.");
  bool ok = kind == FRAME ? write_frame(files, &map, error)
                          : write_slab(files, &map, sino_buffer_tag(buffer), error);
  gst_buffer_unmap(buffer, &map);
  return ok;
}

static bool write_waiting(SinoScanFiles *files, gint64 due_by_us, SinoError *error) {
  for (Kind kind = 0; kind < KINDS; kind++) {
    if (!files->waiting[kind] || files->due_us[kind] > due_by_us)
      continue;
    g_autoptr(GstBuffer) buffer = g_steal_pointer(&files->waiting[kind]);
    if (!write_buffer(files, kind, buffer, error))
      return false;
    files->due_us[kind] = files->rest_us ? g_get_monotonic_time() + files->rest_us : 0;
  }
  return true;
}

static void take_slab(SinoScanFiles *files, GstBuffer *buffer, const SinoTag *tag) {
  uint64_t every = (uint64_t)sino_option_or(files->link->options, SINO_SET_SAVE_EVERY, 0);
  if (tag->first_slice == 0)
    files->is_of_series = every && files->windows++ % every == 0;
  if (files->is_of_series || tag->slices < (size_t)tag->grid.slices)
    files->due_us[VOLUME] = 0;
  gst_buffer_replace(&files->waiting[VOLUME], buffer);
}

static void take_detections(SinoScanFiles *files, GstBuffer *buffer, const GPtrArray *reports) {
  sino_folder_take_reports(files->folder, reports);
  if (sino_job_settings(files->link->job)->at[SINO_SET_ON_DETECTION].given)
    files->due_us[DETECTIONS] = 0; /* the program may want the picture */
  gst_buffer_replace(&files->waiting[DETECTIONS], buffer);
}

bool sino_scan_files_take(SinoScanFiles *files, GstBuffer *buffer, GstCaps *caps,
                          SinoError *error) {
  const SinoTag *tag = sino_buffer_tag(buffer);
  if (tag->reports)
    take_detections(files, buffer, tag->reports);
  else if (tag->slices)
    take_slab(files, buffer, tag);
  else if ((!tag->is_complete || !sino_folder_is_shared(files->folder) || prefers_frames(files)) &&
           gst_video_info_from_caps(&files->video, caps))
    gst_buffer_replace(&files->waiting[FRAME], buffer);
  return write_waiting(files, g_get_monotonic_time(), error);
}

bool sino_scan_files_flush(SinoScanFiles *files, SinoError *error) {
  return write_waiting(files, G_MAXINT64, error);
}
