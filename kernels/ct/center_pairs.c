#include "ct/center_pairs.h"

#include <stdlib.h>

#define TURN (2 * SINO_PI)
#define DEGREE (SINO_PI / 180)

enum { MOST_ANGLES = 127, MOST_SEAM_ANGLES = 8 };

static int by_angle(const void *a, const void *b) {
  float left = ((const SinoCenterView *)a)->angle_rad,
        right = ((const SinoCenterView *)b)->angle_rad;
  return (left > right) - (left < right);
}

/* Angles count from `origin_rad`, and except on a helix they are folded into one turn. */
static void sort_views(const SinoViews *views, double origin_rad, SinoCenterView *sorted) {
  for (size_t i = 0; i < views->count; i++) {
    double angle_rad = views->shots[i].angle_rad - origin_rad;
    if (views->scanner.kind != SINO_BEAM_HELICAL)
      angle_rad -= TURN * floor(angle_rad / TURN);
    sorted[i] = (SinoCenterView){views->frames[i], (float)angle_rad};
  }
  qsort(sorted, views->count, sizeof *sorted, by_angle);
}

/* The middle of the widest gap in the turn, or for a helix the first angle. */
static double origin_of(const SinoViews *views, SinoCenterView *sorted) {
  sort_views(views, views->shots[0].angle_rad, sorted);
  double before = sorted[views->count - 1].angle_rad - TURN, widest = 0,
         origin = sorted[0].angle_rad;
  for (size_t i = 0; i < views->count && views->scanner.kind != SINO_BEAM_HELICAL; i++) {
    double gap = sorted[i].angle_rad - before;
    if (gap > widest)
      widest = gap, origin = before + gap / 2;
    before = sorted[i].angle_rad;
  }
  return views->shots[0].angle_rad + origin;
}

/* Repeats of an angle do not count. */
static double mean_step(const SinoCenterView *sorted, size_t count) {
  double length_rad = sorted[count - 1].angle_rad, steps = 0;
  for (size_t i = 1; i < count; i++)
    steps += sorted[i].angle_rad - sorted[i - 1].angle_rad > 0.1 * length_rad / (double)count;
  return length_rad / fmax(steps, 1);
}

static void describe_detector(const SinoViews *views, SinoCenterTask *task) {
  const SinoScanner *scanner = &views->scanner;
  const SinoSampling *sampling = &views->sampling;
  double c = cos(scanner->tilt_rad), s = sin(scanner->tilt_rad),
         aspect = (double)sampling->bin_columns / sampling->bin_rows;
  task->rows = sampling->rows;
  task->columns = sampling->columns;
  task->offsets = views->offsets;
  task->center_row =
      (float)((scanner->center_row - sampling->top + 0.5) / sampling->bin_rows - 0.5);
  task->shear = (float)(s / c / aspect);
  task->slant = (float)(s * c * aspect);
  if (scanner->kind != SINO_BEAM_PARALLEL)
    task->fan_per_column =
        (float)(c * sampling->bin_columns * scanner->pixel / scanner->source_detector);
  if (scanner->kind == SINO_BEAM_HELICAL)
    task->rise_rows_per_rad =
        (float)(c * scanner->feed_per_rad / sino_axis_pixel(scanner) / sampling->bin_rows);
}

SinoCenterArc sino_center_describe(const SinoViews *views, SinoCenterView *sorted,
                                   SinoCenterTask *task) {
  size_t count = views->count;
  describe_detector(views, task);
  sort_views(views, origin_of(views, sorted), sorted);
  for (size_t i = count; i-- > 0;)
    sorted[i].angle_rad -= sorted[0].angle_rad;
  sorted[count] = (SinoCenterView){sorted[0].frame, (float)TURN};

  SinoCenterArc arc = {sorted[count - 1].angle_rad, mean_step(sorted, count)};
  task->widest_gap_rad = (float)fmin(fmax(10 * arc.step_rad, 5 * DEGREE), 50 * DEGREE);
  task->is_round =
      views->scanner.kind != SINO_BEAM_HELICAL && TURN - arc.length_rad <= task->widest_gap_rad;
  task->count = (int)count + task->is_round;
  return arc;
}

