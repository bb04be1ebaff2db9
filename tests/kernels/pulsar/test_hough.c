#include "pulsar/hough.h"
#include "reference/reference.h"
#include "support/check.h"

typedef struct {
  size_t rows, bins, templates;
  double radius;
  int harmonics;
} Case;

typedef struct {
  SinoBank bank;
  SinoHough *hough;
  SinoHalf *power;  /* host memory */
  int32_t *offsets; /* [template][row] */
} Setup;

static Setup set_up(Case size) {
  Setup setup = {.bank = {host_array(size.templates, sizeof(SinoTemplate)), size.templates},
                 .power = host_array(size.rows * size.bins, sizeof(SinoHalf)),
                 .offsets = host_array(size.templates * size.rows, sizeof(int32_t))};
  for (size_t i = 1; i < size.templates; i++)
    setup.bank.templates[i] =
        (SinoTemplate){(float)(draw_uniform(0.5, 1) * 2 * SINO_PI / (double)size.rows),
                       (float)draw_uniform(-size.radius, size.radius),
                       (float)draw_uniform(-size.radius, size.radius), (float)draw_uniform(-2, 2),
                       (uint32_t)draw_count(0, 2) * SINO_BANK_STEP};
  for (size_t i = 0; i < size.rows * size.bins; i++)
    setup.power[i] = sino_half_from_float((float)(-log(draw_uniform(0, 1)) - 1));
  setup.hough = sino_hough_create(queue, &setup.bank, size.rows, &error);
  assert_ok(setup.hough);

  double squares = 0;
  for (size_t i = 0; i < size.templates; i++) {
    const SinoTemplate *track = &setup.bank.templates[i];
    sino_hough_track(setup.hough, i, setup.offsets + i * size.rows);
    for (size_t row = 0; row < size.rows; row++) {
      double angle = track->rate_rad * ((double)row - 0.5 * (double)(size.rows - 1));
      squares += pow(track->offset + track->p * cos(angle) - track->q * sin(angle) -
                         setup.offsets[i * size.rows + row],
                     2);
    }
  }
  assert_near(sqrt(squares / (double)(size.templates * size.rows)), 0, 0.45);
  return setup;
}

static size_t search(const Setup *setup, Case size, SinoHoughQuery query, SinoPeak *peaks,
                     size_t capacity) {
  SinoDps dps = {to_device(setup->power, size.rows * size.bins, sizeof(SinoHalf)), size.rows,
                 size.bins};
  size_t found = SIZE_MAX;
  assert_ok(sino_hough_search(setup->hough, &dps, &query, peaks, capacity, &found, &error));
  return found;
}

static double sum_along(const Setup *setup, Case size, size_t track, size_t bin) {
  return sino_reference_track_sum(setup->power, size.rows, size.bins, size.harmonics, bin,
                                  setup->offsets + track * size.rows);
}

static void check_against_reference(Case size) {
  Setup setup = set_up(size);
  SinoHoughQuery query = {size.harmonics, draw_count(0, 9), size.bins - draw_count(0, 9), 0, 0};
  SinoPeak *peaks = host_array(size.bins, sizeof *peaks);
  double *sums = host_array(size.bins, sizeof *sums);
  size_t found = search(&setup, size, query, peaks, size.bins);
  for (size_t i = 0; i < found; i++) {
    assert_in_range(peaks[i].bin, query.first_bin, query.end_bin - 1);
    assert_true(setup.bank.templates[peaks[i].track].first_bin <= peaks[i].bin);
    assert_true(i == 0 || peaks[i].sum <= peaks[i - 1].sum);
    assert_near(peaks[i].sum, sum_along(&setup, size, peaks[i].track, peaks[i].bin), 1e-3);
    sums[peaks[i].bin] = peaks[i].sum;
  }

  /* Half floats may prefer a template that is a rounding error weaker. */
  double noise = sqrt((double)size.rows * size.harmonics);
  size_t stride = size.templates * size.rows * size.bins / 4000000 | 1;
  for (size_t bin = query.first_bin; bin < query.end_bin; bin += stride) {
    double best = 0;
    for (size_t i = 0; i < size.templates; i++)
      if (setup.bank.templates[i].first_bin <= bin)
        best = fmax(best, sum_along(&setup, size, i, bin));
    assert_near(sums[bin], best, on_gpu() ? 0.02 * noise : 1e-3);
  }
  sino_hough_destroy(setup.hough);
}

