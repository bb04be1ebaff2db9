#include "fuzz.h"
#include "net/detector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GPtrArray) parts = fuzz_parts(data, size);
  g_auto(SinoNews) news = sino_news_none();
  if (!sino_adzmq_read(parts, "Theta", &news, &(SinoError){0}))
    return 0;
  g_autofree void *pixels =
      g_malloc(news.image.rows * news.image.columns * news.image.stored.bytes);
  sino_image_unpack(&news.image, pixels, &(SinoError){0});
  return 0;
}
