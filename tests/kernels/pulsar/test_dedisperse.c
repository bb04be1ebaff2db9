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

  SinoDedisperse *plan =
      sino_dedisperse_create(queue, band, dms, dm_count, MAX_BLOCK, dm_count % 4, &error);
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

CHECK_MAIN(cmocka_unit_test(streams_match_the_reference),
           cmocka_unit_test(trial_dms_smear_a_pulse_by_the_resolution))
