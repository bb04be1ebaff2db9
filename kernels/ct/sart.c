/* The volume holds attenuation per width of the grid, in the frames' unit. Its values are then like
 * theirs, and suit half floats. */
#include "ct/sart.h"
#include "ct/regularise.h"
#include "ct/shrink.h"
#include "ct/subsets.h"
#include "device/backend.h"

#include <stdlib.h>

/* A grid that spans this share of what the detector sees is taken to hold the object. */
#define ENOUGH_OF_FIELD 0.87

enum { TV_STEPS = 10, RAYS_AT_ONCE = 8 << 20 };

struct SinoSart {
  SinoQueue *queue;
  size_t max_views;
  SinoFan *fans; /* device memory, as are the next three */
  SinoSight *sights;
  float (*squares)[2];
  float *volume;
  SinoGrid grid;
  SinoProjector *projector;
  SinoSymmetry mirror; /* of the projector */
  SinoRegulariser *regulariser;
  SinoCone *cone;
  SinoConeShape cone_shape;
};

static size_t slice_voxels(const SinoGrid *grid) {
  return (size_t)grid->size * (size_t)grid->size;
}

SinoSart *sino_sart_create(SinoQueue *queue, size_t max_views, SinoError *error) {
  SinoSart *sart = sino_calloc(1, sizeof *sart, error);
  if (!sart)
    return NULL;
  *sart = (SinoSart){
      .queue = queue,
      .max_views = max_views,
      .fans = sino_device_alloc(queue->device, max_views * sizeof(SinoFan), error),
      .sights = sino_device_alloc(queue->device, max_views * sizeof(SinoSight), error),
      .squares = sino_device_alloc(queue->device, max_views * sizeof *sart->squares, error)};
  if (sart->fans && sart->sights && sart->squares)
    return sart;
  sino_sart_destroy(sart);
  return NULL;
}

static void release_volume(SinoSart *sart) {
  sino_projector_destroy(sart->projector);
  sart->projector = NULL;
  sino_regulariser_destroy(sart->regulariser);
  sino_device_free(sart->queue->device, sart->volume);
}

void sino_sart_destroy(SinoSart *sart) {
  if (!sart)
    return;
  release_volume(sart);
  sino_cone_destroy(sart->cone);
  sino_device_free(sart->queue->device, sart->fans);
  sino_device_free(sart->queue->device, sart->sights);
  sino_device_free(sart->queue->device, sart->squares);
  free(sart);
}

SinoGrid sino_sart_grid(const SinoViews *views, const SinoGrid *grid, int first_slice, int slices) {
  double narrow = 0, wide = 0, first = first_slice, last = first_slice + slices - 1;
  sino_reach(&views->scanner, views->sampling, &narrow, &wide);
  double lacking = fmin(wide / grid->voxel - 0.5 * grid->size, SINO_MAX_PROJECTED_SIDE);
  int border = 0.5 * grid->size * grid->voxel < ENOUGH_OF_FIELD * wide ? (int)ceil(lacking) : 0;
  for (size_t view = 0; view < views->count; view++) {
    double low = 0, high = 0;
    sino_heights_passed(views, view, wide, &low, &high);
    first = fmin(first, floor((low - grid->first_z) / grid->voxel + 0.5));
    last = fmax(last, ceil((high - grid->first_z) / grid->voxel - 0.5));
  }
  return (SinoGrid){grid->size + 2 * border, (int)fmin(last - first + 1, 1e9), grid->voxel,
                    grid->first_z + first * grid->voxel};
}

static size_t views_at_once(size_t pixels, size_t layers) {
  size_t views = sino_divide_up(RAYS_AT_ONCE, pixels);
  return SINO_MIN(views < 4 ? views : sino_round_up(views, 4), layers);
}

size_t sino_sart_bytes(const SinoGrid *solved, SinoSampling sampling, size_t max_views,
                       SinoBackend backend) {
  SinoConeShape shape = {sampling.rows, sampling.columns, sino_largest_subset(max_views)};
  size_t voxels = slice_voxels(solved) * (size_t)solved->slices,
         pixels = sino_sampling_pixels(sampling);
  return (voxels + SINO_MAX(voxels, pixels * views_at_once(pixels, shape.layers))) * sizeof(float) +
         sino_regulariser_bytes(solved->size, solved->slices) +
         sino_projector_bytes(solved->size, solved->slices, backend) +
         sino_cone_bytes(&shape, backend) + max_views * (sizeof(SinoFan) + sizeof(SinoSight));
}

