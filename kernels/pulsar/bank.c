/* At one rate, a track less its mean is P u + Q v, where u is the centred cosine and v the sine,
 * each scaled to a root mean square of 1. Distance in (P, Q) is then distance between tracks, in
 * bins, however little of an orbit the window holds. So (P, Q) lie on a square lattice, and for
 * each point the range of rates is halved until its ends draw the same track. */
#include "pulsar/bank.h"

#include <math.h>
#include <stdlib.h>

#define SPACING_BINS 0.7
enum { MAX_HALVINGS = 12, RATES = (1 << (MAX_HALVINGS + 1)) + 1 };

typedef struct {
  bool known;
  double rate_rad, mean_cos;
  double rms[2];    /* of the centred cosine, and of the sine */
  double slope[2];  /* their root-mean-square slopes */
  double bend[2];   /* what a unit of rate changes in u and v, and no other P or Q could */
  double max_swing; /* v / c */
} Rate;

typedef struct {
  const SinoDpsShape *shape;
  const SinoOrbitBounds *bounds;
  double max_slope;
  size_t end_bin, max_count, capacity;
  Rate *rates; /* RATES of them, evenly spaced and measured when first used */
  SinoBank *bank;
} Builder;

static Rate measure_rate(const SinoDpsShape *shape, const SinoOrbitBounds *bounds, double rate) {
  double rows = (double)shape->rows, middle = 0.5 * (rows - 1), mean_cos = 0, mean_change = 0;
  for (size_t row = 0; row < shape->rows; row++) {
    double x = (double)row - middle;
    mean_cos += cos(rate * x) / rows;
    mean_change += x * sin(rate * x) / rows;
  }
  double square[2] = {0}, cross[2] = {0}, change_square[2] = {0};
  for (size_t row = 0; row < shape->rows; row++) {
    double x = (double)row - middle;
    double basis[2] = {cos(rate * x) - mean_cos, sin(rate * x)};
    double change[2] = {x * sin(rate * x) - mean_change, x * cos(rate * x)};
    for (int i = 0; i < 2; i++) {
      square[i] += basis[i] * basis[i] / rows;
      cross[i] += basis[i] * change[i] / rows;
      change_square[i] += change[i] * change[i] / rows;
    }
  }
  double pb_s = 2 * SINO_PI * shape->row_s / rate, sinc = sin(rate * rows) / (rate * rows);
  Rate result = {.known = true,
                 .rate_rad = rate,
                 .mean_cos = mean_cos,
                 .slope = {rate * sqrt(fmax(0.5 - 0.5 * sinc, 0)), rate * sqrt(0.5 + 0.5 * sinc)},
                 .max_swing = sino_orbit_swing_limit(bounds, pb_s)};
  for (int i = 0; i < 2; i++) {
    square[i] = fmax(square[i], 1e-30);
    result.rms[i] = sqrt(square[i]);
    result.bend[i] = sqrt(fmax(change_square[i] - cross[i] * cross[i] / square[i], 0) / square[i]);
  }
  return result;
}

static const Rate *rate_at(Builder *builder, int index) {
  Rate *rate = &builder->rates[index];
  if (!rate->known) {
    double low = 1 / builder->bounds->pb_high_s, high = 1 / builder->bounds->pb_low_s;
    double orbits_per_s = low + (high - low) * index / (RATES - 1);
    *rate = measure_rate(builder->shape, builder->bounds,
                         2 * SINO_PI * builder->shape->row_s * orbits_per_s);
  }
  return rate;
}

/* What the lattice cell (i, j) needs over a range of rates. */
typedef struct {
  double first_bin; /* the lowest at which an orbit falls in the cell */
  double slope;     /* the least in the cell */
  double bend;      /* the most that a unit of rate changes its track */
} Needs;

static void include_rate(Needs *needs, const Rate *rate, int i, int j) {
  double p = fmax(i - 0.5, 0) * SPACING_BINS / rate->rms[0];
  double q = fmax(j - 0.5, 0) * SPACING_BINS / rate->rms[1];
  needs->first_bin = fmin(needs->first_bin, i || j ? hypot(p, q) / rate->max_swing : 0);
  needs->slope = fmin(needs->slope, hypot(p * rate->slope[0], q * rate->slope[1]));
  needs->bend = fmax(needs->bend, SPACING_BINS * hypot(i * rate->bend[0], j * rate->bend[1]));
}

static bool add(Builder *builder, SinoTemplate track, SinoError *error) {
  SinoBank *bank = builder->bank;
  if (bank->count > builder->max_count)
    return true;
  if (bank->count == builder->capacity) {
    builder->capacity = 2 * builder->capacity + 256;
    SinoTemplate *grown = realloc(bank->templates, builder->capacity * sizeof *grown);
    if (!grown)
      return SINO_FAIL(error, "out of host memory for %zu templates.", builder->capacity);
    bank->templates = grown;
  }
  bank->templates[bank->count++] = track;
  return true;
}

