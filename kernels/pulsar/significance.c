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

double sino_log_vote_chance(double votes, double cells, double share) {
  if (votes > cells)
    return -INFINITY;
  int sign = 0;
  double log_term = lgamma_r(cells + 1, &sign) - lgamma_r(votes + 1, &sign) -
                    lgamma_r(cells - votes + 1, &sign) + votes * log(share) +
                    (cells - votes) * log1p(-share);
  double log_total = log_term;
  for (long k = lround(votes); k < lround(cells) && log_term > log_total - 40; k++) {
    log_term += log((cells - (double)k) / (double)(k + 1) * share / (1 - share));
    log_total = fmax(log_total, log_term) + log1p(exp(-fabs(log_total - log_term)));
  }
  return fmin(log_total, 0);
}

double sino_share_for_chance(double log_chance, double votes, double cells, double most) {
  double log_high = log(most), log_low = fmin(log_chance / votes - log(cells), log_high);
  for (int i = 0; i < 40; i++) {
    double middle = 0.5 * (log_low + log_high);
    *(sino_log_vote_chance(votes, cells, exp(middle)) > log_chance ? &log_high : &log_low) = middle;
  }
  return exp(log_low);
}

double sino_votes_for_chance(double log_chance, double cells, double share) {
  double votes = ceil(cells * share);
  while (sino_log_vote_chance(votes, cells, share) > log_chance)
    votes++;
  return votes;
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