static void each_bin_gets_its_best_template(void **state) {
  const Case cases[] = {
      {1, 700, 1, 0, 1},       {3, 333, 20, 2, 3},      {13, 500, 150, 5, 2},
      {50, 400, 1000, 8, 4},   {128, 300, 3500, 14, 1}, {9, 1500, 7, 3, 32},
      {203, 420, 4000, 60, 1},                        /* several batches */
      {600, 17000, 2, 9, 1},                          /* several stretches */
      {100, 260, 13000, 6, 1}, {70, 260, 7500, 5, 2}, /* groups of 16 and of 12 rows */
  };
  for (size_t i = 0; i < SINO_COUNT(cases); i++)
    check_against_reference(cases[i]);
}

static void every_count_of_terms_is_summed(void **state) {
  for (size_t rows = 1; rows <= 50; rows++)
    check_against_reference((Case){rows, 140, 70, 3, 1});
}

static void planted_tracks_are_found_in_order(void **state) {
  const Case size = {40, 3000, 900, 10, 1};
  const size_t bins[] = {2000, 300, 2990, 2005}, tracks[] = {17, 400, 899, 5};
  Setup setup = set_up(size);
  for (size_t i = SINO_COUNT(bins); i--;)
    for (size_t row = 0; row < size.rows; row++) {
      size_t bin = bins[i] + (size_t)setup.offsets[tracks[i] * size.rows + row];
      if (bin < size.bins)
        setup.power[row * size.bins + bin] =
            sino_half_from_float(80 / (float)(1 << 2 * SINO_MIN(i, 2)));
    }
  SinoPeak peaks[8];
  SinoHoughQuery query = {1, 0, size.bins, 90, 40};
  assert_int_equal(search(&setup, size, query, peaks, 8), 3); /* the fourth is beside the first */
  for (size_t i = 0; i < 3; i++)
    assert_near(peaks[i].sum, sum_along(&setup, size, tracks[i], bins[i]), 0.01);
  assert_int_equal(search(&setup, size, query, peaks, 1), 1);
  assert_int_equal(peaks[0].bin, 2000);
  assert_int_equal(peaks[0].track, 17);
  sino_hough_destroy(setup.hough);
}

static void peaks_are_scored_again_in_another_spectrum(void **state) {
  const Case size = {30, 500, 200, 6, 3};
  Setup setup = set_up(size);
  SinoPeak peaks[20];
  size_t found =
      search(&setup, size, (SinoHoughQuery){size.harmonics, 0, size.bins, 0, 2}, peaks, 20);
  assert_int_equal(found, 20);
  for (size_t i = 0; i < size.rows * size.bins; i++)
    setup.power[i] = sino_half_from_float((float)draw_count(0, 1));
  SinoDps other = {to_device(setup.power, size.rows * size.bins, sizeof(SinoHalf)), size.rows,
                   size.bins};
  assert_ok(sino_hough_rescore(setup.hough, &other, size.harmonics, peaks, found, &error));
  for (size_t i = 0; i < found; i++)
    assert_near(peaks[i].sum, sum_along(&setup, size, peaks[i].track, peaks[i].bin), 0);
  other.rows--;
  assert_refused(sino_hough_rescore(setup.hough, &other, 1, peaks, found, &error), "30 rows");
  sino_hough_destroy(setup.hough);
}

static void the_largest_sum_does_not_overflow(void **state) {
  const Case size = {SINO_HOUGH_MAX_ROWS, 256, 1, 0, SINO_HOUGH_MAX_HARMONICS};
  Setup setup = set_up(size);
  for (size_t i = 0; i < size.rows * size.bins; i++)
    setup.power[i] = sino_half_from_float(i % size.bins <= 100 ? SINO_DPS_MAX : 0);
  SinoPeak peak;
  assert_int_equal(search(&setup, size, (SinoHoughQuery){size.harmonics, 100, 256, 1, 0}, &peak, 1),
                   1);
  assert_int_equal(peak.bin, 100);
  assert_near(peak.sum, SINO_DPS_MAX * (double)size.rows * size.harmonics, 0);
  sino_hough_destroy(setup.hough);
}

CHECK_MAIN(cmocka_unit_test(each_bin_gets_its_best_template),
           cmocka_unit_test(every_count_of_terms_is_summed),
           cmocka_unit_test(planted_tracks_are_found_in_order),
           cmocka_unit_test(peaks_are_scored_again_in_another_spectrum),
           cmocka_unit_test(the_largest_sum_does_not_overflow))
