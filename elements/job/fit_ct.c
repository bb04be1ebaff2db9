#include "job/fit_ct.h"
#include "ct/center.h"
#include "ct/helix.h"
#include "ct/paganin.h"
#include "ct/rings.h"
#include "ct/sart.h"
#include "job/defects.h"

enum {
  BLOCK_PIXELS = 1 << 22,
  MOST_BLOCK_VIEWS = 32,
  SLAB_SLICES = 64,
  THIN_SLAB_SLICES = 8, /* thinner ones are slow, and are a last resort */
  CENTER_ROWS = 64,
  MOST_BAND_ROWS = 256,
  MOST_BIN = 32,
};

static bool fits(const SinoPlan *plan) {
  return plan->memory_bytes <= plan->budget_bytes;
}

/* The views that a pass reads. The caller frees `*shots`. */
static SinoViews views_of_pass(const SinoPlan *plan, const SinoCtNeeds *needs,
                               const SinoCtPass *pass, SinoShot **shots) {
  SinoViews views = needs->views;
  views.shots = *shots = g_new(SinoShot, views.count);
  views.sampling = sino_sampling_binned(pass->sampling, plan->ct.window_bin);
  views.count = 0;
  for (const SinoShot *shot = needs->views.shots; shot < needs->views.shots + needs->views.count;
       shot++)
    if (shot->angle_rad >= pass->low_rad && shot->angle_rad <= pass->high_rad)
      (*shots)[views.count++] = *shot;
  return views;
}

static size_t front_bytes(const SinoPlan *plan, const SinoCtNeeds *needs, SinoSampling tallest) {
  const SinoCtStream *ct = &needs->stream->ct;
  SinoCorrectSettings correct = {.columns = ct->scanner.columns,
                                 .sampling = tallest,
                                 .is_attenuation = ct->is_attenuation,
                                 .paganin_pixels = plan->ct.paganin_pixels,
                                 .block = plan->block};
  size_t copies = needs->backend == SINO_BACKEND_CUDA ? 2 : 1;
  return copies * plan->block_bytes * (SINO_QUEUED_BLOCKS + 2) + sino_correct_bytes(&correct) +
         2 * plan->block * sino_sampling_pixels(tallest) * sizeof(SinoHalf);
}

/* While the consumers hold one window, a second waits for them and a third is filling. Live, they
 * skip hops, and may still hold a window which the stream has left behind. */
static size_t held_views(const SinoPlan *plan, const SinoCtNeeds *needs, size_t views) {
  size_t spare = plan->ct.rolls ? 2 * plan->hop + (needs->stream->ct.is_live ? views : 0) : 0;
  return views + spare + 2 * plan->block;
}

static size_t window_bytes(const SinoCtPlan *ct, SinoSampling tallest) {
  size_t pixels = sino_sampling_pixels(sino_sampling_binned(tallest, ct->window_bin)) +
                  (size_t)ct->band_rows * (size_t)tallest.columns;
  return ct->held_views * pixels * sizeof(SinoHalf);
}

static size_t rings_bytes(const SinoCtNeeds *needs, const SinoViews *views) {
  return needs->finds_rings ? sino_rings_bytes(views->sampling, views->count) +
                                  sino_sampling_pixels(views->sampling) * sizeof(float)
                            : 0;
}

static size_t preview_bytes(const SinoPlan *plan, const SinoCtNeeds *needs,
                            const SinoViews *views) {
  const SinoCtPlan *ct = &plan->ct;
  SinoViews fine = needs->views;
  fine.sampling.rows = ct->window_bin > 1 ? MAX(ct->band_rows, 1) : fine.sampling.rows;
  size_t side = (size_t)ct->fine_grid.size,
         planes = side * side + 2 * (size_t)ct->grid.size * (size_t)ct->grid.slices;
  return sino_fbp_bytes(&ct->fbp, views, &ct->grid, 0, needs->backend) + rings_bytes(needs, views) +
         2 * sino_fbp_bytes(&ct->fbp, &fine, &ct->fine_grid, 1, needs->backend) +
         2 * planes * sizeof(float);
}