/* Moves the volume along the axis, to a grid that is otherwise the same. */
static bool slide(SinoSart *sart, double first_z, SinoError *error) {
  size_t slice_bytes = slice_voxels(&sart->grid) * sizeof(float),
         bytes = slice_bytes * (size_t)sart->grid.slices;
  double shift = round((first_z - sart->grid.first_z) / sart->grid.voxel);
  size_t moved = (size_t)fmin(fabs(shift), sart->grid.slices) * slice_bytes, kept = bytes - moved;
  char *volume = (char *)sart->volume,
       *spare = moved ? sino_queue_workspace(sart->queue, bytes, error) : NULL;
  if (!spare)
    return !moved;
  sino_queue_copy(sart->queue, spare, slice_bytes, volume + (shift > 0 ? moved : 0), slice_bytes,
                  slice_bytes, kept / slice_bytes);
  sino_queue_clear(sart->queue, volume, bytes);
  sino_queue_copy(sart->queue, volume + (shift > 0 ? 0 : moved), slice_bytes, spare, slice_bytes,
                  slice_bytes, kept / slice_bytes);
  sino_regulariser_reset(sart->regulariser);
  return true;
}

/* The slices that a helix passes vary by one from window to window. A spare one saves the volume.
 */
static bool provide_volume(SinoSart *sart, SinoGrid grid, bool resumes, bool may_grow,
                           SinoError *error) {
  const SinoGrid *old = &sart->grid;
  bool is_like = sart->volume && old->size == grid.size;
  if (resumes && is_like && old->voxel == grid.voxel && old->slices >= grid.slices) {
    bool ok = slide(sart, grid.first_z, error);
    sart->grid.first_z = grid.first_z;
    return ok;
  }
  grid.slices += may_grow;
  size_t bytes = slice_voxels(&grid) * (size_t)grid.slices * sizeof(float);
  if (is_like && old->slices == grid.slices) {
    sino_regulariser_reset(sart->regulariser);
  } else {
    release_volume(sart);
    sart->regulariser = sino_regulariser_create(sart->queue, grid.size, grid.slices, error);
    sart->volume = sart->regulariser ? sino_device_alloc(sart->queue->device, bytes, error) : NULL;
  }
  sart->grid = grid;
  if (sart->volume)
    sino_queue_clear(sart->queue, sart->volume, bytes);
  return sart->volume != NULL;
}

static bool provide_projector(SinoSart *sart, SinoSymmetry mirror, SinoError *error) {
  if (sart->projector && sino_same_symmetry(sart->mirror, mirror))
    return true;
  sino_projector_destroy(sart->projector);
  sart->mirror = mirror;
  sart->projector =
      sino_projector_create(sart->queue, sart->grid.size, sart->grid.slices, mirror, error);
  return sart->projector != NULL;
}

static bool provide_cone(SinoSart *sart, SinoSampling sampling, SinoSymmetry symmetry,
                         SinoError *error) {
  const SinoConeShape *old = &sart->cone_shape;
  if (sart->cone && old->rows == sampling.rows && old->columns == sampling.columns &&
      sino_same_symmetry(old->symmetry, symmetry))
    return true;
  sino_cone_destroy(sart->cone);
  sart->cone_shape = (SinoConeShape){sampling.rows, sampling.columns,
                                     sino_largest_subset(sart->max_views), symmetry};
  sart->cone = sino_cone_create(sart->queue, &sart->cone_shape, error);
  return sart->cone != NULL;
}

/* Finds what the rays of some views lack, and loads that for backprojection if asked. */
static bool compare(SinoSart *sart, const SinoViews *views, size_t first, size_t count, bool loads,
                    SinoError *error) {
  size_t pixels = sino_sampling_pixels(views->sampling),
         at_once = views_at_once(pixels, sart->cone_shape.layers);
  SinoProjectRun run = {
      .rows = views->sampling.rows,
      .columns = views->sampling.columns,
      .scale = 1 / (float)sart->grid.size,
      .values = sino_queue_workspace(sart->queue, at_once * pixels * sizeof(float), error),
      .offsets = views->offsets};
  bool ok = run.values && sino_projector_load(sart->projector, sart->volume, error);
  for (size_t done = 0; ok && done < count; done += at_once) {
    run.fans = sart->fans + first + done;
    run.squares = sart->squares + first + done;
    run.views = (int)SINO_MIN(at_once, count - done);
    SinoFiltered lacks = {run.values, (size_t)run.views, (size_t)run.rows, (size_t)run.columns};
    ok = sino_projector_run(sart->projector, &run, error) &&
         (!loads || sino_cone_load(sart->cone, done, &lacks, error));
  }
  return ok;
}

