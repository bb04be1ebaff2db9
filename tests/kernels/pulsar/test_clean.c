#include "pulsar/clean.h"
#include "support/check.h"

static float *clean_once(const SinoSampleFormat *format, const void *raw, size_t spectra,
                         uint64_t *masked) {
  size_t count = spectra * (size_t)format->nchans;
  SinoClean *clean = sino_clean_create(queue, format, 100000, &error);
  assert_ok(clean);
  float *channels = device_array(count, sizeof(float));
  void *on_device = to_device(raw, sino_divide_up(spectra * sino_spectrum_bits(format), 8), 1);
  assert_ok(sino_clean_run(clean, on_device, NULL, spectra, channels, &error));
  assert_ok(sino_clean_masked(clean, masked, &error));
  sino_clean_destroy(clean);
  return to_host(channels, count, sizeof(float));
}

/* Stores a random sample, and returns its value. */
static double put_sample(const SinoSampleFormat *format, uint8_t *raw, size_t index) {
  size_t nbits = (size_t)format->nbits;
  if (nbits == 32) {
    float value = 1e4f + 30 * draw_gaussian();
    memcpy(raw + 4 * index, &value, sizeof value);
    return value;
  }
  size_t value = draw_count(0, ((size_t)1 << nbits) - 1);
  for (size_t bit = 0; bit < nbits; bit++)
    raw[(index * nbits + bit) / 8] |= (uint8_t)((value >> bit & 1) << (index * nbits + bit) % 8);
  return (double)value - (format->is_signed && value >> (nbits - 1) ? ldexp(1, (int)nbits) : 0);
}

static void check_channel(const double *power, const float *cleaned, size_t spectra) {
  double mean = 0, deviation = 0;
  for (size_t first = 0; first < spectra; first += SINO_CLEAN_STRETCH) {
    double length = fmin(SINO_CLEAN_STRETCH, (double)(spectra - first)), sum = 0, squares = 0;
    for (size_t i = first; i < first + (size_t)length; i++)
      sum += power[i], squares += power[i] * power[i];
    mean += sum / (double)spectra;
    deviation += sqrt(squares / length - pow(sum / length, 2)) * length / (double)spectra;
  }
  for (size_t i = 0; i < spectra; i++)
    assert_near(cleaned[i], (power[i] - mean) / deviation, 3e-4);
}

static void every_format_is_unpacked_and_levelled(void **state) {
  const SinoSampleFormat formats[] = {
      {13, 1, false, 1, 1}, {64, 2, false, 1, 1},  {3, 4, false, 2, 2}, {70, 8, false, 4, 2},
      {1, 8, true, 1, 1},   {33, 16, false, 1, 1}, {5, 16, true, 4, 1}, {1, 32, false, 1, 1}};
  for (const SinoSampleFormat *format = formats; format < formats + SINO_COUNT(formats); format++) {
    size_t spectra = draw_count(1, 5) * SINO_CLEAN_STRETCH + draw_count(64, 255);
    size_t nchans = (size_t)format->nchans, products = (size_t)format->products;
    uint8_t *raw = host_array(spectra * sino_spectrum_bits(format) / 8 + 1, 1);
    double *power = host_array(spectra * nchans, sizeof(double));
    for (size_t i = 0; i < spectra * products * nchans; i++) {
      double value = put_sample(format, raw, i);
      if (i / nchans % products < (size_t)format->summed)
        power[i % nchans * spectra + i / (nchans * products)] += value;
    }
    uint64_t masked = 1;
    float *cleaned = clean_once(format, raw, spectra, &masked);
    for (size_t channel = 0; channel < nchans; channel++)
      check_channel(power + channel * spectra, cleaned + channel * spectra, spectra);
    assert_int_equal(masked, 0);
  }
}

static void lost_data_become_zeros_and_are_counted(void **state) {
  enum { SPECTRA = 8192, NCHANS = 3 };
  float(*raw)[NCHANS] = host_array(SPECTRA, sizeof *raw);
  for (size_t i = 0; i < SPECTRA; i++) {
    raw[i][0] = i >= 1000 && i < 3000 ? 0 : 1e6f + 100 * draw_gaussian();
    raw[i][1] = 7;
    raw[i][2] = i == 5000 ? NAN : draw_gaussian();
  }
  uint64_t masked = 0, zeros = 0;
  float *cleaned = clean_once(&(SinoSampleFormat){NCHANS, 32, false, 1, 1}, raw, SPECTRA, &masked);
  for (size_t i = 0; i < (size_t)NCHANS * SPECTRA; i++) {
    bool lost = (i >= 1000 && i < 3000) || i / SPECTRA == 1 || i == 2 * SPECTRA + 5000;
    assert_near(cleaned[i], 0, lost ? 0 : 6);
    zeros += cleaned[i] == 0;
  }
  assert_int_equal(masked, 9 * 256 + SPECTRA + 1);
  assert_in_range(zeros, masked, masked + 5);
}

