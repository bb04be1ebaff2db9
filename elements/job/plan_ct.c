/* What a scan's options mean: its pixels, its window and its volume. */
#include "ct/helix.h"
#include "ct/paganin.h"
#include "ct/upright.h"
#include "job/crop.h"
#include "job/defects.h"
#include "job/fit_ct.h"

#include <math.h>

enum { MOST_VOXELS_ACROSS = 22000 }; /* so that a slice's diagonal fits a texture */

static bool choose_center(SinoCtPlan *plan, const SinoOptions *settings, SinoError *error) {
  const SinoOptionValue *center = &settings->at[SINO_SET_CENTER];
  SinoScanner *scanner = &plan->scanner;
  if (scanner->has_poses)
    return isnan(center->value) ||
           SINO_REFUSE(error, "--center does not go with --vectors, which place the axis.");
  if (center->given)
    scanner->center = center->value;
  return !(scanner->center < 0 || scanner->center > scanner->columns - 1) ||
         SINO_REFUSE(error, "--center %g is off the detector, whose columns are 0 to %d.",
                     scanner->center, scanner->columns - 1);
}

static bool choose_sampling(const SinoScanner *scanner, const SinoOptions *settings,
                            SinoSampling *sampling, SinoError *error) {
  const char *crop = settings->at[SINO_SET_CROP].text;
  *sampling = sino_sampling_whole(scanner);
  if (crop && !sino_parse_crop(crop, sampling, error))
    return false;
  if (scanner->center < sampling->left || scanner->center > sampling->left + sampling->columns - 1)
    if (crop && !scanner->has_poses)
      return SINO_REFUSE(error, "--crop %s leaves out the axis, at column %g.", crop,
                         scanner->center);
  int bin = (int)settings->at[SINO_SET_BIN].value;
  if (bin > 1 && sampling->columns < 2 * bin)
    return SINO_REFUSE(error, "--bin %d leaves under two of the %d columns.", bin,
                       sampling->columns);
  *sampling = sino_sampling_binned(*sampling, bin);
  return true;
}

static bool choose_paganin(SinoCtPlan *plan, const SinoOptions *settings, const SinoCtStream *ct,
                           int bin, SinoError *error) {
  const SinoScanner *scanner = &plan->scanner;
  if (!settings->at[SINO_SET_PAGANIN].given)
    return true;
  double shrink = sino_axis_pixel(scanner) / scanner->pixel;
  double energy_kev = sino_option_or(settings, SINO_SET_ENERGY, ct->energy_kev);
  double distance_mm = sino_option_or(settings, SINO_SET_DISTANCE,
                                      scanner->kind == SINO_BEAM_PARALLEL
                                          ? ct->distance_mm
                                          : scanner->source_detector - scanner->source_axis);
  const char *lacking = !ct->has_size        ? "--pixel"
                        : !(energy_kev > 0)  ? "--energy"
                        : !(distance_mm > 0) ? "--distance"
                                             : NULL;
  if (lacking)
    return SINO_REFUSE(error, "--paganin needs %s, which the input does not give.", lacking);
  plan->paganin_pixels = sino_paganin_length(settings->at[SINO_SET_PAGANIN].value, energy_kev,
                                             distance_mm * shrink, scanner->pixel * shrink * bin);
  return true;
}

