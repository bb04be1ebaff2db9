/* Searches a gathered volume for peaks, and judges which are defects. */
#include "ct/detect_axis.h"
#include "ct/detect_state.h"
#include "pulsar/significance.h"

#include <stdlib.h>
#include <string.h>

enum { LEVEL_SAMPLES = 1 << 15, AXIS_VOXELS = 12 };

/* A slab of the largest core has 18,513 voxels, so its sum stays under 2^31 steps. */
static const float STEPS = 1 << 16;
static const SinoScale SCALES[SINO_SCALES] = {{1, 0, 1, 2, 1},  {2, 1, 2, 2, 2},  {3, 2, 2, 2, 2},
                                              {4, 2, 2, 2, 2},  {6, 3, 3, 2, 2},  {8, 4, 4, 2, 3},
                                              {10, 6, 4, 3, 3}, {13, 7, 5, 3, 3}, {16, 8, 5, 3, 4}};
/* For each volume and each of the two searches. */
static const double FALSE_ALARMS = 0.002;
/* How many deviations short of significant a defect may be, and still be listed. */
static const double CONFIRMING = 1.5;
/* The threshold among the rings at the axis, where there are few trials. */
static const double AXIS_THRESHOLD = 4.5;
static const double LEAST_CONTRAST = 0.15;

/* One of the two searches of a volume. */
typedef struct {
  SinoDetectWork work;
  int first_slice; /* of the volume's table, at which the work's begins */
  double log_trials, threshold;
} Search;

/* Cells are cubes of sites where the volume is deep enough, and else broader. */
static SinoLattice lattice_for(const SinoSat3 *table, SinoScale scale) {
  SinoLattice lattice = {.scale = scale};
  const int extent[3] = {table->slices, table->rows, table->columns};
  for (int axis = 0; axis < 3; axis++) {
    int most = axis ? (int)sqrt((double)SINO_CELL_SITES / lattice.cell_sites[0]) : 16;
    lattice.sites[axis] = (extent[axis] - 1) / scale.stride + 1;
    lattice.cells[axis] = (lattice.sites[axis] - 1) / most + 1;
    lattice.cell_sites[axis] = (lattice.sites[axis] - 1) / lattice.cells[axis] + 1;
  }
  return lattice;
}

static SinoBox3 box_of(const int extent[3]) {
  return (SinoBox3){{0, 0, 0}, {extent[0], extent[1], extent[2]}};
}

static bool read_values(SinoDetect *detect, const SinoDetectWork *work, float *values,
                        SinoError *error) {
  SINO_PICK(detect->queue, sino_detect)
      ->run(detect->queue, work, SINO_STEP_READ, box_of(work->extent));
  return sino_queue_download(detect->queue, values, work->values,
                             sino_product(work->extent) * sizeof(float), error);
}

static bool read_box(SinoDetect *detect, const Search *search, SinoBox3 box, float *values,
                     SinoError *error) {
  SinoDetectWork work = search->work;
  work.spacing = 1;
  for (int axis = 0; axis < 3; axis++) {
    work.corner.at[axis] = box.low[axis];
    work.extent[axis] = box.high[axis] - box.low[axis];
  }
  return read_values(detect, &work, values, error);
}

static int descending(const void *a, const void *b) {
  float left = *(const float *)a, right = *(const float *)b;
  return (left < right) - (left > right);
}

/* The part's value is the one above which lies 70% of the mass, however much air there is. */
static bool measure_material(SinoDetect *detect, SinoError *error) {
  Volume *now = &detect->now;
  SinoDetectWork work = detect->work;
  work.table = now->table;
  work.half = 2;
  work.spacing = 1;
  do {
    work.spacing++;
    work.extent[0] = (work.table.slices - 1) / work.spacing + 1;
    work.extent[1] = work.extent[2] = (work.table.rows - 1) / work.spacing + 1;
  } while (sino_product(work.extent) > LEVEL_SAMPLES);
  work.corner.at[0] = (work.table.slices - 1) % work.spacing / 2;
  float *values = detect->patch->values;
  size_t count = sino_product(work.extent), dense = 0;
  if (!read_values(detect, &work, values, error))
    return false;
  qsort(values, count, sizeof *values, descending);
  double mass = 0, above = 0;
  for (size_t i = 0; i < count; i++)
    mass += values[i];
  for (; dense < count && above < 0.7 * mass; dense++) {
    now->material = values[dense];
    above += values[dense];
  }
  while (dense < count && values[dense] > SINO_AIR_SHARE * now->material)
    dense++;
  now->material_share = (float)dense / (float)count;
  return true;
}

