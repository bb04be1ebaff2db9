#include "pulsar/series.h"
#include "support/check.h"

enum { DMS = 3, BLOCKS = 4, LAST_DM = DMS - 1, SKIPPED = 17 };

static void check_format(SinoSeriesFormat format) {
  SinoSeriesPart parts[BLOCKS];
  double *wanted = host_array(BLOCKS, 3000 * sizeof *wanted);
  size_t length = 0;
  for (size_t block = 0; block < BLOCKS; block++) {
    size_t pitch = draw_count(100, 3000), total = DMS * pitch * format.downsample,
           skip = block ? 0 : SKIPPED;
    float *samples = host_array(total, sizeof *samples);
    for (size_t i = 0; i < total; i++)
      samples[i] = i % 500 ? draw_gaussian() : 100;
    void *packed = device_array(DMS * pitch, format.sample_bytes);
    assert_ok(sino_series_pack(queue, format, to_device(samples, total, sizeof *samples),
                               DMS * pitch, packed, &error));
    parts[block] = (SinoSeriesPart){packed, pitch, skip, pitch - skip, length};
    for (size_t i = (LAST_DM * pitch + skip) * format.downsample, k = 0; i < total; i++, k++)
      wanted[length + k / format.downsample] += samples[i] / sqrt((double)format.downsample);
    length += pitch - skip;
  }
  float *series = device_array(length, sizeof *series);
  assert_ok(sino_series_gather(queue, format, to_device(parts, BLOCKS, sizeof *parts), BLOCKS,
                               LAST_DM, series, &error));
  series = to_host(series, length, sizeof *series);
  for (size_t i = 0; i < length; i++)
    if (format.sample_bytes == 1)
      assert_near(series[i], fmin(wanted[i], 127 / SINO_SERIES_STEPS), 0.501 / SINO_SERIES_STEPS);
    else
      assert_near(series[i], wanted[i], 2e-5);
}

static void a_window_comes_back_from_its_blocks(void **state) {
  const SinoSeriesFormat formats[] = {{1, 4}, {3, 4}, {1, 1}, {4, 1}};
  for (size_t i = 0; i < SINO_COUNT(formats); i++)
    check_format(formats[i]);
}

CHECK_MAIN(cmocka_unit_test(a_window_comes_back_from_its_blocks))