static bool choose_window(SinoPlan *plan, const SinoOptions *settings, const SinoStream *stream,
                          GPtrArray *warnings, SinoError *error) {
  const SinoCtStream *ct = &stream->ct;
  double window = sino_option_or(settings, SINO_SET_WINDOW_VIEWS, 0);
  if (!ct->views && window == 0)
    return SINO_REFUSE(
        error, "%s is a stream of unknown length. Give --window, such as the views of one turn.",
        stream->name);
  if (!sino_plan_window(plan, window, sino_option_or(settings, SINO_SET_HOP_VIEWS, 0), ct->views,
                        error))
    return false;
  if (ct->is_live && !settings->at[SINO_SET_HOP_VIEWS].given)
    plan->hop = sino_divide_up(plan->window, 8);
  if (plan->window > SINO_MAX_VIEWS)
    return SINO_REFUSE(error, "%s has %zu views, and a window holds at most %d. Give --window.",
                       stream->name, ct->views, SINO_MAX_VIEWS);
  if (ct->views && window > (double)ct->views)
    sino_warn(warnings, "%s has only %zu views, so --window is shortened to that.", stream->name,
              ct->views);
  plan->ct.rolls = plan->window != ct->views;
  plan->seconds_each = 1 / settings->at[SINO_SET_FRAME_RATE].value;
  return true;
}

/* The lowest and highest z at which the middle of a frame sees the axis. */
static void middle_heights(const SinoViews *views, double *low, double *high) {
  SinoSampling sampling = views->sampling;
  double column = (views->scanner.center - sampling.left + 0.5) / sampling.bin_columns - 0.5;
  *low = INFINITY, *high = -INFINITY;
  for (size_t view = 0; view < views->count; view++) {
    double z = sino_height_at_axis(views, view, 0.5 * (sampling.rows - 1), column);
    *low = fmin(*low, z), *high = fmax(*high, z);
  }
}

static bool choose_grid(SinoGrid *grid, const SinoOptions *settings, const SinoViews *views,
                        bool has_size, SinoError *error) {
  const SinoScanner *scanner = &views->scanner;
  SinoUpright upright = sino_upright(views);
  if (settings->at[SINO_SET_VOXEL].given && !has_size)
    return SINO_REFUSE(error, "--voxel needs --pixel, the size of a detector pixel.");
  double voxel = sino_option_or(settings, SINO_SET_VOXEL, upright.pixel), low = 0, high = 0;
  double size = sino_option_or(settings, SINO_SET_SIZE,
                               ceil(views->sampling.columns * upright.pixel / voxel - 1e-6));
  if (fmax(size, size * voxel / upright.pixel) > MOST_VOXELS_ACROSS)
    return SINO_REFUSE(error,
                       "--size and --voxel give a slice of %.0f voxels and %.0f pixels across. "
                       "Both must be under %d.",
                       size, size * voxel / upright.pixel, MOST_VOXELS_ACROSS);

  middle_heights(views, &low, &high);
  double height = views->sampling.rows * upright.row_pitch;
  if (scanner->kind == SINO_BEAM_HELICAL || scanner->is_irregular)
    height = scanner->is_irregular ? fmax(height, high - low) : high - low;
  double slices = sino_option_or(settings, SINO_SET_SLICES, fmax(round(height / voxel), 1));
  if (!(slices <= 1e6))
    return SINO_REFUSE(error, "the volume would have %.3g slices. Raise --voxel, or give --slices.",
                       slices);
  *grid =
      (SinoGrid){(int)fmax(size, 1), (int)slices, voxel, 0.5 * (low + high - (slices - 1) * voxel)};
  return true;
}

SinoGrid sino_ct_grid(const SinoCtPlan *plan, const SinoViews *views) {
  SinoGrid grid = plan->grid;
  double low = 0, high = 0;
  if (!plan->rolls || (plan->scanner.kind != SINO_BEAM_HELICAL && !plan->scanner.is_irregular))
    return grid;
  middle_heights(views, &low, &high);
  grid.first_z += grid.voxel *
                  round((0.5 * (low + high) - grid.first_z) / grid.voxel - 0.5 * (grid.slices - 1));
  return grid;
}

SinoGrid sino_ct_fine_slice(const SinoCtPlan *plan, const SinoGrid *grid, int slice) {
  const SinoGrid *fine = &plan->fine_grid;
  return (SinoGrid){fine->size, 1, fine->voxel,
                    fine->first_z + grid->first_z - plan->grid.first_z + slice * fine->voxel};
}

