#include "gst/viewer.h"
#include "ct/rings.h"

void sino_viewer_clear(SinoViewer *viewer, SinoStage *stage) {
  g_clear_pointer(&viewer->shots, g_array_unref);
  g_clear_pointer(&viewer->frames, g_ptr_array_unref);
  sino_device_free(sino_job_device(stage->job), viewer->offsets);
}

bool sino_viewer_look(SinoViewer *viewer, SinoStage *stage, const SinoTag *window,
                      const SinoRows *band, SinoViews *views, SinoError *error) {
  const SinoCtPlan *plan = &stage->plan->ct;
  SinoSampling fine = sino_ct_pass(plan, window->pass)->sampling,
               kept = sino_sampling_binned(fine, plan->window_bin);
  size_t columns = (size_t)fine.columns, pixels = sino_sampling_pixels(kept);
  if (!viewer->shots) {
    viewer->shots = g_array_new(FALSE, FALSE, sizeof(SinoShot));
    viewer->frames = g_ptr_array_new();
  }
  g_array_set_size(viewer->shots, 0);
  g_ptr_array_set_size(viewer->frames, 0);
  *views = (SinoViews){.scanner = plan->scanner,
                       .sampling = band ? sino_sampling_rows(fine, band->first, band->end) : kept,
                       .count = window->count};
  views->scanner.center = window->center;

  for (guint i = 0; i < gst_buffer_list_length(window->window); i++) {
    SinoSpan span = sino_window_span(window, i);
    const SinoHalf *first = sino_stage_read(stage, span.block, error);
    if (!first)
      return false;
    if (band)
      first += span.tag->count * pixels + (size_t)(band->first - span.tag->band_top) * columns;
    size_t stride = band ? (size_t)span.tag->band_rows * columns : pixels;
    for (size_t view = span.skip; view < span.skip + span.count; view++)
      g_ptr_array_add(viewer->frames, (gpointer)(first + view * stride));
    g_array_append_vals(viewer->shots, &g_array_index(span.tag->shots, SinoShot, span.skip),
                        (guint)span.count);
    views->unit = 1 / span.tag->scale;
  }
  views->shots = (const SinoShot *)viewer->shots->data;
  views->frames = (const SinoHalf *const *)viewer->frames->pdata;
  return true;
}

bool sino_viewer_level(SinoViewer *viewer, SinoStage *stage, SinoViews *views, SinoError *error) {
  SinoDevice *device = sino_job_device(stage->job);
  size_t pixels = sino_sampling_pixels(views->sampling);
  if (sino_job_settings(stage->job)->at[SINO_SET_RINGS].value == 0)
    return true;
  if (viewer->offset_count < pixels) {
    sino_device_free(device, viewer->offsets);
    viewer->offsets = sino_device_alloc(device, pixels * sizeof(float), error);
    viewer->offset_count = viewer->offsets ? pixels : 0;
  }
  views->offsets = viewer->offsets;
  return viewer->offsets && sino_rings_measure(stage->queue, views, viewer->offsets, error);
}

SinoRows sino_window_band(const SinoTag *window) {
  SinoRows band = {0, INT_MAX};
  for (guint i = 0; i < gst_buffer_list_length(window->window); i++) {
    const SinoTag *tag = sino_window_span(window, i).tag;
    band =
        (SinoRows){MAX(band.first, tag->band_top), MIN(band.end, tag->band_top + tag->band_rows)};
  }
  return band;
}
