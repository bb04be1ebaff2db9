#include "job/digest.h"

#include <glib.h>

enum { SAMPLED_BYTES = 1 << 14 };

uint64_t sino_digest_add(uint64_t digest, const void *bytes, size_t count, uint64_t offset,
                         uint64_t whole) {
  uint64_t step = whole / SAMPLED_BYTES | 1; /* odd, to meet each byte of a sample in turn */
  uint64_t end = MIN(offset + count, whole);
  for (uint64_t at = (offset + step - 1) / step * step; at < end; at += step)
    digest = (digest ^ ((const uint8_t *)bytes)[at - offset]) * UINT64_C(0x100000001b3);
  return digest;
}

const char *sino_digest_text(uint64_t digest, char text[SINO_DIGEST_TEXT_BYTES]) {
  g_snprintf(text, SINO_DIGEST_TEXT_BYTES, "%016" G_GINT64_MODIFIER "x", digest);
  return text;
}