void sino_ct_coarse_places(const SinoCtPlan *plan, const int fine[3], int coarse[3]) {
  for (int i = 0; i < 3; i++)
    coarse[i] = i ? (int)((fine[i] + 0.5) * plan->grid.size / plan->fine_grid.size)
                  : (int)((fine[i] + 0.5) * plan->grid.slices / plan->fine_grid.slices);
}

static void check_places(const SinoGrid *grid, const SinoOptions *settings, GPtrArray *warnings) {
  for (size_t i = SINO_SET_SLICE; i <= SINO_SET_SLICE_COLUMN; i++) {
    int last = (i == SINO_SET_SLICE ? grid->slices : grid->size) - 1;
    if (settings->at[i].value > last)
      sino_warn(warnings, "--%s %g is beyond the volume, so the last is shown, which is %d.",
                settings->specs[i].name, settings->at[i].value, last);
  }
}

/* Those of the first window. */
static GArray *list_shots(const SinoCtStream *ct, size_t window) {
  GArray *shots = g_array_new(FALSE, FALSE, sizeof(SinoShot));
  if (ct->shots)
    return g_array_append_vals(shots, ct->shots->data, (guint)MIN(window, ct->shots->len));
  for (size_t i = 0; i < window; i++)
    g_array_append_vals(
        shots,
        &(SinoShot){.angle_rad = ct->scanner.level_angle_rad + (double)i * ct->angle_step_rad}, 1);
  return shots;
}

static bool check_method(SinoCtPlan *plan, const SinoOptions *settings, GPtrArray *warnings,
                         SinoError *error) {
  const SinoOptionValue *at = settings->at;
  plan->iterates = at[SINO_SET_METHOD].value != 0;
  if (!plan->iterates && (at[SINO_SET_ITERATIONS].given || at[SINO_SET_TV].given))
    sino_warn(warnings, "--iterations and --tv have no effect without --method sart.");
  return plan->iterates || !plan->scanner.is_irregular ||
         SINO_REFUSE(error,
                     "%s: these views lie on no one circle or helix about the z axis, which "
                     "filtered backprojection needs. Give --method sart.",
                     at[SINO_SET_VECTORS].text);
}

bool sino_plan_ct(SinoPlan *plan, const SinoOptions *settings, const SinoStream *stream,
                  SinoBackend backend, GPtrArray *warnings, SinoError *error) {
  SinoCtPlan *ct = &plan->ct;
  SinoCtNeeds needs = {
      .stream = stream, .backend = backend, .finds_rings = settings->at[SINO_SET_RINGS].value != 0};
  SinoViews *views = &needs.views;
  ct->scanner = stream->ct.scanner;
  if (!choose_center(ct, settings, error) || !check_method(ct, settings, warnings, error) ||
      !choose_sampling(&ct->scanner, settings, &views->sampling, error) ||
      !choose_paganin(ct, settings, &stream->ct, views->sampling.bin_columns, error) ||
      !sino_parse_defect_kinds(settings->at[SINO_SET_DETECT].text, &needs.defect_kinds, error) ||
      !choose_window(plan, settings, stream, warnings, error))
    return false;

  g_autoptr(GArray) shots = list_shots(&stream->ct, plan->window);
  if (ct->scanner.kind == SINO_BEAM_HELICAL && !ct->rolls && !stream->ct.is_live)
    sino_helix_fix_directions(&ct->scanner, (const SinoShot *)shots->data, shots->len);
  views->scanner = ct->scanner;
  views->shots = (const SinoShot *)shots->data;
  views->count = shots->len;
  if (isnan(ct->scanner.center))
    views->scanner.center = sino_sampling_middle(views->sampling);
  if (!choose_grid(&ct->fine_grid, settings, views, stream->ct.has_size, error))
    return false;
  check_places(&ct->fine_grid, settings, warnings);
  needs.previews = sino_ct_previews(settings) || stream->ct.is_live || plan->hop < plan->window;

  /* A preview brings three more reconstructions, and each has its own scratch. */
  ct->fbp = (SinoFbpSettings){(SinoFilterWindow)settings->at[SINO_SET_FILTER].value, plan->window,
                              plan->budget_bytes / (needs.previews ? 48 : 16)};
  sino_fit_ct(plan, &needs);
  if (!sino_plan_shard_slabs(plan, settings, &stream->ct, error))
    return false;
  sino_fit_shard(plan, &needs);
  sino_fit_whole_slab(plan, &needs);
  if (settings->at[SINO_SET_SHARDS].given) /* a merge reads slices */
    plan->block_bytes = (size_t)ct->grid.size * (size_t)ct->grid.size * sizeof(float);
  if (ct->window_bin > 1)
    sino_warn(
        warnings,
        "the window does not fit --memory whole, so the volume is made from views binned %d by %d.",
        ct->window_bin, ct->window_bin);
  return true;
}