/* Spreads the angles over `length_rad` about `middle_rad`, no closer than the views are. */
static SinoCenterPairs spread(double middle_rad, double length_rad, SinoCenterArc arc) {
  int angles = (int)fmin(ceil(length_rad / arc.step_rad), MOST_ANGLES);
  angles = SINO_MAX(angles, 1);
  double step_rad = length_rad / angles, first_rad = middle_rad - (length_rad - step_rad) / 2;
  return (SinoCenterPairs){.angles = angles,
                           .first_rad = {(float)first_rad, (float)(first_rad + SINO_PI)},
                           .step_rad = (float)step_rad};
}

/* More pairs lessen the noise, but extrapolation errs by the width times the cube of the gap. */
static SinoCenterPairs seam(const SinoCenterTask *task, SinoCenterArc arc, double fan_rad) {
  double gap_rad = SINO_PI - arc.length_rad + 2 * fan_rad, widest_rad = cbrt(0.15 / task->columns);
  double more = fmax((widest_rad - gap_rad) / (2 * arc.step_rad), 0);
  return (SinoCenterPairs){.angles = (int)fmin(1 + more, MOST_SEAM_ANGLES),
                           .first_rad = {(float)fan_rad, (float)(arc.length_rad - fan_rad)},
                           .step_rad = (float)arc.step_rad,
                           .is_seam = true,
                           .gap_rad = (float)gap_rad};
}

static SinoCenterPairs choose_angles(const SinoCenterTask *task, SinoCenterArc arc) {
  double widest = fmaxf(task->center, (float)task->columns - 1 - task->center),
         fan_rad = atan(widest * task->fan_per_column);
  /* The angles at which both profiles are whole, and at which a quarter of each is there. */
  double excess = arc.length_rad - SINO_PI, whole = task->is_round ? SINO_PI : excess - 2 * fan_rad,
         partial = excess + fan_rad;
  if (whole >= SINO_PI / 2) {
    SinoCenterPairs pairs = spread(excess / 2, whole, arc);
    pairs.splits_mean = pairs.angles > 1;
    return pairs;
  }
  return partial > arc.step_rad ? spread(excess / 2, partial, arc) : seam(task, arc, fan_rad);
}

static void choose_bands(SinoCenterTask *task, double share) {
  SinoCenterPairs *pairs = &task->pairs;
  double swing = SINO_PI / 2 * fabsf(task->rise_rows_per_rad) +
                 0.5 * task->columns * fabsf(task->slant); /* of a profile about its band's row */
  double usable = fmax(task->rows - 2 * swing, 1),
         height = fmin(fmax(share * task->rows, 4), usable);
  double middle = 0.5 * (task->rows - 1), play = (usable - height) / 2;
  middle = fmin(fmax(task->center_row, middle - play), middle + play);

  int affordable = SINO_CENTER_MAX_PAIRS / (task->columns > 1024 ? 2 : 1),
      most = SINO_MIN(affordable / sino_center_band_pairs(pairs), SINO_CENTER_MAX_BANDS);
  pairs->bands = SINO_MIN(most, (int)ceil(height / 4));
  pairs->band_step = (float)(height / pairs->bands);
  /* Few pairs leave time to read more rows for each. */
  pairs->band_rows = fminf(pairs->band_step, pairs->angles <= MOST_SEAM_ANGLES ? 8 : 4);
  pairs->first_row = (float)(middle - (height - pairs->band_step) / 2);
}

bool sino_center_choose_pairs(SinoCenterTask *task, SinoCenterArc arc, double share) {
  task->pairs = choose_angles(task, arc);
  choose_bands(task, share);
  return task->pairs.gap_rad <= 21 * DEGREE;
}