static size_t consumer_bytes(const SinoPlan *plan, const SinoCtNeeds *needs, const SinoCtPass *pass,
                             const SinoViews *views) {
  const SinoCtPlan *ct = &plan->ct;
  size_t copies = needs->backend == SINO_BACKEND_CUDA ? 2 : 1,
         slabs = ct->rolls ? 2 * copies : copies;
  size_t bytes = slabs * (size_t)ct->slab_slices * (size_t)ct->grid.size * (size_t)ct->grid.size *
                     sizeof(float) +
                 rings_bytes(needs, views);
  if (isnan(ct->scanner.center))
    bytes += sino_center_bytes(pass->sampling, views->count);
  if (needs->previews && !ct->is_banded)
    bytes += preview_bytes(plan, needs, views);
  if (!ct->iterates)
    return bytes + sino_fbp_bytes(&ct->fbp, views, &ct->grid, ct->slab_slices, needs->backend);
  SinoGrid solved = sino_sart_grid(views, &ct->grid, pass->first_slice, pass->slices);
  return bytes + sino_sart_bytes(&solved, views->sampling, plan->window, needs->backend);
}

static size_t detect_bytes(const SinoPlan *plan, const SinoCtNeeds *needs) {
  if (!plan->ct.detect_bin)
    return 0;
  SinoDetectShape shape =
      sino_detect_shape(&plan->ct.grid, plan->ct.detect_bin, needs->defect_kinds);
  return sino_detect_bytes(&shape);
}

/* Sets the blocks and the memory, from the passes and the slabs. */
static void measure(SinoPlan *plan, const SinoCtNeeds *needs) {
  SinoCtPlan *ct = &plan->ct;
  const SinoCtStream *stream = &needs->stream->ct;
  SinoSampling tallest = needs->views.sampling;
  size_t most_views = 0, most_bytes = 0;
  tallest.rows = 0;
  for (guint i = 0; i < ct->passes->len; i++) {
    g_autofree SinoShot *shots = NULL;
    const SinoCtPass *pass = sino_ct_pass(ct, i);
    SinoViews views = views_of_pass(plan, needs, pass, &shots);
    tallest.rows = MAX(tallest.rows, pass->sampling.rows);
    most_views = MAX(most_views, views.count);
    size_t bytes = pass->slices && views.count ? consumer_bytes(plan, needs, pass, &views) : 0;
    most_bytes = MAX(most_bytes, bytes);
  }
  ct->most_rows = tallest.rows;

  /* A live frame goes on at once, and would hold a whole block. */
  size_t raw_pixels =
      (size_t)tallest.rows * (size_t)tallest.bin_rows * (size_t)stream->scanner.columns;
  size_t fitting = MIN(BLOCK_PIXELS, plan->budget_bytes / 512) / MAX(raw_pixels, 1);
  plan->block = stream->is_live ? 1 : CLAMP(fitting, 1, MIN(plan->hop, MOST_BLOCK_VIEWS));
  plan->block_bytes = plan->block * raw_pixels * sino_pixel_bytes(stream->pixel_type);
  ct->held_views = held_views(plan, needs, most_views);
  plan->memory_bytes = front_bytes(plan, needs, tallest) + window_bytes(ct, tallest) + most_bytes +
                       detect_bytes(plan, needs);
}

/* SART solves for all of a pass's slices at once. */
static bool fit_slabs(SinoPlan *plan, const SinoCtNeeds *needs, int slices) {
  SinoCtPlan *ct = &plan->ct;
  ct->slab_slices = ct->iterates ? slices : MIN(slices, SLAB_SLICES);
  for (measure(plan, needs); !fits(plan) && !ct->iterates && ct->slab_slices > THIN_SLAB_SLICES;
       measure(plan, needs))
    ct->slab_slices = (int)sino_power_of_two_up((size_t)ct->slab_slices) / 2;
  return fits(plan);
}

