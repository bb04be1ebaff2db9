/* The input is given to every option. */
#include "fuzz.h"
#include "job/crop.h"
#include "job/defects.h"
#include "job/site.h"
#include "net/replay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *text = fuzz_text(data, size);
  g_autoptr(SinoOptions) settings = sino_settings_new();
  SinoError error = {0};
  for (size_t i = 0; i < settings->count; i++) {
    const SinoOptionSpec *spec = &settings->specs[i];
    if (sino_options_set(settings, i, text, &error) && spec->type >= SINO_OPTION_INTEGER)
      g_assert_false(settings->at[i].value < spec->least || settings->at[i].high > spec->most);
  }
  SinoMjd mjd;
  if (sino_parse_mjd(text, &mjd))
    g_assert_true(mjd.day >= 0 && mjd.fraction >= 0 && mjd.fraction <= 1);
  sino_parse_site(text, &(SinoSite){0}, &error);
  sino_parse_defect_kinds(text, &(unsigned){0}, &error);
  SinoSampling crop = {.rows = 30, .columns = 40};
  if (sino_parse_crop(text, &crop, &error))
    g_assert_true(crop.top >= 0 && crop.rows > 0 && crop.top + crop.rows <= 30 && crop.left >= 0 &&
                  crop.columns > 0 && crop.left + crop.columns <= 40);
  if (sino_endpoint_check(text, &error)) { /* these only read the text */
    g_autofree char *beside = sino_replay_beside(text);
    g_assert_true(sino_endpoint_is_local(beside) == sino_endpoint_is_local(text));
  }
  return 0;
}