static bool make_table(SinoDetect *detect, SinoError *error) {
  SinoDetectTally tally;
  if (!sino_queue_download(detect->queue, &tally, detect->work.tally, sizeof tally, error))
    return false;
  detect->now.table.step = fmaxf(sino_bits_float(tally.largest_bits) / STEPS, 1e-30f);
  sino_sat3_build(detect->queue, &detect->now.table);
  return measure_material(detect, error);
}

/* Any range of a table's slices is a table too. */
static SinoSat3 slices_of(const Volume *volume, int64_t first_bin, int64_t end_bin) {
  SinoSat3 table = volume->table;
  table.entries = sino_sat3_entry(&table, (int)(first_bin - volume->first_bin), 0, 0);
  table.slices = (int)(end_bin - first_bin);
  return table;
}

static int64_t end_bin(const Volume *volume) {
  return volume->first_bin + volume->table.slices;
}

/* The older volume shows the whole of a change that came while the newer was being taken. Along a
 * helix the newer has more in common with this one. */
static const Volume *choose_earlier(const SinoDetect *detect) {
  const Volume *now = &detect->now, *other = &detect->earlier;
  if (detect->next.views.count && sino_views_follow(now->views, detect->next.views) &&
      (!other->views.count || other->first_bin != now->first_bin))
    other = &detect->next;
  return other->views.count && other->first_bin < end_bin(now) && now->first_bin < end_bin(other)
             ? other
             : NULL;
}

/* Compares with `earlier`, or if that is NULL looks for voids and inclusions. */
static Search search_for(const SinoDetect *detect, const Volume *earlier) {
  const Volume *now = &detect->now;
  Search search = {.work = detect->work};
  search.work.table = now->table;
  search.work.material = now->material;
  if (earlier) {
    int64_t first = SINO_MAX(now->first_bin, earlier->first_bin);
    int64_t end = SINO_MIN(end_bin(now), end_bin(earlier));
    search.work.table = slices_of(now, first, end);
    search.work.earlier = slices_of(earlier, first, end);
    search.work.material = fmaxf(now->material, earlier->material);
    search.first_slice = (int)(first - now->first_bin);
  }
  return search;
}

static double log_tail(double deviations) {
  return -0.5 * deviations * deviations - log(deviations * sqrt(2 * SINO_PI));
}

/* Measures the noise, and sets the threshold from the count of trials. */
static void calibrate(SinoDetect *detect, Search *search) {
  SinoDetectWork *work = &search->work;
  SinoNoiseCell *cells = detect->noise;
  double sites = 0;
  for (work->scale = 0; work->scale < SINO_SCALES; work->scale++) {
    SinoLattice *lattice = &work->lattices[work->scale];
    *lattice = lattice_for(&work->table, SCALES[work->scale]);
    lattice->noise = cells;
    cells += sino_product(lattice->cells);
    sites += (double)sino_product(lattice->sites);
    SINO_PICK(detect->queue, sino_detect)->measure(detect->queue, work);
  }
  double signs = (double)work->wants_voids + (double)work->wants_inclusions;
  double trials = sites * (work->earlier.entries ? 2 : signs * detect->now.material_share);
  search->log_trials = log(fmax(trials, 100));
  search->threshold = sino_sigma(log(FALSE_ALARMS) - search->log_trials);
  work->least_deviations = (float)(search->threshold - CONFIRMING);
}

/* That of a matched filter in white noise, which is highest at the scale that fits best. */
static double strength_of(const SinoPeak3 *peak) {
  return fabsf(peak->contrast) * pow(2 * SCALES[peak->scale].half + 1, 1.5);
}

static int by_strength(const void *a, const void *b) {
  double left = strength_of(a), right = strength_of(b);
  return left != right ? (left < right) - (left > right) : memcmp(a, b, sizeof(SinoSite3));
}

