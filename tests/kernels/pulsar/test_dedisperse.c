#include "pulsar/dedisperse.h"
#include "reference/reference.h"
#include "support/check.h"

enum { SPECTRA = 3000, MAX_BLOCK = 400 };

/* Feeds a stream in blocks of random length, flushes it, and checks every sample. */
static void check_stream(const SinoBand *band, const double *dms, size_t dm_count) {
  size_t nchans = (size_t)band->nchans, given = 0;
  double *mhz = host_array(nchans, sizeof *mhz);
  float *channels = host_array(nchans * SPECTRA, sizeof(float));
  for (size_t i = 0; i < nchans * SPECTRA; i++)
    channels[i] = draw_gaussian();
  for (size_t i = 0; i < nchans; i++)
    mhz[i] = band->fch1_mhz + (double)i * band->foff_mhz;
  const float *all = to_device(channels, nchans * SPECTRA, sizeof(float));
  float *block = device_array(nchans * MAX_BLOCK, sizeof(float));

  SinoDedisperse *plan = sino_dedisperse_create(
      queue, &(SinoTrials){band, dms, dm_count, MAX_BLOCK, dm_count % 4}, &error);
  assert_ok(plan);
  size_t end = SPECTRA + sino_dispersion_sweep(band, dms[dm_count - 1]);
  for (size_t taken = 0, count = 0; taken < end; taken += count) {
    count = draw_count(1, MAX_BLOCK);
    count = SINO_MIN(count, (taken < SPECTRA ? SPECTRA : end) - taken);
    if (taken < SPECTRA)
      sino_queue_copy(queue, block, count * sizeof(float), all + taken, SPECTRA * sizeof(float),
                      count * sizeof(float), nchans);
    size_t samples = sino_dedisperse_yield(plan, count);
    float *series = device_array(dm_count * samples, sizeof(float));
    assert_ok(sino_dedisperse_run(plan, taken < SPECTRA ? block : NULL, count, series, &error));
    series = to_host(series, dm_count * samples, sizeof(float));
    for (size_t dm = 0; dm < dm_count; dm++)
      for (size_t i = 0; i < samples; i++)
        assert_near(series[dm * samples + i],
                    sino_reference_dedisperse(channels, SPECTRA, mhz, nchans, band->tsamp_s,
                                              dms[dm], given + i),
                    1e-5);
    assert_int_equal(samples % (dm_count % 4), 0);
    given += samples;
  }
  assert_int_equal(given, SPECTRA);
  assert_refused(sino_dedisperse_run(plan, NULL, MAX_BLOCK + 1, NULL, &error), "exceeds");
  sino_dedisperse_destroy(plan);
}

static void streams_match_the_reference(void **state) {
  const double dms[] = {0, 3, 10, 24.36, 50, 51, 52, 100, 170, 230, 300};
  check_stream(&(SinoBand){19, 1500, -8, 2e-4}, dms, SINO_COUNT(dms));
  check_stream(&(SinoBand){8, 1200, 30, 1e-4}, dms + 3, 2);
  check_stream(&(SinoBand){1, 1400, 0, 1e-4}, dms + 7, 1);
}

static void trial_dms_smear_a_pulse_by_the_resolution(void **state) {
  SinoBand band = {1024, 1600, -400.0 / 1024, 64e-6};
  double step = sino_next_dm(&band, 0, 1e-4);
  assert_near(sino_dispersion_delay_s(&band, 1023, step / 2), 1e-4, 1e-9);
  assert_true(sino_next_dm(&band, 500, 1e-4) - 500 > 4 * step);
}

/* Two blocks and the sweep's zeros, so that the ring wraps and a block takes several chunks. */
static void check_shared_sums(const SinoBand *band, size_t dm_count, double step, size_t block) {
  size_t nchans = (size_t)band->nchans, spectra = 2 * block, given = 0, strays = 0;
  double *dms = host_array(dm_count, sizeof *dms), *mhz = host_array(nchans, sizeof *mhz);
  float *channels = host_array(nchans * spectra, sizeof(float));
  for (size_t i = 0; i < dm_count; i++)
    dms[i] = step * (double)i;
  for (size_t i = 0; i < nchans; i++)
    mhz[i] = band->fch1_mhz + (double)i * band->foff_mhz;
  for (size_t i = 0; i < nchans * spectra; i++)
    channels[i] = (float)draw_uniform(-1, 1);
  const float *all = to_device(channels, nchans * spectra, sizeof(float));
  float *part = device_array(nchans * block, sizeof(float));
  size_t held = sino_device_usage(sino_queue_device(queue)).held_bytes;
  SinoDedisperse *plan =
      sino_dedisperse_create(queue, &(SinoTrials){band, dms, dm_count, block, 1, true}, &error);
  assert_ok(plan);
  assert_in_range(sino_device_usage(sino_queue_device(queue)).held_bytes - held, 1,
                  sino_dedisperse_bytes(band, dms[dm_count - 1], dm_count, block));

  for (size_t dm = 0; dm < dm_count; dm++) {
    const uint32_t *delays = sino_dedisperse_delays(plan, dm);
    assert_near(sino_reference_pulse_kept(delays, mhz, nchans, band->tsamp_s, dms[dm], 0.5e-3), 1,
                0.03);
    for (int channel = 0; channel < band->nchans; channel++)
      strays += fabs(delays[channel] -
                     sino_dispersion_delay_s(band, channel, dms[dm]) / band->tsamp_s) > 0.5;
  }
  assert_true(strays > 0); /* or the sums were not shared */
  for (size_t taken = 0; given < spectra; taken += block) {
    if (taken < spectra)
      sino_queue_copy(queue, part, block * sizeof(float), all + taken, spectra * sizeof(float),
                      block * sizeof(float), nchans);
    size_t samples = sino_dedisperse_yield(plan, block);
    float *series = device_array(dm_count * samples, sizeof(float));
    assert_ok(sino_dedisperse_run(plan, taken < spectra ? part : NULL, block, series, &error));
    series = to_host(series, dm_count * samples, sizeof(float));
    for (size_t i = 0; i < dm_count * samples;
         i += i % samples + 2 < samples ? 1 + i / samples % 61 : 1)
      assert_near(series[i],
                  sino_reference_delayed_sum(channels, spectra,
                                             sino_dedisperse_delays(plan, i / samples), nchans,
                                             given + i % samples),
                  1e-5);
    given += samples;
  }
  sino_dedisperse_destroy(plan);
}

static void many_dms_share_sums_and_keep_a_narrow_pulse(void **state) {
  check_shared_sums(&(SinoBand){300, 1600, -4.0 / 3, 64e-6}, 37, 0.3, 700);
  check_shared_sums(&(SinoBand){257, 300, 0.5, 64e-6}, 150, 0.005, 1500);
  check_shared_sums(&(SinoBand){256, 1600, -1.5, 64e-6}, 700, 0.1, 6000);
}

CHECK_MAIN(cmocka_unit_test(many_dms_share_sums_and_keep_a_narrow_pulse),
           cmocka_unit_test(streams_match_the_reference),
           cmocka_unit_test(trial_dms_smear_a_pulse_by_the_resolution))
