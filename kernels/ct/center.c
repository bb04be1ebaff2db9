/* A search over all columns finds where the pairs' slopes mirror each other best. Newton's method
 * then refines that at each scale of smoothing: fine scales suit sharp and dense views, and coarse
 * ones noisy or sparse views. Each counts by how well the parts of the detector agree in it. */
#include "ct/center_pairs.h"

#include <stdlib.h>

enum {
  SEARCH_SAMPLES = 256,
  MOST_SEGMENTS = 16,
  FEWEST_SEGMENTS = 4,
  FINEST_RADIUS = 3, /* in columns */
  SAMPLES_A_RADIUS = 3,
  SURE_SCORE = 2,
  BIAS_DISTRUST = 8, /* in weighting scales, since bias does not average out as noise does */
};

/* Of smoothed white noise, in radii: how far its slope stays alike, and its bend over its slope. */
#define NOISE_LENGTH 0.6
#define NOISE_BEND 3.7

enum { VIEWS, PROFILES, STEPS, SLOPES, MATCHES, FITS, PARTS };

typedef struct {
  SinoQueue *queue;
  SinoCenterTask task;
  SinoCenterArc arc;
  SinoCenterMatch matches[4 * SEARCH_SAMPLES];
  SinoCenterFit fits[SINO_CENTER_MAX_PAIRS * MOST_SEGMENTS];
  SinoCenterView sorted[];
} Finder;

/* In the frame's columns. */
typedef struct {
  double column, error;
} Estimate;

static const Estimate UNKNOWN = {0, INFINITY};

static size_t part_bytes(int part, SinoSampling sampling, size_t views) {
  const size_t pairs = SINO_CENTER_MAX_PAIRS,
               profiles = 2 * pairs * (size_t)sampling.columns * sizeof(float);
  const size_t bytes[PARTS] = {[VIEWS] = (views + 1) * sizeof(SinoCenterView),
                               [PROFILES] = profiles,
                               [STEPS] = profiles,
                               [SLOPES] = 2 * pairs * SEARCH_SAMPLES * sizeof(float),
                               [MATCHES] = sizeof((Finder *)NULL)->matches,
                               [FITS] = sizeof((Finder *)NULL)->fits};
  return bytes[part];
}

size_t sino_center_bytes(SinoSampling sampling, size_t views) {
  size_t sum = 0;
  for (int part = 0; part < PARTS; part++)
    sum += sino_round_up(part_bytes(part, sampling, views), 512);
  return sum;
}

static void run(Finder *finder, SinoCenterStage stage, int items) {
  SINO_PICK(finder->queue, sino_center)->run(finder->queue, &finder->task, stage, items);
}

static int pair_count(const SinoCenterTask *task) {
  return task->pairs.bands * sino_center_band_pairs(&task->pairs);
}

/* A failure stays with the queue, and leaves a table in which nothing is found. */
static void fetch(Finder *finder, void *to, const void *from, size_t bytes) {
  if (!sino_queue_download(finder->queue, to, from, bytes, NULL))
    memset(to, 0, bytes);
}

static void gather(Finder *finder) {
  const SinoCenterTask *task = &finder->task;
  run(finder, SINO_CENTER_PROFILES, task->pairs.bands * task->pairs.angles * 2 * task->columns);
  run(finder, SINO_CENTER_STEPS, task->pairs.bands * 2 * task->columns);
}

static double correlation(SinoCenterMatch match) {
  return match.energy > 0 ? match.product / match.energy : 0;
}

/* A bound below the correlation that chance does not reach, on Fisher's scale. Each of the match's
 * samples may be there `repeats` times. */
static double confidence(const SinoCenterTask *task, SinoCenterMatch match, double repeats) {
  double freedom =
      fmax(match.count * task->stride / (NOISE_LENGTH * task->radius * repeats) - 3, 1e-3);
  return atanh(fmin(fmax(correlation(match), 0), 0.99)) - 5 / sqrt(freedom);
}

typedef struct {
  double column, score;
} Candidate;

/* Where profiles keep their mean, one feature may match another by chance, so a match that leaves
 * out much of what they show counts for less. */