/* Raises the bar until there is room for all that pass it. */
static bool list_peaks(SinoDetect *detect, const Search *search, size_t *count, SinoError *error) {
  SinoDetectWork work = search->work;
  for (;;) {
    SinoDetectTally tally;
    sino_queue_clear(detect->queue, work.tally, sizeof tally);
    for (work.scale = 0; work.scale < SINO_SCALES; work.scale++)
      SINO_PICK(detect->queue, sino_detect)
          ->run(detect->queue, &work, SINO_STEP_SEARCH, box_of(work.lattices[work.scale].sites));
    if (!sino_queue_download(detect->queue, &tally, work.tally, sizeof tally, error))
      return false;
    *count = tally.peaks;
    if (tally.peaks <= work.capacity)
      break;
    detect->findings.is_cut_short = true;
    work.least_deviations *= 1.3f;
  }
  if (*count && !sino_queue_download(detect->queue, detect->peaks, work.peaks,
                                     *count * sizeof(SinoPeak3), error))
    return false;
  qsort(detect->peaks, *count, sizeof(SinoPeak3), by_strength);
  return true;
}

/* The unbinned index of the centre of a search's voxel 0, and the step to the next. */
static void place_axis(const SinoDetect *detect, const Search *search, int axis, double *origin,
                       double *step) {
  *step = axis ? detect->work.bin : detect->work.bin_slices;
  *origin = 0.5 * (*step - 1) + (axis ? 0 : detect->now.skipped + *step * search->first_slice);
}

static void set_place(const SinoDetect *detect, const Search *search, const double binned[3],
                      SinoDefect *defect) {
  for (int axis = 0; axis < 3; axis++) {
    double origin = 0, step = 0;
    place_axis(detect, search, axis, &origin, &step);
    defect->voxel[axis] = origin + step * binned[axis];
  }
}

static bool read_patch(SinoDetect *detect, const Search *search, SinoBox3 box, SinoSite3 peak,
                       SinoError *error) {
  SinoPatch *patch = detect->patch;
  for (int axis = 0; axis < 3; axis++) {
    patch->extent[axis] = box.high[axis] - box.low[axis];
    patch->peak.at[axis] = peak.at[axis] - box.low[axis];
  }
  return read_box(detect, search, box, patch->values, error);
}

/* The level of a patch around its peak. */
static float level_around(const Search *search, const SinoPeak3 *peak) {
  return search->work.earlier.entries ? 0 : peak->around;
}

/* Near the axis, a peak is no more significant than the rings there allow. */
static bool allow_for_rings(SinoDetect *detect, const Search *search, SinoPeak3 *peak,
                            SinoError *error) {
  if (sino_radius_of(&search->work, peak->site) >= AXIS_VOXELS)
    return true;
  const SinoScale *scale = &SCALES[peak->scale];
  SinoBox3 column = sino_axis_column(peak->site, scale, search->work.table.slices);
  if (!read_patch(detect, search, column, peak->site, error))
    return false;
  double deviations = sino_axis_deviations(detect->patch, scale, copysignf(1, peak->contrast),
                                           level_around(search, peak));
  peak->deviations =
      fminf(peak->deviations, (float)(deviations * search->threshold / AXIS_THRESHOLD));
  return true;
}

/* Takes a larger patch if the defect does not end within the first. The outline's centroid is in
 * the search's voxels, and its diameter is 0 if nothing stands out. */
static bool outline_peak(SinoDetect *detect, const Search *search, const SinoPeak3 *peak,
                         SinoOutline *outline, SinoError *error) {
  SinoPatch *patch = detect->patch;
  const SinoScale *scale = &SCALES[peak->scale];
  patch->is_flat = sino_is_flat(&search->work.table);
  for (int half = SINO_MIN(2 * scale->half + 4, SINO_MAX_PATCH_HALF);;
       half = SINO_MIN(2 * half, SINO_MAX_PATCH_HALF)) {
    SinoBox3 box = sino_cube(peak->site, half);
    if (patch->is_flat) {
      box.low[0] = 0;
      box.high[0] = search->work.table.slices;
    }
    if (!read_patch(detect, search, box, peak->site, error))
      return false;
    sino_outline(patch, scale, copysignf(1, peak->contrast), level_around(search, peak), outline);
    for (int axis = 0; axis < 3; axis++)
      outline->centroid[axis] += box.low[axis];
    if (!outline->is_open || half == SINO_MAX_PATCH_HALF || half > 4 * scale->half + 4)
      return true;
  }
}

/* Near the axis a ring is too small to be known by its shape. It lies in one detector row. */
static bool may_be_ring(const Search *search, const SinoOutline *outline) {
  double radius =
      hypot(outline->centroid[1] - search->work.axis, outline->centroid[2] - search->work.axis);
  if (sino_is_flat(&search->work.table))
    return radius < 4 && outline->diameter < 5;
  return radius < AXIS_VOXELS && outline->slices == 1;
}

