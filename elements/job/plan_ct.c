#include "job/plan.h"

#include <math.h>

enum { SLAB_SLICES = 64, BLOCK_PIXELS = 1 << 22, MAX_BLOCK_VIEWS = 32 };

static bool choose_grid(SinoCtPlan *plan, const SinoOptions *settings, const SinoStream *stream,
                        GPtrArray *warnings, SinoError *error) {
  int columns = stream->ct.scanner.columns;
  SinoSliceGrid *grid = &plan->fbp.grid;

  grid->voxel_pixels = 1;
  if (settings->at[SINO_SET_VOXEL].given)
    grid->voxel_pixels =
        settings->at[SINO_SET_VOXEL].value / sino_option_or(settings, SINO_SET_PIXEL, NAN);
  if (isnan(grid->voxel_pixels))
    return SINO_REFUSE(error, "--voxel needs --pixel, the size of a detector pixel.");

  double size = sino_option_or(settings, SINO_SET_SIZE, ceil(columns / grid->voxel_pixels - 1e-6));
  if (size > SINO_MAX_BINS || M_SQRT2 * size * grid->voxel_pixels + 8 > SINO_MAX_BINS)
    return SINO_REFUSE(error,
                       "--size and --voxel give a slice of %.0f voxels and %.0f pixels across. "
                       "Both must be under %.0f.",
                       size, size * grid->voxel_pixels, M_SQRT1_2 * SINO_MAX_BINS);
  grid->size = (int)fmax(size, 1);

  grid->center = isnan(settings->at[SINO_SET_CENTER].value) ? 0.5 * (columns - 1)
                                                            : settings->at[SINO_SET_CENTER].value;
  plan->scanner = stream->ct.scanner;
  plan->scanner.center = grid->center;
  plan->most_rows = plan->scanner.rows;
  plan->grid = (SinoGrid){grid->size, plan->scanner.rows, grid->voxel_pixels * plan->scanner.pixel,
                          -plan->scanner.center_row * plan->scanner.pixel};
  plan->passes = g_array_new(FALSE, FALSE, sizeof(SinoCtPass));
  g_array_append_vals(
      plan->passes,
      &(SinoCtPass){sino_sampling_whole(&plan->scanner), -INFINITY, INFINITY, 0, plan->grid.slices},
      1);
  if (grid->center < 0 || grid->center > columns - 1)
    return SINO_REFUSE(error, "--center %g is off the detector, whose columns are 0 to %d.",
                       grid->center, columns - 1);
  if (!settings->at[SINO_SET_CENTER].given)
    sino_warn(warnings, "no --center was given, so the axis is taken to be the middle column, %g.",
              grid->center);
  if (fmin(grid->center, columns - 1 - grid->center) < 0.25 * columns)
    sino_warn(warnings, "the axis is near the detector's edge. Only what every view sees will have "
                        "the right values.");
  return true;
}

static size_t memory_bytes(const SinoPlan *plan, const SinoCtStream *ct) {
  SinoFbpShape slab = plan->ct.fbp, preview = slab;
  preview.max_slices = 1;
  size_t pixels = (size_t)ct->scanner.rows * (size_t)ct->scanner.columns;
  size_t slice_bytes = (size_t)slab.grid.size * (size_t)slab.grid.size * sizeof(float);
  /* While the consumers hold one window, a second waits for them and a third is filling. */
  size_t held = SINO_MIN(plan->window + 2 * plan->hop + 2 * plan->block, ct->views + plan->block);
  return 2 * plan->block_bytes * (SINO_QUEUED_BLOCKS + 2) + 4 * pixels * sizeof(float) +
         held * pixels * sizeof(SinoHalf) + sino_fbp_bytes(&slab) + sino_fbp_bytes(&preview) +
         (2 * slab.max_slices + 1) * slice_bytes;
}

bool sino_plan_ct(SinoPlan *plan, const SinoOptions *settings, const SinoStream *stream,
                  GPtrArray *warnings, SinoError *error) {
  const SinoCtStream *ct = &stream->ct;
  if (!sino_plan_window(plan, sino_option_or(settings, SINO_SET_WINDOW_VIEWS, 0),
                        sino_option_or(settings, SINO_SET_HOP_VIEWS, 0), ct->views, error) ||
      !choose_grid(&plan->ct, settings, stream, warnings, error))
    return false;
  if (plan->window > SINO_MAX_VIEWS)
    return SINO_REFUSE(error, "%s has %zu views, and a window holds at most %d. Give --window.",
                       stream->name, ct->views, SINO_MAX_VIEWS);

  if (sino_option_or(settings, SINO_SET_WINDOW_VIEWS, 0) > (double)ct->views)
    sino_warn(warnings, "%s has only %zu views, so --window is shortened to that.", stream->name,
              ct->views);

  size_t pixels = (size_t)ct->scanner.rows * (size_t)ct->scanner.columns;
  plan->block =
      SINO_MIN(SINO_MIN(sino_divide_up(BLOCK_PIXELS, pixels), plan->hop), (size_t)MAX_BLOCK_VIEWS);
  plan->block_bytes = plan->block * pixels * sino_pixel_bytes(ct->pixel_type);
  plan->seconds_each = 1 / settings->at[SINO_SET_FRAME_RATE].value;

  SinoFbpShape *fbp = &plan->ct.fbp;
  fbp->columns = ct->scanner.columns;
  fbp->max_views = plan->window;
  fbp->max_slices = (size_t)SINO_MIN(ct->scanner.rows, SLAB_SLICES);
  while (fbp->max_slices > 1 && memory_bytes(plan, ct) > plan->budget_bytes)
    fbp->max_slices = sino_power_of_two_up(fbp->max_slices) / 2;
  plan->memory_bytes = memory_bytes(plan, ct);
  return true;
}

void sino_plan_describe_ct(const SinoPlan *plan, const SinoCtStream *ct, JsonObject *object) {
  const SinoSliceGrid *grid = &plan->ct.fbp.grid;
  sino_json_count(object, "window_views", plan->window);
  sino_json_count(object, "hop_views", plan->hop);
  sino_json_number(object, "center", grid->center);
  sino_json_count(object, "size", (uint64_t)grid->size);
  sino_json_number(object, "pixel_mm", ct->has_size ? ct->scanner.pixel : NAN);
  sino_json_number(object, "voxel_mm", ct->has_size ? plan->ct.grid.voxel : NAN);
  sino_json_text(object, "unit", !ct->has_size ? "per pixel" : "per mm");
  sino_json_count(object, "slab_slices", plan->ct.fbp.max_slices);
}