/* Repair and phase retrieval look at the rows beside a band, and a centre that is not yet known
 * moves it if the axis is tilted. */
static SinoSampling band_of(const SinoPlan *plan, SinoSampling whole, SinoRows rows) {
  const SinoScanner *scanner = &plan->ct.scanner;
  double lean = isnan(scanner->center) ? fabs(tan(scanner->tilt_rad)) * 0.5 * whole.columns : 0;
  int margin = 2 + sino_paganin_margin(plan->ct.paganin_pixels) + (int)ceil(lean);
  return sino_sampling_rows(whole, MAX(rows.first - margin, 0), MIN(rows.end + margin, whole.rows));
}

static SinoCtPass pass_for(const SinoPlan *plan, const SinoCtNeeds *needs, int first_slice,
                           int slices) {
  const SinoViews *views = &needs->views;
  const SinoGrid *grid = &plan->ct.grid;
  SinoCtPass pass = {
      band_of(plan, views->sampling, sino_frame_rows(views, grid, first_slice, slices)), -INFINITY,
      INFINITY, first_slice, slices};
  if (views->scanner.kind == SINO_BEAM_HELICAL)
    sino_helix_angles(views, grid, first_slice, slices, &pass.low_rad, &pass.high_rad);
  return pass;
}

/* It reads no more than the passes that follow it. */
static SinoCtPass center_pass(const SinoPlan *plan, const SinoCtNeeds *needs) {
  SinoCtPass pass = *sino_ct_pass(&plan->ct, plan->ct.passes->len / 2);
  SinoSampling whole = needs->views.sampling;
  int rows = MIN(pass.sampling.rows, CENTER_ROWS);
  double first = (plan->ct.scanner.center_row - whole.top) / whole.bin_rows - 0.5 * (rows - 1);
  first = fmin(fmax(round(first), 0), whole.rows - rows);
  if (plan->ct.scanner.kind != SINO_BEAM_HELICAL)
    pass.sampling = sino_sampling_rows(whole, (int)first, (int)first + rows);
  pass.first_slice = pass.slices = 0;
  return pass;
}

static bool fit_passes(SinoPlan *plan, const SinoCtNeeds *needs) {
  SinoCtPlan *ct = &plan->ct;
  plan->hop = plan->window;
  ct->is_banded = true;
  for (int slices = ct->grid.slices; slices > 1;) {
    slices =
        MIN(slices - 1, slices > SLAB_SLICES ? 3 * slices / 4 / THIN_SLAB_SLICES * THIN_SLAB_SLICES
                                             : 3 * slices / 4);
    g_array_set_size(ct->passes, 0);
    for (int first = 0; first < ct->grid.slices; first += slices) {
      SinoCtPass pass = pass_for(plan, needs, first, MIN(slices, ct->grid.slices - first));
      g_array_append_val(ct->passes, pass);
    }
    SinoCtPass first = center_pass(plan, needs);
    if (isnan(ct->scanner.center))
      g_array_prepend_val(ct->passes, first);
    if (fit_slabs(plan, needs, slices))
      return true;
  }
  return false;
}

/* Voxels are no finer than the window's pixels. */
static SinoGrid binned_grid(SinoGrid fine, const SinoViews *views, int bin) {
  double voxel =
      fmax(fine.voxel, bin * sino_axis_pixel(&views->scanner) * views->sampling.bin_columns);
  double ratio = fine.voxel / voxel, slices = fmax(round(fine.slices * ratio), 1);
  return (SinoGrid){(int)ceil(fine.size * ratio - 1e-6), (int)slices, voxel,
                    fine.first_z + 0.5 * ((fine.slices - 1) * fine.voxel - (slices - 1) * voxel)};
}

static int rows_for_slice(const SinoPlan *plan, const SinoCtNeeds *needs, int slice) {
  SinoGrid fine = sino_ct_fine_slice(&plan->ct, &plan->ct.grid, slice);
  SinoRows rows = sino_frame_rows(&needs->views, &fine, 0, 1);
  return MIN(rows.end - rows.first + 1, needs->views.sampling.rows);
}

