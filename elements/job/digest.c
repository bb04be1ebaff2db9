#include "job/digest.h"

enum { SAMPLED_BYTES = 1 << 14 };

/* Odd, to meet each byte of a wider value in turn. */
static uint64_t step_for(uint64_t whole, size_t samples) {
  return whole / samples | 1;
}

static uint64_t mix(uint64_t digest, const uint8_t *bytes, uint64_t first, uint64_t end,
                    uint64_t step) {
  for (uint64_t at = first; at < end; at += step)
    digest = (digest ^ bytes[at]) * UINT64_C(0x100000001b3);
  return digest;
}

uint64_t sino_digest_of(GBytes *message, size_t samples) {
  gsize count = 0;
  const uint8_t *bytes = g_bytes_get_data(message, &count);
  return mix(SINO_DIGEST_START, bytes, 0, count, step_for(count, samples));
}

uint64_t sino_digest_add(uint64_t digest, const void *bytes, size_t count, uint64_t offset,
                         uint64_t whole) {
  uint64_t step = step_for(whole, SAMPLED_BYTES), left = whole - MIN(offset, whole);
  return mix(digest, bytes, (step - offset % step) % step, MIN(count, left), step);
}

const char *sino_digest_text(uint64_t digest, char text[SINO_DIGEST_TEXT_BYTES]) {
  g_snprintf(text, SINO_DIGEST_TEXT_BYTES, "%016" G_GINT64_MODIFIER "x", digest);
  return text;
}
