/* The parts are one native message if the first is JSON, and else a run of datagrams. */
#include "fuzz.h"
#include "net/reorder.h"
#include "net/spectra.h"

enum { SPECTRUM_BYTES = 4, LONGEST_GAP = 4096, BLOCK = 100 };

static void read_native(const GPtrArray *parts) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  g_auto(SinoSpectraMessage) message = {0};
  SinoSpectraProtocol protocol;
  SinoStream stream;
  SinoError error;
  if (sino_options_set(settings, SINO_SET_INPUT, "sino://", &error) &&
      sino_spectra_protocol(settings, &protocol, &error) &&
      sino_spectra_read(&protocol, parts, &message, &error) && message.count &&
      sino_spectra_describe(&protocol, &message, &stream, &error))
    sino_spectra_check_size(&message, &stream, &error);
}

/* No message may cause a longer fill than the longest gap, and only a few are held. */
static void read_all(SinoReorder *reorder, size_t input_bytes) {
  uint8_t spectra[BLOCK * SPECTRUM_BYTES], lost[BLOCK];
  size_t count = 0, total = 0;
  while ((count = sino_reorder_read(reorder, spectra, lost, BLOCK)))
    total += count;
  g_assert_cmpuint(total, <=, input_bytes + (size_t)16 * LONGEST_GAP);
}

static void read_datagrams(const GPtrArray *datagrams, size_t size) {
  SinoSpectraProtocol protocol = {
      .is_udp = true, .header_bytes = 8, .spectrum_bytes = SPECTRUM_BYTES};
  g_autoptr(SinoReorder) reorder =
      sino_reorder_new(&(SinoReorderLimits){SPECTRUM_BYTES, 4, 256, LONGEST_GAP}, 0);
  for (guint i = 0; i < datagrams->len; i++) {
    g_auto(SinoSpectraMessage) message = {0};
    uint64_t origin = 0;
    if (!sino_spectra_read(&protocol, &(GPtrArray){datagrams->pdata + i, 1}, &message,
                           &(SinoError){0}))
      sino_reorder_expire(reorder, i);
    else if (message.count)
      sino_reorder_add(reorder, message.first, message.spectra, i);
    else
      sino_reorder_end_at(reorder, message.first);
    read_all(reorder, size);
    if (sino_reorder_has_ended(reorder) && !sino_reorder_restart(reorder, &origin, &(bool){false}))
      return;
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GPtrArray) parts = fuzz_parts(data, size);
  if (size && data[0] == '{')
    read_native(parts);
  else
    read_datagrams(parts, size);
  return 0;
}