/* A cone's outer slices take many rows. The band has room for as many as fit. */
static bool fit_binned(SinoPlan *plan, const SinoCtNeeds *needs) {
  SinoCtPlan *ct = &plan->ct;
  bool has_band =
      needs->previews && ct->scanner.kind != SINO_BEAM_HELICAL && !ct->scanner.is_irregular;
  while (2 * ct->window_bin <= MIN(MOST_BIN, needs->views.sampling.columns / 8)) {
    ct->window_bin *= 2;
    ct->grid = binned_grid(ct->fine_grid, &needs->views, ct->window_bin);
    g_array_index(ct->passes, SinoCtPass, 0).slices = ct->grid.slices;
    int most = 0, least = has_band ? MIN(rows_for_slice(plan, needs, ct->fine_grid.slices / 2),
                                         MOST_BAND_ROWS)
                                   : 0;
    for (int part = 0; part <= 4 && has_band; part++) {
      int rows = rows_for_slice(plan, needs, part * (ct->fine_grid.slices - 1) / 4);
      most = CLAMP(rows, most, MOST_BAND_ROWS);
    }
    for (ct->band_rows = MAX(most, least); ct->band_rows > least;
         ct->band_rows = MAX(ct->band_rows / 2, least))
      if (fit_slabs(plan, needs, ct->grid.slices))
        return true;
    if (fit_slabs(plan, needs, ct->grid.slices))
      return true;
  }
  return false;
}

void sino_fit_ct(SinoPlan *plan, const SinoCtNeeds *needs) {
  SinoCtPlan *ct = &plan->ct;
  ct->grid = ct->fine_grid;
  ct->window_bin = 1;
  ct->passes = g_array_new(FALSE, FALSE, sizeof(SinoCtPass));
  g_array_append_vals(
      ct->passes, &(SinoCtPass){needs->views.sampling, -INFINITY, INFINITY, 0, ct->grid.slices}, 1);

  /* Detection takes what the rest leaves, so it first claims only a small share. */
  for (ct->detect_bin = needs->defect_kinds != 0;
       ct->detect_bin && ct->detect_bin < MOST_BIN &&
       detect_bytes(plan, needs) > plan->budget_bytes / 4;)
    ct->detect_bin++;
  bool can_repeat = !ct->rolls && !needs->stream->ct.is_live;
  if (!fit_slabs(plan, needs, ct->grid.slices) &&
      !(can_repeat ? fit_passes : fit_binned)(plan, needs))
    return;
  while (ct->detect_bin > 1 && fits(plan)) {
    ct->detect_bin--;
    measure(plan, needs);
  }
  ct->detect_bin += !fits(plan);
  measure(plan, needs);
}

void sino_fit_shard(SinoPlan *plan, const SinoCtNeeds *needs) {
  SinoCtPlan *ct = &plan->ct;
  bool needs_all_views = needs->finds_rings && ct->scanner.kind == SINO_BEAM_HELICAL;
  if (ct->is_banded || ct->slices == ct->grid.slices || ct->rolls || needs->previews ||
      needs_all_views || isnan(ct->scanner.center))
    return;
  ct->is_banded = true;
  g_array_index(ct->passes, SinoCtPass, 0) = pass_for(plan, needs, ct->first_slice, ct->slices);
  measure(plan, needs);
}

void sino_fit_whole_slab(SinoPlan *plan, const SinoCtNeeds *needs) {
  SinoCtPlan *ct = &plan->ct;
  int slab_slices = ct->slab_slices;
  if (needs->backend != SINO_BACKEND_CUDA || ct->scanner.kind != SINO_BEAM_CONE || ct->is_banded ||
      ct->iterates || ct->slices <= slab_slices)
    return;
  ct->slab_slices = ct->slices;
  measure(plan, needs);
  ct->slab_slices = fits(plan) ? ct->slices : slab_slices;
  measure(plan, needs);
}