/* Adds up both kinds of square over the views, and starts them afresh. */
static bool take_squares(SinoSart *sart, size_t count, double totals[2], SinoError *error) {
  float(*squares)[2] = sino_calloc(count, sizeof *squares, error);
  bool ok = squares && sino_queue_download(sart->queue, squares, sart->squares,
                                           count * sizeof *squares, error);
  totals[0] = totals[1] = 0;
  for (size_t i = 0; ok && i < count; i++)
    totals[0] += squares[i][0], totals[1] += squares[i][1];
  free(squares);
  sino_queue_clear(sart->queue, sart->squares, count * sizeof *squares);
  return ok;
}

static bool pass(SinoSart *sart, const SinoViews *views, const SinoSubsets *subsets,
                 double tv_weight, SinoError *error) {
  SinoCut whole = sino_slab(&sart->grid, 0, sart->grid.slices, sart->volume);
  double squares[2], count = (double)views->count;
  for (size_t i = 0; i < subsets->count; i++) {
    size_t first = sino_subset_start(subsets, i), size = sino_subset_start(subsets, i + 1) - first;
    if (!compare(sart, views, first, size, true, error) ||
        !sino_cone_run(sart->cone, sart->sights + first, size, SINO_CONE_RELAX, sart->grid.size,
                       &whole, error))
      return false;
  }
  if (!take_squares(sart, views->count, squares, error))
    return false;
  /* The regulariser's weight is the noise that one pass brings into a voxel. */
  double ray_noise = sqrt(squares[0] / (count * (double)sino_sampling_pixels(views->sampling)));
  double voxel_noise = ray_noise * (double)subsets->count / sqrt(count);
  return sino_regulariser_run(sart->regulariser, sart->volume, (float)(tv_weight * voxel_noise),
                              TV_STEPS, error);
}

static bool solve(SinoSart *sart, const SinoViews *views, const SinoSartSettings *settings,
                  double *residual, SinoError *error) {
  SinoSubsets subsets;
  double squares[2] = {0, 0};
  bool ok = sino_subsets_make(&subsets, views, &sart->grid, error) &&
            provide_projector(sart, subsets.mirror, error) &&
            provide_cone(sart, views->sampling, subsets.best, error);
  if (ok) {
    sino_queue_upload(sart->queue, sart->fans, subsets.fans, views->count * sizeof(SinoFan));
    sino_queue_upload(sart->queue, sart->sights, subsets.sights, views->count * sizeof(SinoSight));
    sino_queue_clear(sart->queue, sart->squares, views->count * sizeof *sart->squares);
  }
  for (int i = 0; ok && i < settings->iterations &&
                  !(i && settings->stops && settings->stops(settings->user, i));
       i++)
    ok = pass(sart, views, &subsets, settings->tv_weight, error);
  sino_subsets_clear(&subsets);
  if (!residual)
    return ok;
  ok = ok && compare(sart, views, 0, views->count, false, error) &&
       take_squares(sart, views->count, squares, error);
  *residual = squares[1] > 0 ? sqrt(squares[0] / squares[1]) : 0;
  return ok;
}

bool sino_sart_run(SinoSart *sart, const SinoViews *views, const SinoGrid *grid,
                   const SinoCut *slab, const SinoSartSettings *settings, double *residual,
                   SinoError *error) {
  if (!views->count || views->count > sart->max_views)
    return SINO_REFUSE(error, "the reconstruction needs 1 to %zu views, not %zu.", sart->max_views,
                       views->count);
  SinoGrid solved =
      settings->holds_object ? *grid : sino_sart_grid(views, grid, slab->slice, slab->slices);
  if (!provide_volume(sart, solved, settings->resumes, views->scanner.kind == SINO_BEAM_HELICAL,
                      error) ||
      !solve(sart, views, settings, residual, error))
    return false;
  size_t below = (size_t)(slab->slice + lround((grid->first_z - solved.first_z) / grid->voxel));
  int border = (solved.size - grid->size) / 2;
  SinoShrink crop = {.from = sart->volume + below * slice_voxels(&solved),
                     .to = slab->values,
                     .count = (size_t)slab->slices,
                     .rows = solved.size,
                     .columns = solved.size,
                     .sampling = {border, border, grid->size, grid->size, 1, 1},
                     .scale = (float)(views->unit / (solved.size * solved.voxel))};
  return sino_shrink(sart->queue, &crop, error);
}

SinoSymmetryKind sino_sart_symmetry(const SinoSart *sart) {
  bool has_textures = sino_device_info(sart->queue->device)->backend == SINO_BACKEND_CUDA;
  return has_textures ? sart->cone_shape.symmetry.kind : SINO_SYMMETRY_NONE;
}
