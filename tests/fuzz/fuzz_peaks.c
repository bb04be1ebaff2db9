#include "formats/peaks.h"
#include "fuzz.h"

#include <math.h>

enum { DMS = 3 };

/* What is taken must index the plan's DMs, and be written so that it reads back the same. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GArray) dms = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(double)), DMS);
  SinoLadder ladder = {.tsamp_s = 0.001};
  SinoObservation observation = {.plan.pulsar = {.all_dms = dms, .dms = dms, .ladder = &ladder}};
  observation.stream.radio.start.fraction = NAN;
  g_autoptr(GArray) peaks = g_array_new(FALSE, FALSE, sizeof(SinoCandidate)),
                    again = g_array_new(FALSE, FALSE, sizeof(SinoCandidate));
  char *text = fuzz_text(data, size);
  bool is_read = sino_peaks_parse("peaks", text, &observation, 0, peaks, &(SinoError){0});
  g_free(text);
  if (!is_read)
    return 0;
  for (guint i = 0; i < peaks->len; i++)
    g_assert_cmpuint(g_array_index(peaks, SinoCandidate, i).dm_index, <, DMS);
  g_autoptr(GBytes) written = sino_peaks_text(&observation, 0, peaks);
  text = fuzz_text(g_bytes_get_data(written, NULL), g_bytes_get_size(written));
  g_assert_true(sino_peaks_parse("peaks", text, &observation, 0, again, &(SinoError){0}));
  g_free(text);
  g_autoptr(GBytes) rewritten = sino_peaks_text(&observation, 0, again);
  g_assert_true(g_bytes_equal(written, rewritten));
  return 0;
}
