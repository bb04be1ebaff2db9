#include "readers.h"
#include "formats/radio.h"
#include "formats/scan.h"

enum { BLOCKS = 4, BLOCK_SPECTRA = 8 };

static void describe(const SinoStream *stream) {
  g_autoptr(JsonObject) object = json_object_new();
  sino_stream_describe(stream, object);
  g_autofree char *text = sino_json_print(object, FALSE);
  g_autoptr(JsonObject) again = sino_json_parse(text, strlen(text));
  g_assert_nonnull(again);
}

void fuzz_read_radio(const char *path) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  SinoError error = {0};
  g_autoptr(SinoRadioReader) reader = sino_radio_open_path(path, settings, NULL, warnings, &error);
  g_assert_true(reader || error.status == SINO_ERROR_INPUT);
  if (!reader)
    return;
  const SinoStream *stream = sino_radio_stream(reader);
  g_assert_cmpint(stream->radio.samples.nchans, <=, SINO_MAX_CHANNELS);
  describe(stream);
  g_autofree void *raw = g_malloc(BLOCK_SPECTRA * sino_spectrum_bits(&stream->radio.samples) / 8);
  size_t spectra = 0;
  for (int i = 0; i < BLOCKS; i++)
    if (!sino_radio_read(reader, raw, BLOCK_SPECTRA, &spectra, warnings, &error) || !spectra)
      break;
}

void fuzz_open_scan(const char *path, SinoSetting option, const char *value) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  SinoError error = {0};
  sino_options_set(settings, SINO_SET_INPUT, path, NULL);
  sino_options_set(settings, option, value, NULL);
  g_autoptr(SinoCtReader) reader = sino_ct_open(settings, warnings, &error);
  g_assert_true(reader || error.status == SINO_ERROR_INPUT);
  if (!reader)
    return;
  const SinoScanner *scanner = &sino_ct_stream(reader)->ct.scanner;
  g_assert_cmpint(MAX(scanner->rows, scanner->columns), <=, SINO_MAX_SIDE);
  describe(sino_ct_stream(reader));
}
