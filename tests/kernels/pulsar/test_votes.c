#include "pulsar/votes.h"
#include "support/check.h"

static const SinoHalf *cast(const SinoHalf *power, size_t rows, size_t bins, double share) {
  SinoDps dps = {to_device(power, rows * bins, sizeof *power), rows, bins};
  SinoHalf *votes = device_array(rows * bins, sizeof *votes);
  assert_ok(sino_votes_cast(queue, &dps, share, votes, &error));
  return to_host(votes, rows * bins, sizeof *votes);
}

static void the_brightest_share_of_noise_votes(void **state) {
  const size_t rows = 7, bins = 14293;
  const double share = 0.2;
  SinoHalf *power = host_array(rows * bins, sizeof *power);
  for (size_t i = 0; i < rows * bins; i++)
    power[i] = sino_half_from_float((float)(-log(draw_uniform(0, 1)) - 1));
  const SinoHalf *votes = cast(power, rows, bins, share);
  double total = 0;
  for (size_t i = 0; i < rows * bins; i++) {
    double above = sino_half_to_float(power[i]) + 1 + log(share);
    if (fabs(above) > 1e-3)
      assert_near(sino_half_to_float(votes[i]), above > 0, 0);
    total += sino_half_to_float(votes[i]);
  }
  assert_near(total / (double)(rows * bins), share, 0.005);
}

static void a_level_above_the_knee_is_compressed_as_the_cells_are(void **state) {
  const SinoHalf power[] = {sino_half_from_float(32 * (1 + logf(63.0f / 32)) - 1),
                            sino_half_from_float(32 * (1 + logf(65.0f / 32)) - 1)};
  const SinoHalf *votes = cast(power, 1, 2, exp(-64));
  assert_near(sino_half_to_float(votes[0]), 0, 0);
  assert_near(sino_half_to_float(votes[1]), 1, 0);
}

static void cells_of_no_weight_never_vote(void **state) {
  const SinoHalf zeros[] = {0, 0x8000};
  const SinoHalf *votes = cast(zeros, 2, 1, exp(-1));
  assert_int_equal(votes[0] | votes[1], 0);
  assert_refused(sino_votes_cast(queue, &(SinoDps){0}, 0.5, NULL, &error), "at most 1/e");
}

CHECK_MAIN(cmocka_unit_test(the_brightest_share_of_noise_votes),
           cmocka_unit_test(a_level_above_the_knee_is_compressed_as_the_cells_are),
           cmocka_unit_test(cells_of_no_weight_never_vote))
