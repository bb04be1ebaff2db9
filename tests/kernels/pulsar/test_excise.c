#include "pulsar/excise.h"
#include "reference/reference.h"
#include "support/check.h"

enum { NCHANS = 66, SPECTRA = 16300, SAMPLES = NCHANS * SPECTRA };
static const SinoBand band = {NCHANS, 1600, -6, 0.0005};

typedef float Channel[SPECTRA];

typedef struct {
  Channel *channels;
  uint64_t masked;
  SinoBirdies birdies;
} Result;

static Channel *noise(void) {
  float *samples = host_array(SAMPLES, sizeof(float));
  for (size_t i = 0; i < SAMPLES; i++)
    samples[i] = draw_gaussian();
  return (Channel *)samples;
}

/* Also checks the count of masked samples, and the memory that was promised. */
static Result excise(Channel *channels, bool mask, SinoZeroDm zero_dm, double lowest_dm) {
  float *on_device = to_device(channels, SAMPLES, sizeof(float));
  size_t before = sino_device_usage(sino_queue_device(queue)).held_bytes;
  SinoExcise *plan =
      sino_excise_create(queue, &(SinoExcision){band, 20000, mask, zero_dm, lowest_dm, 1}, &error);
  assert_ok(plan);
  Result result = {0};
  assert_ok(sino_excise_run(plan, on_device, SPECTRA, &error));
  assert_ok(sino_excise_report(plan, &result.masked, &result.birdies, &error));
  assert_in_range(sino_device_usage(sino_queue_device(queue)).held_bytes - before, 1,
                  sino_excise_bytes(NCHANS, 20000));
  sino_excise_destroy(plan);
  result.channels = to_host(on_device, SAMPLES, sizeof(float));
  uint64_t zeroed = 0;
  for (size_t channel = 0; channel < NCHANS; channel++)
    for (size_t i = 0; i < SPECTRA; i++)
      zeroed += channels[channel][i] != 0 && result.channels[channel][i] == 0;
  assert_in_range(zeroed, result.masked, result.masked + 2);
  return result;
}

static void add_box(Channel *channels, size_t channel, size_t count, size_t first, size_t length,
                    float offset, float gain) {
  for (size_t row = channel; row < channel + count; row++)
    for (size_t i = first; i < first + length; i++)
      channels[row][i] = gain * channels[row][i] + offset;
}

static void add_tone(Channel *channels, double hz, double amplitude, double dm) {
  for (int channel = 0; channel < NCHANS; channel++) {
    double delay_s = sino_dispersion_delay_s(&band, channel, dm);
    for (int i = 0; i < SPECTRA; i++)
      channels[channel][i] +=
          (float)(amplitude * cos(2 * M_PI * hz * (i * band.tsamp_s - delay_s)));
  }
}

static double tone_power(Channel *channels, double hz) {
  float *series = host_array(SPECTRA, sizeof(float));
  for (size_t channel = 0; channel < NCHANS; channel++)
    for (size_t i = 0; i < SPECTRA; i++)
      series[i] += channels[channel][i];
  return sino_reference_power(series, SPECTRA, hz * band.tsamp_s) / SAMPLES;
}

static double masked_share(Channel *channels, size_t channel, size_t count, size_t first,
                           size_t length) {
  size_t zeros = 0;
  for (size_t row = channel; row < channel + count; row++)
    for (size_t i = first; i < first + length; i++)
      zeros += channels[row][i] == 0;
  return (double)zeros / (double)(count * length);
}

static void noise_is_untouched(void **state) {
  Channel *channels = noise();
  Result result = excise(channels, true, SINO_ZERO_DM_BIRDIES, 0);
  assert_memory_equal(result.channels, channels, SAMPLES * sizeof(float));
}

static void interference_of_each_shape_is_masked(void **state) {
  Channel *channels = noise();
  add_box(channels, 3, 1, 1024, 256, 1, 1);       /* one cell */
  add_box(channels, 9, 1, 4096, 2560, 0, 1.2f);   /* a little noisier, for long */
  add_box(channels, 30, 12, 8192, 3072, 0.1f, 1); /* too faint for any one channel */
  add_box(channels, 0, NCHANS, 13000, 3, 2, 1);   /* an impulse */
  add_box(channels, 0, NCHANS, 14336, 256, 0, 4); /* a burst of noise */
  add_box(channels, 60, 2, 0, SPECTRA, 0, 0);     /* dead already */
  for (size_t first = 0; first + 256 < SPECTRA; first += 256)
    add_box(channels, 50, 1, first, 256, 0.25f * draw_gaussian(), 1);
  Result result = excise(channels, true, SINO_ZERO_DM_KEEP, 0);
  assert_near(masked_share(result.channels, 3, 1, 1024, 256), 1, 0);
  assert_near(masked_share(result.channels, 9, 1, 4352, 2048), 1, 0);
  assert_near(masked_share(result.channels, 33, 6, 8960, 1536), 1, 0);
  assert_near(masked_share(result.channels, 0, NCHANS, 13000, 3), 1, 0);
  assert_near(masked_share(result.channels, 0, NCHANS, 14336, 256), 1, 0);
  assert_near(masked_share(result.channels, 50, 1, 0, SPECTRA), 1, 0);
  assert_near(masked_share(result.channels, 12, 14, 0, 12900), 0, 0);
  assert_in_range(result.masked, 1, SAMPLES / 8);
  assert_int_equal(excise(channels, false, SINO_ZERO_DM_BIRDIES, 0).masked, 0);
}

