/* Four bytes choose the packing, the type and the shape. The rest are the packed pixels. */
#include "fuzz.h"
#include "net/detector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 4)
    return 0;
  g_autoptr(GBytes) bytes = g_bytes_new(data + 4, size - 4);
  SinoImage image = {.packing = (SinoPacking)(data[0] % (SINO_PACKING_BITSHUFFLE_BARE + 1)),
                     .is_padded = data[1] & 4,
                     .stored = {(size_t)1 << (data[1] & 3)},
                     .rows = MAX(data[2], 1),
                     .columns = MAX(data[3], 1),
                     .bytes = bytes};
  g_autofree void *pixels = g_malloc(image.rows * image.columns * image.stored.bytes);
  sino_image_unpack(&image, pixels, &(SinoError){0});
  return 0;
}