static void keep_best(const SinoCenterTask *task, const SinoCenterMatch *matches, double repeats,
                      bool keep_mean, Candidate *best) {
  int sums = 2 * task->samples - 1;
  float most = 0;
  for (int sum = 0; sum < sums; sum++)
    most = fmaxf(most, matches[sum].energy);
  for (int sum = 0; sum < sums && most > 0; sum++) {
    double score = confidence(task, matches[sum], repeats) *
                   (keep_mean ? sqrtf(matches[sum].energy / most) : 1);
    if (score > best->score)
      *best = (Candidate){task->radius + 0.5 * sum * task->stride, score};
  }
}

/* The column is NaN if nothing matches. Bands are never taken as independent, since they may show
 * the same outline. Rings show twice in every pair that keeps its mean, but unlike an object they
 * are white: their slopes' energy falls as the radius grows. */
static Candidate search(Finder *finder) {
  SinoCenterTask *task = &finder->task;
  const SinoCenterPairs *pairs = &task->pairs;
  Candidate best = {NAN, 0};
  double white = NAN;
  task->stride = fmaxf((float)task->columns / SEARCH_SAMPLES, 1);
  for (int strides = SAMPLES_A_RADIUS; strides < SEARCH_SAMPLES / 8; strides *= 2) {
    task->radius = (float)strides * task->stride;
    task->samples = (int)((float)(task->columns - 1) / task->stride) - 2 * strides + 1;
    if (task->samples < 1)
      break;
    int sums = 2 * task->samples - 1;
    run(finder, SINO_CENTER_SLOPES, 2 * pair_count(task) * task->samples);
    run(finder, SINO_CENTER_MATCHES, 2 * sums);
    fetch(finder, finder->matches, task->matches, 2 * (size_t)sums * sizeof *task->matches);

    const SinoCenterMatch *whole = &finder->matches[task->samples - 1];
    double level = task->radius * whole->energy / whole->count;
    white = isnan(white) ? level : white;
    bool may_be_rings = !pairs->splits_mean && !(level > 4 * white);
    double shared =
        pairs->splits_mean ? 1.6 : 1; /* neighbours are interpolated from the same views */
    keep_best(task, finder->matches, pairs->bands * (may_be_rings ? 2 * pairs->angles : shared),
              !pairs->splits_mean, &best);
    keep_best(task, finder->matches + sums, 2 * pairs->bands, true, &best);
  }
  return best;
}

typedef struct {
  double pull, stiffness;
} Spring;

typedef struct {
  Spring whole, segments[MOST_SEGMENTS], bands[SINO_CENTER_MAX_BANDS];
  double variance, chance; /* of the whole pull: from noise against signal, and against noise */
} Balance;

static void add_fit(Spring *spring, double weight, const SinoCenterFit *fit) {
  spring->pull += weight * fit->pull;
  spring->stiffness += weight * fit->stiffness;
}

/* Adds `count` pairs of one band, weighted so that empty or ill-matched rows do no harm. */
static void add_pairs(const SinoCenterTask *task, const SinoCenterFit *fits, int count, int band,
                      Balance *balance) {
  SinoCenterMatch match = {0};
  for (int i = 0; i < count * task->segments; i++) {
    match.product += fits[i].match.product;
    match.energy += fits[i].match.energy;
    match.count += fits[i].match.count;
  }
  double likeness = fmin(correlation(match), 0.9999), stiffness = 0;
  if (!(likeness > 0))
    return;
  double mismatch = (1 - likeness) * match.energy / match.count, weight = likeness / mismatch;
  for (int i = 0; i < count * task->segments; i++) {
    add_fit(&balance->whole, weight, &fits[i]);
    add_fit(&balance->segments[i % task->segments], weight, &fits[i]);
    add_fit(&balance->bands[band], weight, &fits[i]);
    stiffness += fits[i].stiffness;
  }
  double noise = weight * weight * mismatch * NOISE_LENGTH * SAMPLES_A_RADIUS;
  balance->variance += noise * fmax(stiffness, 0);
  balance->chance += noise * match.count * mismatch * pow(NOISE_BEND / task->radius, 2);
}

/* The error that shows when each part is left out in turn. */
static double jackknife(Spring whole, const Spring *parts, int count) {
  double sum = 0;
  for (const Spring *part = parts; part < parts + count; part++) {
    double rest = fmax(whole.stiffness - part->stiffness, 0.1 * whole.stiffness);
    sum += pow((part->pull - part->stiffness * whole.pull / whole.stiffness) / rest, 2);
  }
  return sqrt(sum);
}