static void bright_pulses_survive_if_dispersed_or_frequent(void **state) {
  const double cases[][2] = {{300, 5000}, {30, 5000}, {2, 300}}; /* DM, and period in samples */
  for (size_t n = 0; n < SINO_COUNT(cases); n++) {
    Channel *channels = noise();
    for (int channel = 0; channel < NCHANS; channel++) {
      size_t delay = (size_t)(sino_dispersion_delay_s(&band, channel, cases[n][0]) / band.tsamp_s);
      for (size_t first = 100 + delay; first + 8 < SPECTRA; first += (size_t)cases[n][1])
        add_box(channels, (size_t)channel, 1, first, 8, 10, 1);
    }
    assert_int_equal(excise(channels, true, SINO_ZERO_DM_KEEP, 0).masked, 0);
  }
}

static void the_zero_dm_filter_matches_the_reference(void **state) {
  Channel *channels = noise();
  add_box(channels, 0, NCHANS, 7000, 4, 3, 1);
  add_box(channels, 5, 20, 1000, 3000, 0, 0);
  add_box(channels, 0, NCHANS, 9000, 10, 0, 0);
  Result result = excise(channels, false, SINO_ZERO_DM_ALL, 0);
  for (size_t channel = 0; channel < NCHANS; channel++)
    for (size_t i = channel; i < SPECTRA; i += 7)
      assert_near(result.channels[channel][i],
                  sino_reference_zero_dm(channels[0], SPECTRA, NCHANS, channel, i), 1e-5);
}

static void birdies_go_and_pulsars_of_low_dm_stay(void **state) {
  Channel *channels = noise();
  add_tone(channels, 50.03, 0.5, 0);
  add_tone(channels, 150.09, 0.03, 0);
  add_tone(channels, 333.3, 0.2, 0); /* strong enough to show that it has no DM */
  add_tone(channels, 11.1, 0.05, 2); /* not strong enough to show that it has any */
  add_tone(channels, 120, 0.1, 2);   /* at a harmonic of the mains, but dispersed */
  add_box(channels, 0, NCHANS, 5000, 1500, 0, 0);
  Result result = excise(channels, true, SINO_ZERO_DM_BIRDIES, 0);
  const double gone_hz[] = {50.03, 333.3, 150.09}, kept_hz[] = {11.1, 120};
  assert_int_equal(result.birdies.count, SINO_COUNT(gone_hz));
  for (size_t i = 0; i < SINO_COUNT(gone_hz); i++) {
    assert_near(result.birdies.at[i].hz, gone_hz[i], 0.02);
    assert_near(tone_power(result.channels, gone_hz[i]), 0, 5);
  }
  for (size_t i = 0; i < SINO_COUNT(kept_hz); i++)
    assert_near(tone_power(result.channels, kept_hz[i]) / tone_power(channels, kept_hz[i]), 1,
                0.03);
  /* A search that starts at a high DM has no use for them. */
  assert_near(tone_power(excise(channels, true, SINO_ZERO_DM_BIRDIES, 100).channels, 11.1), 0, 5);
}

static void the_whole_series_goes_only_where_that_is_harmless(void **state) {
  assert_int_equal(sino_zero_dm_choose(&band, 0, 50), SINO_ZERO_DM_BIRDIES);
  assert_int_equal(sino_zero_dm_choose(&band, 24, 1), SINO_ZERO_DM_BIRDIES);
  assert_int_equal(sino_zero_dm_choose(&band, 24, 50), SINO_ZERO_DM_ALL);
}

CHECK_MAIN(cmocka_unit_test(noise_is_untouched),
           cmocka_unit_test(interference_of_each_shape_is_masked),
           cmocka_unit_test(bright_pulses_survive_if_dispersed_or_frequent),
           cmocka_unit_test(the_zero_dm_filter_matches_the_reference),
           cmocka_unit_test(birdies_go_and_pulsars_of_low_dm_stay),
           cmocka_unit_test(the_whole_series_goes_only_where_that_is_harmless))