/* Lists a defect, unless one so far explains it. One that is the same thing gains its sigma. */
static void add_defect(SinoDetect *detect, const SinoDefect *defect) {
  for (size_t i = 0; i < detect->findings.count; i++) {
    SinoDefect *cause = &detect->defects[i];
    if (!sino_defect_explains(cause, defect))
      continue;
    if (cause->kind == defect->kind &&
        sino_defect_distance(cause, defect) < cause->diameter_voxels / 2) {
      cause->sigma = fmax(cause->sigma, defect->sigma);
      cause->is_significant = cause->is_significant || defect->is_significant;
    }
    return;
  }
  if (detect->findings.count == SINO_MAX_DEFECTS)
    detect->findings.is_cut_short = true;
  else
    detect->defects[detect->findings.count++] = *defect;
}

static bool consider_peak(SinoDetect *detect, const Search *search, const SinoPeak3 *peak,
                          SinoError *error) {
  bool is_change = search->work.earlier.entries != NULL;
  SinoDefect defect = {.kind = peak->contrast > 0 ? SINO_DEFECT_INCLUSION : SINO_DEFECT_VOID,
                       .sigma = sino_sigma(search->log_trials + log_tail(peak->deviations)),
                       .is_significant = peak->deviations >= search->threshold};
  SinoOutline outline;
  if (!outline_peak(detect, search, peak, &outline, error))
    return false;
  defect.kind = is_change ? SINO_DEFECT_CHANGE : defect.kind;
  defect.diameter_voxels = outline.diameter * detect->shape.bin;
  defect.difference = outline.difference;
  defect.material = is_change ? peak->around : outline.material;
  set_place(detect, search, outline.centroid, &defect);
  if (copysign(1, peak->contrast) * defect.difference < LEAST_CONTRAST * defect.material ||
      (outline.is_open && !is_change) || may_be_ring(search, &outline))
    return true;
  add_defect(detect, &defect);
  return true;
}

static bool run_search(SinoDetect *detect, const Volume *earlier, SinoError *error) {
  Search search = search_for(detect, earlier);
  size_t count = 0;
  if (!(search.work.material > 0))
    return true;
  calibrate(detect, &search);
  if (!list_peaks(detect, &search, &count, error))
    return false;
  for (SinoPeak3 *peak = detect->peaks; peak < detect->peaks + count; peak++)
    if (!allow_for_rings(detect, &search, peak, error) ||
        (peak->deviations >= search.work.least_deviations &&
         !consider_peak(detect, &search, peak, error)))
      return false;
  return true;
}

static int by_sigma(const void *a, const void *b) {
  const SinoDefect *left = a, *right = b;
  return (left->sigma < right->sigma) - (left->sigma > right->sigma);
}

bool sino_detect_find(SinoDetect *detect, SinoFindings *findings, SinoError *error) {
  detect->findings = (SinoFindings){.defects = detect->defects};
  detect->compared = choose_earlier(detect);
  if (detect->compared)
    detect->findings.earlier = detect->compared->views;
  if (!make_table(detect, error) ||
      (detect->compared && !run_search(detect, detect->compared, error)) ||
      ((detect->work.wants_voids || detect->work.wants_inclusions) &&
       !run_search(detect, NULL, error)))
    return false;
  qsort(detect->defects, detect->findings.count, sizeof(SinoDefect), by_sigma);
  *findings = detect->findings;
  return true;
}

bool sino_detect_cut(SinoDetect *detect, const SinoDefect *defect, SinoDefectCuts *cuts,
                     SinoError *error) {
  Search search = search_for(detect, defect->kind == SINO_DEFECT_CHANGE ? detect->compared : NULL);
  int half =
      SINO_MIN((int)(defect->diameter_voxels / detect->shape.bin) + 9, SINO_MAX_CUT_SIDE / 2);
  cuts->side = 2 * half + 1;
  SinoSite3 centre;
  for (int axis = 0; axis < 3; axis++) {
    double origin = 0, step = 0;
    place_axis(detect, &search, axis, &origin, &step);
    centre.at[axis] = (int)lround((defect->voxel[axis] - origin) / step);
  }
  for (int axis = 0; axis < 3; axis++) {
    SinoBox3 box = sino_cube(centre, half);
    box.low[axis] = centre.at[axis];
    box.high[axis] = centre.at[axis] + 1;
    if (!read_box(detect, &search, box, cuts->values[axis], error))
      return false;
  }
  return true;
}
