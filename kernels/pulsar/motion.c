#include "pulsar/motion.h"

#include <math.h>

enum { N = SINO_COORDINATES };

static double square(double value) {
  return value * value;
}

SinoMotion sino_motion_of(const SinoOrbit *orbit, double span_s) {
  double rate = 2 * SINO_PI / orbit->pb_s, angle = rate * (0.5 * span_s - orbit->tasc_s);
  double swing_hz = orbit->f0_hz * orbit->a1_lts * rate;
  return (SinoMotion){{orbit->f0_hz - swing_hz * cos(angle), swing_hz * rate * sin(angle),
                       swing_hz * rate * rate * cos(angle), rate * rate}};
}

SinoOrbit sino_motion_orbit(const SinoMotion *motion, double span_s) {
  double rate = sqrt(motion->at[SINO_RATE_SQUARED]);
  double sine_hz = motion->at[SINO_ACCELERATION] / rate;
  double cosine_hz = motion->at[SINO_JERK] / (rate * rate);
  double f0_hz = motion->at[SINO_FREQUENCY] + cosine_hz;
  return (SinoOrbit){.f0_hz = f0_hz,
                     .pb_s = 2 * SINO_PI / rate,
                     .a1_lts = hypot(sine_hz, cosine_hz) / (f0_hz * rate),
                     .tasc_s = 0.5 * span_s - atan2(sine_hz, cosine_hz) / rate};
}

static double max_swing_hz(const SinoMotion *motion, const SinoOrbitBounds *bounds, double rate) {
  return motion->at[SINO_FREQUENCY] * rate * sino_orbit_a1_limit_lts(bounds, 2 * SINO_PI / rate);
}

void sino_motion_confine(SinoMotion *motion, const SinoOrbitBounds *bounds) {
  double *at = motion->at;
  at[SINO_RATE_SQUARED] = fmin(fmax(at[SINO_RATE_SQUARED], square(2 * SINO_PI / bounds->pb_high_s)),
                               square(2 * SINO_PI / bounds->pb_low_s));
  double rate = sqrt(at[SINO_RATE_SQUARED]), limit_hz = max_swing_hz(motion, bounds, rate);
  double swing_hz = hypot(at[SINO_ACCELERATION] / rate, at[SINO_JERK] / (rate * rate));
  if (swing_hz > limit_hz) {
    at[SINO_ACCELERATION] *= limit_hz / swing_hz;
    at[SINO_JERK] *= limit_hz / swing_hz;
  }
}

/* Near ωτ = 0 the closed forms cancel, and series take over. */
SinoShapes sino_motion_shapes(double rate, double tau) {
  double x = rate * tau, x2 = x * x, t2 = tau * tau;
  bool small = fabs(x) < 0.1;
  double even = small ? 0.5 - x2 / 24 : (1 - cos(x)) / x2;
  double odd = small ? 1.0 / 6 - x2 / 120 : (x - sin(x)) / (x * x2);
  double even_change = small ? -1.0 / 24 + x2 / 360 : (0.5 * sin(x) / x - even) / x2;
  double odd_change = small ? -1.0 / 120 + x2 / 2520 : (0.5 * even - 1.5 * odd) / x2;
  return (SinoShapes){t2 * even, t2 * tau * odd, t2 * t2 * even_change, t2 * t2 * tau * odd_change};
}

/* The derivatives of phase at time τ. */
static void gradient_at(const SinoMotion *motion, double tau_s, double *gradient) {
  SinoShapes shapes = sino_motion_shapes(sqrt(motion->at[SINO_RATE_SQUARED]), tau_s);
  gradient[SINO_FREQUENCY] = tau_s;
  gradient[SINO_ACCELERATION] = shapes.even;
  gradient[SINO_JERK] = shapes.odd;
  gradient[SINO_RATE_SQUARED] = motion->at[SINO_ACCELERATION] * shapes.even_change +
                                motion->at[SINO_JERK] * shapes.odd_change;
}

/* The variance of phase within a segment, as a quadratic form, averaged over the segments. */
static SinoMatrix metric_of(const SinoMotion *motion, double span_s, size_t segments) {
  size_t per_segment = SINO_MAX(512 / segments, 6);
  double points = (double)(segments * per_segment);
  SinoMatrix metric = {0};
  for (size_t segment = 0; segment < segments; segment++) {
    double sums[N] = {0};
    for (size_t i = 0; i < per_segment; i++) {
      double gradient[N], along = ((double)(segment * per_segment + i) + 0.5) / points;
      gradient_at(motion, (along - 0.5) * span_s, gradient);
      for (int k = 0; k < N * N; k++)
        metric.at[k / N][k % N] += gradient[k / N] * gradient[k % N] / points;
      for (int k = 0; k < N; k++)
        sums[k] += gradient[k];
    }
    for (int k = 0; k < N * N; k++)
      metric.at[k / N][k % N] -= sums[k / N] * sums[k % N] / ((double)per_segment * points);
  }
  return metric;
}

/* S = L⁻ᵀ, where L Lᵀ is the Cholesky factorisation of `form`. */
static SinoMatrix inverse_root(const SinoMatrix *form) {
  SinoMatrix lower = {0}, root = {0};
  for (int i = 0; i < N; i++)
    for (int j = 0; j <= i; j++) {
      double rest = form->at[i][j];
      for (int k = 0; k < j; k++)
        rest -= lower.at[i][k] * lower.at[j][k];
      lower.at[i][j] = i == j ? sqrt(fmax(rest, 1e-13 * form->at[i][i])) : rest / lower.at[j][j];
    }
  for (int column = 0; column < N; column++)
    for (int i = column; i >= 0; i--) {
      double rest = i == column;
      for (int k = i + 1; k <= column; k++)
        rest -= lower.at[k][i] * root.at[k][column];
      root.at[i][column] = rest / lower.at[i][i];
    }
  return root;
}

SinoMatrix sino_motion_steps(const SinoMotion *motion, const SinoOrbitBounds *bounds, double span_s,
                             size_t segments, double turns) {
  double fastest = 2 * SINO_PI / bounds->pb_low_s, slowest = 2 * SINO_PI / bounds->pb_high_s;
  double swing_hz = max_swing_hz(motion, bounds, fastest);
  double widths[N] = {INFINITY, swing_hz * fastest, swing_hz * square(fastest),
                      0.3 * (square(fastest) - square(slowest))};
  SinoMatrix form = metric_of(motion, span_s, segments);
  for (int k = 0; k < N * N; k++)
    form.at[k / N][k % N] /= square(turns);
  for (int k = 0; k < N; k++)
    form.at[k][k] += 1 / square(fmax(widths[k], 1e-60));
  return inverse_root(&form);
}