static bool add_quadrants(Builder *builder, const Rate *rate, double p, double q, double first_bin,
                          SinoError *error) {
  uint32_t step = (uint32_t)first_bin / SINO_BANK_STEP * SINO_BANK_STEP;
  for (int p_sign = 1; p_sign >= (p > 0 ? -1 : 1); p_sign -= 2)
    for (int q_sign = 1; q_sign >= (q > 0 ? -1 : 1); q_sign -= 2) {
      SinoTemplate track = {(float)rate->rate_rad, (float)(p_sign * p), (float)(q_sign * q),
                            (float)(-p_sign * p * rate->mean_cos), step};
      if (!add(builder, track, error))
        return false;
    }
  return true;
}

/* Covers lattice point (i, j), and its mirror images, over all rates. */
static bool cover_point(Builder *builder, int i, int j, SinoError *error) {
  struct {
    int low, high;
  } pending[MAX_HALVINGS + 2] = {{0, RATES - 1}};
  for (int depth = 1; depth > 0;) {
    int low = pending[depth - 1].low, high = pending[depth - 1].high, half = (low + high) / 2;
    const Rate *rates[] = {rate_at(builder, half), rate_at(builder, low), rate_at(builder, high)};
    depth--;
    Needs needs = {INFINITY, INFINITY, 0};
    for (size_t k = 0; k < SINO_COUNT(rates); k++)
      include_rate(&needs, rates[k], i, j);
    if (needs.first_bin >= (double)builder->end_bin || needs.slope > builder->max_slope)
      continue;

    double p = i * SPACING_BINS / rates[0]->rms[0], q = j * SPACING_BINS / rates[0]->rms[1];
    if (high - low > 2 &&
        needs.bend * (rates[2]->rate_rad - rates[1]->rate_rad) > 1.4 * SPACING_BINS) {
      pending[depth].low = half, pending[depth++].high = high;
      pending[depth].low = low, pending[depth++].high = half;
    } else if (!add_quadrants(builder, rates[0], p, q, needs.first_bin, error)) {
      return false;
    }
  }
  return true;
}

static bool cover_lattice(Builder *builder, SinoError *error) {
  const SinoBank *bank = builder->bank;
  for (int i = 0;; i++)
    for (int j = 0;; j++) {
      size_t before = bank->count;
      if (!cover_point(builder, i, j, error))
        return false;
      if (bank->count == before && j == 0) /* points further out need still more */
        return true;
      if (bank->count == before)
        break;
    }
}

bool sino_bank_make(SinoBank *bank, const SinoDpsShape *shape, const SinoOrbitBounds *bounds,
                    double max_slope, size_t end_bin, size_t max_count, SinoError *error) {
  *bank = (SinoBank){0};
  Builder builder = {.shape = shape,
                     .bounds = bounds,
                     .max_slope = max_slope,
                     .end_bin = end_bin,
                     .max_count = max_count,
                     .rates = sino_calloc(RATES, sizeof(Rate), error),
                     .bank = bank};
  bool ok = builder.rates && cover_lattice(&builder, error);
  free(builder.rates);
  if (!ok)
    sino_bank_clear(bank);
  return ok;
}

double sino_bank_voxels(const SinoBank *bank, size_t first_bin, size_t end_bin) {
  double voxels = 0;
  for (size_t i = 0; i < bank->count; i++) {
    size_t first = SINO_MAX(first_bin, bank->templates[i].first_bin);
    voxels += first < end_bin ? (double)(end_bin - first) : 0;
  }
  return voxels;
}

void sino_bank_clear(SinoBank *bank) {
  free(bank->templates);
  *bank = (SinoBank){0};
}

double sino_bank_slope_per_bin(const SinoDpsShape *shape, const SinoOrbitBounds *bounds) {
  Rate fastest = measure_rate(shape, bounds, 2 * SINO_PI * shape->row_s / bounds->pb_low_s);
  return fastest.max_swing * fmax(fastest.slope[0], fastest.slope[1]);
}

SinoOrbit sino_template_orbit(const SinoTemplate *track, const SinoDpsShape *shape, size_t bin,
                              int harmonic) {
  double rate = track->rate_rad / shape->row_s, centre = (double)bin + track->offset;
  double middle_s = 0.5 * (double)shape->rows * shape->row_s;
  return (SinoOrbit){.f0_hz = centre * shape->bin_hz / harmonic,
                     .pb_s = 2 * SINO_PI / rate,
                     .a1_lts = hypotf(track->p, track->q) / (centre * rate),
                     .tasc_s = middle_s - atan2f(-track->q, -track->p) / rate};
}
