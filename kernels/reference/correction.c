#include "reference/correction.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum { PERIOD = 127, REACH = 5 }; /* the period must far exceed the frame and the lengths */

static double frequency(int k) {
  return 2 * SINO_PI * (k > PERIOD / 2 ? k - PERIOD : k) / PERIOD;
}

/* The transform of each index's share of a padded line: the ends stand for the padding too. */
static void transform_shares(int size, double complex shares[][PERIOD]) {
  for (int place = (size - PERIOD) / 2, n = 0; n < PERIOD; n++, place++)
    for (int k = 0; k < PERIOD; k++)
      shares[SINO_MIN(SINO_MAX(place, 0), size - 1)][k] += cexp(-I * frequency(k) * place);
}

void sino_reference_paganin(double *frame, int rows, int columns, double length_rows,
                            double length_columns) {
  double complex(*down)[PERIOD] = calloc((size_t)4 * PERIOD, sizeof *down);
  if (!down)
    abort();
  double complex(*across)[PERIOD] = down + PERIOD, (*spectrum)[PERIOD] = across + PERIOD;
  double complex(*waves)[PERIOD] = spectrum + PERIOD;
  transform_shares(rows, down);
  transform_shares(columns, across);
  for (int u = 0; u < PERIOD; u++)
    for (int v = 0; v < PERIOD; v++) {
      for (int i = 0; i < rows * columns; i++)
        spectrum[u][v] += frame[i] * down[i / columns][u] * across[i % columns][v];
      spectrum[u][v] /=
          1 + pow(length_rows * frequency(u), 2) + pow(length_columns * frequency(v), 2);
      waves[u][v] = cexp(I * frequency(v) * u);
    }
  for (int i = 0; i < rows * columns; i++) {
    double complex sum = 0;
    for (int k = 0; k < PERIOD * PERIOD; k++)
      sum += spectrum[k / PERIOD][k % PERIOD] * waves[i / columns][k / PERIOD] *
             waves[i % columns][k % PERIOD];
    frame[i] = creal(sum) / (PERIOD * PERIOD);
  }
  free(down);
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double sino_reference_stripe(const double *sinogram, size_t views, int columns, int column) {
  double means[2 * REACH + 1] = {0};
  for (int i = 0; i <= 2 * REACH; i++) {
    size_t other = (size_t)SINO_MIN(SINO_MAX(column + i - REACH, 0), columns - 1);
    for (size_t view = 0; view < views; view++)
      means[i] += sinogram[view * (size_t)columns + other] / (double)views;
  }
  double own = means[REACH];
  qsort(means, SINO_COUNT(means), sizeof *means, compare_doubles);
  return own - means[REACH];
}
