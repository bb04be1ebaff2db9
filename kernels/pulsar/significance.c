#include "pulsar/significance.h"

#include <math.h>

/* For whole n, Q(n, x) is a Poisson sum. Its terms fall away from the one nearest the mean, so the
 * smaller tail is summed outwards from there. */
double sino_log_chance(double sum, double terms) {
  if (!(sum > 0))
    return 0;
  int sign = 0;
  double log_last = (terms - 1) * log(sum) - sum - lgamma_r(terms, &sign);
  double term = 1, total = 0;
  if (sum >= terms) {
    for (long k = lround(terms) - 1; k >= 0 && term > 1e-17 * total; k--) {
      total += term;
      term *= (double)k / sum;
    }
    return log_last + log(total);
  }
  for (long k = lround(terms); term > 1e-17 * total; k++) {
    term *= sum / (double)k;
    total += term;
  }
  return log1p(-exp(log_last) * total);
}

/* Solves falling(x, parameter) = target for x at or above `low`. */
static double solve(double (*falling)(double, double), double parameter, double target,
                    double low) {
  double high = low + 1;
  while (falling(high, parameter) > target)
    high = low + 2 * (high - low);
  for (int i = 0; i < 60; i++) {
    double middle = 0.5 * (low + high);
    *(falling(middle, parameter) > target ? &low : &high) = middle;
  }
  return low;
}

double sino_sum_for_chance(double log_chance, double terms) {
  return solve(sino_log_chance, terms, log_chance, terms);
}

static double log_gaussian_tail(double x, double unused) {
  (void)unused;
  if (x < 30)
    return log(0.5 * erfc(x / M_SQRT2));
  return -0.5 * x * x - log(x * sqrt(2 * SINO_PI)) + log1p(-1 / (x * x));
}

double sino_sigma(double log_expected) {
  double log_any = log_expected < -30 ? log_expected : log(-expm1(-exp(log_expected)));
  return solve(log_gaussian_tail, 0, log_any, 0);
}