static Estimate settle(const SinoCenterTask *task, const Balance *balance) {
  Spring whole = balance->whole;
  /* In few pairs, noise alone may seem stiff at a fine scale. */
  double least =
      task->pairs.splits_mean ? 0 : 8 * NOISE_BEND / task->radius * sqrt(balance->chance);
  if (!(whole.stiffness > least && fabs(whole.pull) < whole.stiffness * task->radius / 4))
    return UNKNOWN;
  double scatter = fmax(jackknife(whole, balance->segments, task->segments),
                        jackknife(whole, balance->bands, task->pairs.bands));
  return (Estimate){
      task->center - whole.pull / whole.stiffness,
      fmax(fmax(scatter, sqrt(balance->variance + balance->chance) / whole.stiffness), 0.01)};
}

static Estimate newton_step(Finder *finder, double center, double radius) {
  SinoCenterTask *task = &finder->task;
  double span = 2 * (fmin(center, task->columns - 1 - center) - radius);
  if (span < 2 * radius)
    return UNKNOWN;
  task->segments = (int)fmin(fmax(span / radius, FEWEST_SEGMENTS), MOST_SEGMENTS);
  task->center = (float)center;
  task->radius = (float)radius;
  task->stride = (float)(radius / SAMPLES_A_RADIUS);
  task->samples = (int)(span / task->stride) + 1;
  int items = pair_count(task) * task->segments, in_band = sino_center_band_pairs(&task->pairs);
  run(finder, SINO_CENTER_FITS, items);
  fetch(finder, finder->fits, task->fits, (size_t)items * sizeof *task->fits);

  Balance balance = {0};
  for (int pair = 0, alike = 0; pair < pair_count(task); pair += alike) {
    bool is_mean = pair % in_band == task->pairs.angles;
    alike = is_mean || task->pairs.is_seam ? 1 : task->pairs.angles;
    add_pairs(task, finder->fits + (ptrdiff_t)pair * task->segments, alike, pair / in_band,
              &balance);
  }
  return settle(task, &balance);
}

/* What a scale may miss by when features move between views by more than it smooths. All segments
 * may share that, but it cancels over a wide range of angles. */
static double motion_error(const Finder *finder, double overlap, double radius) {
  const SinoCenterPairs *pairs = &finder->task.pairs;
  double gap_rad = pairs->is_seam ? pairs->gap_rad : finder->arc.step_rad / 2,
         motion = pairs->splits_mean ? 0 : 0.1 * overlap * gap_rad,
         blur = pow(3 * motion / radius, 2);
  bool lacks_wedge = gap_rad > 3 * finder->arc.step_rad;
  return (lacks_wedge ? 1 : 0.25) * motion * blur / (1 + blur);
}

/* The scales share their noise, so together they are taken as no surer than the best. */
static Estimate refine(Finder *finder, double start) {
  Estimate result = {start, INFINITY};
  double overlap = 2 * fmin(start, finder->task.columns - 1 - start), weights = 0;
  double widest = overlap / (FEWEST_SEGMENTS + 2.5);
  for (int scale = 0; ldexp(widest, -scale) >= FINEST_RADIUS / 1.5; scale++) {
    double radius = fmax(ldexp(widest, -scale), FINEST_RADIUS);
    Estimate step = newton_step(finder, result.column, radius);
    if (isfinite(step.error) && fabs(step.column - result.column) > 0.01 * radius)
      step = newton_step(finder, step.column, radius);
    if (!isfinite(step.error))
      continue;
    double bias = motion_error(finder, overlap, radius),
           weight = 1 / (pow(step.error, 2) + pow(BIAS_DISTRUST * bias, 2));
    weights += weight;
    result.column += (step.column - result.column) * weight / weights;
    result.error = fmin(result.error, hypot(step.error, bias));
  }
  return result;
}

/* Where the views `inward_rad` from the ends of the arc match, as they are. */
static double match_ends(Finder *finder, SinoCenterPairs seam, float inward_rad) {
  seam.is_seam = false;
  seam.angles = 1;
  seam.first_rad[0] += inward_rad;
  seam.first_rad[1] -= inward_rad;
  finder->task.pairs = seam;
  gather(finder);
  double rough = search(finder).column;
  return isnan(rough) ? NAN : refine(finder, rough).column;
}

/* An object off the axis crosses the seam sideways, and extrapolation must follow it. */
static float measure_drift(Finder *finder) {
  SinoCenterTask *task = &finder->task;
  const SinoCenterPairs seam = task->pairs;
  float inward_rad = fmaxf(seam.gap_rad, seam.step_rad);
  double drift = (match_ends(finder, seam, inward_rad) - match_ends(finder, seam, 0)) / inward_rad;
  task->pairs = seam;
  return fabs(drift) < task->columns ? (float)drift : 0;
}

