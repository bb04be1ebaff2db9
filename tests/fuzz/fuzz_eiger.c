#include "fuzz.h"
#include "net/detector.h"

static void unpack(const SinoImage *image) {
  if (!image->bytes)
    return;
  g_autofree void *pixels = g_malloc(image->rows * image->columns * image->stored.bytes);
  sino_image_unpack(image, pixels, &(SinoError){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GPtrArray) parts = fuzz_parts(data, size);
  g_auto(SinoNews) news = sino_news_none();
  if (sino_eiger_read(parts, &news, &(SinoError){0}))
    unpack(&news.image), unpack(&news.mask);
  return 0;
}
