#include "gst/slices.h"
#include "ct/shrink.h"

enum { MOST_SHOWN = 1024 }; /* values along a plane's side: more than the picture has pixels */

static size_t axial_voxels(const SinoCtPlan *plan) {
  return (size_t)plan->fine_grid.size * (size_t)plan->fine_grid.size;
}

static size_t upright_voxels(const SinoGrid *grid) {
  return (size_t)grid->size * (size_t)grid->slices;
}

bool sino_slices_begin(SinoSlices *slices, SinoStage *stage, SinoError *error) {
  const SinoCtPlan *plan = &stage->plan->ct;
  SinoDevice *device = sino_job_device(stage->job);
  size_t side = (size_t)MIN(plan->fine_grid.size, MOST_SHOWN);
  size_t shown_bytes =
      side * (side + 2 * (size_t)MIN(plan->grid.slices, MOST_SHOWN)) * sizeof(float);
  slices->upright = sino_fbp_create(stage->queue, &plan->fbp, error);
  slices->axial = sino_fbp_create(stage->queue, &plan->fbp, error);
  slices->fine = sino_fbp_create(stage->queue, &plan->fbp, error);
  slices->made = sino_device_alloc(
      device, (axial_voxels(plan) + 2 * upright_voxels(&plan->grid)) * sizeof(float), error);
  slices->shrunk = sino_device_alloc(device, shown_bytes, error);
  slices->shown = sino_device_alloc_pinned(device, shown_bytes, error);
  return slices->upright && slices->axial && slices->fine && slices->made && slices->shrunk &&
         slices->shown;
}

void sino_slices_clear(SinoSlices *slices, SinoStage *stage) {
  SinoDevice *device = sino_job_device(stage->job);
  sino_viewer_clear(&slices->viewer, stage);
  sino_viewer_clear(&slices->band_viewer, stage);
  sino_fbp_destroy(slices->upright);
  sino_fbp_destroy(slices->axial);
  sino_fbp_destroy(slices->fine);
  sino_device_free(device, slices->made);
  sino_device_free(device, slices->shrunk);
  sino_device_free(device, slices->shown);
}

/* Makes the axial slice at full size if every view has kept its rows, and then changes `axial`. */
static bool make_from_band(SinoSlices *slices, SinoStage *stage, const SinoTag *window,
                           SinoViews views, SinoGrid fine, SinoCut *axial, bool *is_made,
                           SinoError *error) {
  const SinoCtPlan *plan = &stage->plan->ct;

  views.sampling = sino_ct_pass(plan, 0)->sampling;
  SinoRows kept = sino_window_band(window), needed = sino_frame_rows(&views, &fine, 0, 1);
  *is_made = kept.first <= needed.first && needed.end <= kept.end;
  if (!*is_made)
    return true;
  *axial = sino_slab(&fine, 0, 1, axial->values);
  return sino_viewer_look(&slices->band_viewer, stage, window, &needed, &views, error) &&
         sino_viewer_level(&slices->band_viewer, stage, &views, error) &&
         sino_fbp_run(slices->fine, &views, &fine, axial, 1, error);
}

static bool bring_to_host(SinoSlices *slices, SinoQueue *queue, const SinoCut cuts[3],
                          SinoPreview *preview, SinoError *error) {
  size_t count = 0;
  for (int i = 0; i < 3; i++) {
    int rows = i ? cuts[i].slices : cuts[i].rows, columns = i == 2 ? cuts[i].rows : cuts[i].columns;
    int bin_rows = (rows - 1) / MOST_SHOWN + 1, bin_columns = (columns - 1) / MOST_SHOWN + 1;
    SinoShrink shrink = {
        .from = cuts[i].values,
        .to = slices->shrunk + count,
        .count = 1,
        .rows = rows,
        .columns = columns,
        .sampling = {0, 0, rows / bin_rows, columns / bin_columns, bin_rows, bin_columns},
        .scale = 1};
    preview->planes[i] =
        (SinoPlane){slices->shown + count, shrink.sampling.rows, shrink.sampling.columns};
    count += sino_sampling_pixels(shrink.sampling);
    if (!sino_shrink(queue, &shrink, error))
      return false;
  }
  return sino_queue_download(queue, slices->shown, slices->shrunk, count * sizeof(float), error);
}

bool sino_slices_make(SinoSlices *slices, SinoStage *stage, const SinoTag *window,
                      SinoPreview *preview, SinoError *error) {
  const SinoCtPlan *plan = &stage->plan->ct;
  SinoViews views;
  if (!sino_viewer_look(&slices->viewer, stage, window, NULL, &views, error) ||
      !sino_viewer_level(&slices->viewer, stage, &views, error))
    return false;
  SinoGrid grid = sino_ct_grid(plan, &views);
  *preview = (SinoPreview){.grid = plan->fine_grid,
                           .center = window->center,
                           .first_view = window->first,
                           .views = window->count,
                           .window = stage->plan->window};
  int at[3];
  sino_preview_greys(stage->job, preview);
  sino_preview_places(stage->job, &plan->fine_grid, preview->at);
  sino_ct_coarse_places(plan, preview->at, at);
  float *upright = slices->made + axial_voxels(plan);
  SinoCut cuts[3] = {sino_slab(&grid, at[0], 1, slices->made),
                     {0, at[1], 0, grid.slices, 1, grid.size, upright},
                     {0, 0, at[2], grid.slices, grid.size, 1, upright + upright_voxels(&grid)}};
  bool is_fine = false;
  if (plan->band_rows &&
      !make_from_band(slices, stage, window, views, sino_ct_fine_slice(plan, &grid, preview->at[0]),
                      &cuts[0], &is_fine, error))
    return false;
  g_snprintf(slices->note, sizeof slices->note, "%sbinned %d × %d", is_fine ? "side views " : "",
             plan->window_bin, plan->window_bin);
  preview->note = plan->window_bin > 1 ? slices->note : NULL;

  /* A cone's axial slice shares the others' filtering. A parallel beam's has a faster way. */
  size_t apart = is_fine || views.scanner.kind == SINO_BEAM_PARALLEL;
  return (!apart || is_fine || sino_fbp_run(slices->axial, &views, &grid, cuts, 1, error)) &&
         sino_fbp_run(slices->upright, &views, &grid, cuts + apart, 3 - apart, error) &&
         bring_to_host(slices, stage->queue, cuts, preview, error);
}