/* Where features move every way, the drift may be one feature's, and worse than none. */
static void choose_drift(Finder *finder) {
  SinoCenterTask *task = &finder->task;
  float center = task->center, drifts[] = {0, measure_drift(finder)};
  double scores[SINO_COUNT(drifts)];
  task->center = center;
  for (size_t i = 0; i < SINO_COUNT(drifts); i++) {
    task->drift_per_rad = drifts[i];
    gather(finder);
    scores[i] = search(finder).score;
  }
  task->drift_per_rad = drifts[scores[1] > scores[0]];
}

/* An error in `center` turns both profiles of a pair alike, so a rough one will do. */
static Candidate search_about(Finder *finder, double center, double share) {
  finder->task.center = (float)center;
  if (!sino_center_choose_pairs(&finder->task, finder->arc, share))
    return (Candidate){NAN, 0};
  if (finder->task.pairs.is_seam)
    choose_drift(finder);
  gather(finder);
  return search(finder);
}

/* A tilt makes the rows depend on the centre, so an offset detector needs guesses of its own. */
static double guess(Finder *finder, double share) {
  static const double places[] = {0.5, 0.1, 0.9};
  SinoCenterTask *task = &finder->task;
  Candidate best = {NAN, 0};
  task->is_guess = true;
  for (size_t i = 0; i < SINO_COUNT(places); i++) {
    Candidate next = search_about(finder, places[i] * (task->columns - 1), share);
    best = next.score > best.score ? next : best;
    if (task->slant == 0 || !task->pairs.splits_mean || best.score > SURE_SCORE)
      break;
  }
  task->is_guess = false;
  return best.column;
}

static Estimate estimate(Finder *finder, double share) {
  double rough = guess(finder, share);
  if (!isnan(rough) && (finder->task.fan_per_column != 0 || finder->task.slant != 0))
    rough = search_about(finder, rough, share).column;
  return isnan(rough) ? UNKNOWN : refine(finder, rough);
}

/* Rows near the central one are best: there a cone's rays meet, and an unknown tilt does no harm.
 */
static SinoCenter find(Finder *finder, const SinoViews *views) {
  const SinoSampling *sampling = &views->sampling;
  Estimate best = estimate(finder, 1.0 / 16);
  if (best.error > 0.08 && sampling->rows > 4) {
    Estimate wide = estimate(finder, 1);
    best = wide.error < best.error ? wide : best;
  }
  return (SinoCenter){sampling->left + (best.column + 0.5) * sampling->bin_columns - 0.5,
                      hypot(best.error, 0.02) * sampling->bin_columns,
                      best.error < fmax(0.5, sampling->columns / 1000.0)};
}

static bool prepare(Finder *finder, const SinoViews *views, SinoError *error) {
  size_t bytes[PARTS];
  void *parts[PARTS];
  for (int part = 0; part < PARTS; part++)
    bytes[part] = part_bytes(part, views->sampling, views->count);
  if (!sino_queue_workspace_parts(finder->queue, bytes, parts, PARTS, error))
    return false;
  finder->task = (SinoCenterTask){.views = parts[VIEWS],
                                  .profiles = parts[PROFILES],
                                  .steps = parts[STEPS],
                                  .slopes = parts[SLOPES],
                                  .matches = parts[MATCHES],
                                  .fits = parts[FITS]};
  finder->arc = sino_center_describe(views, finder->sorted, &finder->task);
  sino_queue_upload(finder->queue, parts[VIEWS], finder->sorted, bytes[VIEWS]);
  return true;
}

bool sino_center_find(SinoQueue *queue, const SinoViews *views, SinoCenter *found,
                      SinoError *error) {
  *found = (SinoCenter){0.5 * (views->scanner.columns - 1), INFINITY, false};
  if (views->count < 2)
    return true;
  Finder *finder =
      sino_calloc(1, sizeof *finder + part_bytes(VIEWS, views->sampling, views->count), error);
  if (!finder)
    return false;
  finder->queue = queue;
  bool ok = prepare(finder, views, error);
  SinoCenter center = ok ? find(finder, views) : *found;
  if (center.is_found)
    *found = center;
  free(finder);
  return ok && sino_queue_finish(queue, error);
}