static void spectra_that_are_marked_lost_leave_the_level_alone(void **state) {
  enum { SPECTRA = 8192, NCHANS = 5, RUN = 4 };
  uint8_t(*raw)[NCHANS] = host_array(SPECTRA, sizeof *raw), *lost = host_array(SPECTRA, 1);
  uint64_t masked = 0, marked = 0;
  for (size_t i = 0; i < SPECTRA; i++) {
    lost[i] = i % RUN ? lost[i - 1] : draw_uniform(0, 1) < 0.05;
    marked += lost[i];
    for (size_t channel = 0; channel < NCHANS && !lost[i]; channel++)
      raw[i][channel] = (uint8_t)(200.5f + 8 * draw_gaussian());
  }
  SinoClean *clean =
      sino_clean_create(queue, &(SinoSampleFormat){NCHANS, 8, false, 1, 1}, SPECTRA, &error);
  assert_ok(clean);
  float *channels = device_array(SPECTRA, NCHANS * sizeof(float));
  assert_ok(sino_clean_run(clean, to_device(raw, SPECTRA, sizeof *raw), to_device(lost, SPECTRA, 1),
                           SPECTRA, channels, &error));
  assert_ok(sino_clean_masked(clean, &masked, &error));
  sino_clean_destroy(clean);
  float(*cleaned)[SPECTRA] = to_host(channels, NCHANS, sizeof *cleaned);
  for (size_t channel = 0; channel < NCHANS; channel++)
    for (size_t i = 0; i < SPECTRA; i++)
      assert_near(cleaned[channel][i], lost[i] ? 0 : (raw[i][channel] - 200) / 8.0,
                  lost[i] ? 0 : 0.15);
  assert_int_equal(masked, marked * NCHANS);
}

static void sparse_counts_and_a_spike_cost_no_other_data(void **state) {
  enum { SPECTRA = 16384, NCHANS = 2 };
  float(*raw)[NCHANS] = host_array(SPECTRA, sizeof *raw);
  for (size_t i = 0; i < SPECTRA; i++) {
    raw[i][0] = draw_uniform(0, 1) < 0.002 ? 1 : 0;
    raw[i][1] = i == 77 ? 1e9f : draw_gaussian();
  }
  uint64_t masked = 0;
  float *cleaned = clean_once(&(SinoSampleFormat){NCHANS, 32, false, 1, 1}, raw, SPECTRA, &masked);
  for (size_t i = 0; i < SPECTRA; i++) {
    assert_int_equal(cleaned[i] > 5, raw[i][0] > 0);
    assert_near(cleaned[SPECTRA + i], i == 77 ? SINO_CLEAN_CLIP : raw[i][1], 0.1);
  }
}

static void the_level_follows_a_drift_without_steps(void **state) {
  enum { BLOCK = 1024, BLOCKS = 12 };
  SinoClean *clean =
      sino_clean_create(queue, &(SinoSampleFormat){1, 32, false, 1, 1}, 2048, &error);
  assert_ok(clean);
  float raw[BLOCK], *channel = device_array(BLOCK, sizeof(float)), last = 0;
  for (int block = 0; block < BLOCKS; block++) {
    for (int i = 0; i < BLOCK; i++)
      raw[i] = (float)(block * BLOCK + i) / BLOCK + (i % 2 ? 1.0f : -1.0f);
    assert_ok(
        sino_clean_run(clean, to_device(raw, BLOCK, sizeof(float)), NULL, BLOCK, channel, &error));
    float *cleaned = to_host(channel, BLOCK, sizeof(float));
    if (block)
      assert_near(cleaned[1], last, 0.01);
    last = cleaned[BLOCK - 1];
  }
  assert_near(last - 1, 2.5, 0.1); /* it lags by its memory and half a block, not by all twelve */
  sino_clean_destroy(clean);
}

static void a_long_burst_need_not_shift_the_level(void **state) {
  enum { SPECTRA = 16384, BURST = 4096 };
  float *raw = host_array(SPECTRA, sizeof(float)), *channel = device_array(SPECTRA, sizeof(float));
  for (size_t i = 0; i < SPECTRA; i++)
    raw[i] = draw_gaussian() + (i < BURST ? -20.0f : -40.0f);
  SinoClean *clean =
      sino_clean_create(queue, &(SinoSampleFormat){1, 32, false, 1, 1}, SPECTRA, &error);
  assert_ok(clean);
  sino_clean_resist_outliers(clean);
  assert_ok(sino_clean_run(clean, to_device(raw, SPECTRA, sizeof(float)), NULL, SPECTRA, channel,
                           &error));
  sino_clean_destroy(clean);
  float *cleaned = to_host(channel, SPECTRA, sizeof(float));
  for (size_t i = BURST; i < SPECTRA; i++)
    assert_near(cleaned[i], raw[i] + 40, 0.1);
}

CHECK_MAIN(cmocka_unit_test(a_long_burst_need_not_shift_the_level),
           cmocka_unit_test(every_format_is_unpacked_and_levelled),
           cmocka_unit_test(lost_data_become_zeros_and_are_counted),
           cmocka_unit_test(spectra_that_are_marked_lost_leave_the_level_alone),
           cmocka_unit_test(sparse_counts_and_a_spike_cost_no_other_data),
           cmocka_unit_test(the_level_follows_a_drift_without_steps))