bool sino_ct_previews(const SinoOptions *settings) {
  const SinoOptionValue *at = settings->at;
  return sino_is_watched(settings) || at[SINO_SET_DISPLAY].value != 0 || at[SINO_SET_PACE].given ||
         at[SINO_SET_FOLLOW].value != 0;
}

static void describe_scanner(const SinoScanner *scanner, double mm, JsonObject *object) {
  bool is_cone = scanner->kind != SINO_BEAM_PARALLEL;
  sino_json_text(object, "geometry", sino_beam_name(scanner->kind));
  sino_json_number(object, "center", scanner->center);
  sino_json_number(object, "center_row", scanner->center_row);
  sino_json_number(object, "tilt_deg", scanner->tilt_rad * 180 / SINO_PI);
  sino_json_number(object, "pixel_mm", mm * scanner->pixel);
  sino_json_number(object, "source_axis_mm", is_cone ? mm * scanner->source_axis : NAN);
  sino_json_number(object, "source_detector_mm", is_cone ? mm * scanner->source_detector : NAN);
  sino_json_number(object, "feed_mm", mm * 2 * SINO_PI * scanner->feed_per_rad);
}

void sino_plan_describe_ct(const SinoPlan *plan, const SinoCtStream *stream, JsonObject *object) {
  const SinoCtPlan *ct = &plan->ct;
  double mm = stream->has_size ? 1 : NAN;
  describe_scanner(&ct->scanner, mm, object);
  sino_json_count(object, "bin", (uint64_t)sino_ct_pass(ct, 0)->sampling.bin_columns);
  sino_json_number(object, "paganin_pixels", ct->paganin_pixels);
  sino_json_count(object, "window_views", plan->window);
  sino_json_count(object, "hop_views", plan->hop);
  sino_json_count(object, "window_bin", (uint64_t)ct->window_bin);
  sino_json_text(object, "method", ct->iterates ? "sart" : "fbp");
  sino_json_count(object, "size", (uint64_t)ct->grid.size);
  sino_json_count(object, "slices", (uint64_t)ct->grid.slices);
  if (plan->shard.count) {
    sino_json_count(object, "shard_first_slice", (uint64_t)ct->first_slice);
    sino_json_count(object, "shard_slices", (uint64_t)ct->slices);
  }
  sino_json_number(object, "voxel_mm", mm * ct->grid.voxel);
  sino_json_number(object, "first_z_mm", mm * ct->grid.first_z);
  sino_json_text(object, "unit", stream->has_size ? "per mm" : "per pixel");
  sino_json_count(object, "passes", ct->passes->len);
  sino_json_count(object, "slab_slices", (uint64_t)ct->slab_slices);
  sino_json_number(object, "smallest_defect_voxels",
                   ct->detect_bin ? sino_detect_smallest_voxels(ct->detect_bin) : NAN);
}
