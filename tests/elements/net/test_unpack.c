#include "net/detector.h"
#include "support/check.h"

#include <lz4.h>

static const SinoPacking packings[] = {SINO_PACKING_PLAIN, SINO_PACKING_LZ4, SINO_PACKING_LZ4_HDF5,
                                       SINO_PACKING_BITSHUFFLE, SINO_PACKING_BITSHUFFLE_BARE};

static void put_big_endian(GByteArray *out, uint64_t value, size_t bytes) {
  while (bytes--)
    g_byte_array_append(out, &(guint8){(guint8)(value >> 8 * bytes)}, 1);
}

/* One bit at a time. */
static guint8 *shuffled(const guint8 *pixels, size_t bytes, size_t pixel_bytes) {
  guint8 *bits = g_malloc0(bytes);
  size_t count = bytes / pixel_bytes;
  for (size_t i = 0; i < count; i++)
    for (size_t bit = 0; bit < 8 * pixel_bytes; bit++)
      if (pixels[i * pixel_bytes + bit / 8] & 1U << bit % 8)
        bits[(bit * count + i) / 8] |= (guint8)(1U << i % 8);
  return bits;
}

static void put_block(GByteArray *out, const guint8 *block, size_t bytes, SinoPacking packing) {
  int room = LZ4_compressBound((int)bytes);
  g_autofree guint8 *packed = g_malloc((size_t)room);
  size_t length =
      (size_t)LZ4_compress_default((const char *)block, (char *)packed, (int)bytes, room);
  bool is_stored = packing == SINO_PACKING_LZ4_HDF5 && length >= bytes;
  if (packing != SINO_PACKING_LZ4)
    put_big_endian(out, is_stored ? bytes : length, 4);
  g_byte_array_append(out, is_stored ? block : packed, (guint)(is_stored ? bytes : length));
}

static size_t bytes_of(SinoImage image) {
  return image.rows * image.columns * image.stored.bytes;
}

static GByteArray *pack(SinoImage image, const guint8 *pixels, size_t block_bytes) {
  GByteArray *out = g_byte_array_new();
  size_t bytes = bytes_of(image), done = 0;
  if (image.packing == SINO_PACKING_PLAIN)
    return g_byte_array_append(out, pixels, (guint)bytes);
  bool shuffles = image.packing >= SINO_PACKING_BITSHUFFLE;
  if (image.packing == SINO_PACKING_LZ4_HDF5 || image.packing == SINO_PACKING_BITSHUFFLE)
    put_big_endian(out, bytes, 8), put_big_endian(out, block_bytes, 4);
  else
    block_bytes = shuffles ? 8192 : bytes;
  size_t tail_bytes = shuffles ? image.rows * image.columns % 8 * image.stored.bytes : 0;
  while (done < bytes - tail_bytes) {
    size_t length = MIN(block_bytes, bytes - tail_bytes - done);
    g_autofree guint8 *bits = shuffles ? shuffled(pixels + done, length, image.stored.bytes) : NULL;
    put_block(out, shuffles ? bits : pixels + done, length, image.packing);
    done += length;
  }
  return g_byte_array_append(out, pixels + done, (guint)tail_bytes);
}

/* Runs, which LZ4 shortens, between stretches of noise, which it cannot. */
static guint8 *draw_pixels(size_t bytes) {
  guint8 *pixels = host_array(bytes, 1);
  for (size_t i = 0; i < bytes; i++)
    pixels[i] = (guint8)(i / 3000 % 2 ? i / 100 : draw_count(0, 255));
  return pixels;
}

/* Both sides are allocated exactly, for the sanitizer. */
static bool gives(SinoImage image, const guint8 *packed, size_t packed_bytes,
                  const guint8 *wanted) {
  g_autoptr(GBytes) bytes = g_bytes_new(packed, packed_bytes);
  g_autofree guint8 *pixels = g_malloc(bytes_of(image));
  memset(pixels, 0xA5, bytes_of(image));
  image.bytes = bytes;
  if (!sino_image_unpack(&image, pixels, &error))
    return false;
  assert_memory_equal(pixels, wanted, bytes_of(image));
  return true;
}

static void check_round_trip(SinoImage image, size_t block_bytes) {
  guint8 *pixels = draw_pixels(bytes_of(image));
  g_autoptr(GByteArray) packed = pack(image, pixels, block_bytes);
  assert_ok(gives(image, packed->data, packed->len, pixels));
}

static void every_packing_gives_back_pixels_of_every_width(void **state) {
  const size_t shapes[][2] = {{1, 1}, {1, 7}, {1, 8}, {3, 11}, {64, 128}, {101, 203}};
  for (size_t i = 0; i < SINO_COUNT(packings); i++)
    for (size_t bytes = 1; bytes <= 8; bytes *= 2)
      for (size_t j = 0; j < SINO_COUNT(shapes); j++)
        check_round_trip((SinoImage){shapes[j][0], shapes[j][1], {bytes}, packings[i]},
                         8 * bytes * draw_count(1, 300));
}

static void large_frames_are_shared_among_threads(void **state) {
  check_round_trip((SinoImage){515, 1031, {2}, SINO_PACKING_BITSHUFFLE}, 8192);
  check_round_trip((SinoImage){515, 1031, {2}, SINO_PACKING_LZ4_HDF5}, 100001);
}

static void a_block_may_be_larger_than_the_frame(void **state) {
  check_round_trip((SinoImage){9, 31, {4}, SINO_PACKING_BITSHUFFLE}, 1U << 31);
  check_round_trip((SinoImage){9, 31, {4}, SINO_PACKING_LZ4_HDF5}, 1U << 30);
}

static void every_wrong_length_is_refused_unless_it_is_padding(void **state) {
  for (size_t i = 0; i < SINO_COUNT(packings); i++) {
    SinoImage image = {7, 43, {2}, packings[i]};
    guint8 *pixels = draw_pixels(bytes_of(image));
    g_autoptr(GByteArray) packed = pack(image, pixels, 128);
    size_t length = packed->len;
    g_byte_array_append(packed, pixels, 100);
    for (size_t cut = 0; cut <= packed->len; cut++) {
      image.is_padded = false;
      assert_int_equal(gives(image, packed->data, cut, pixels), cut == length);
      image.is_padded = packings[i] != SINO_PACKING_PLAIN;
      assert_int_equal(gives(image, packed->data, cut, pixels),
                       image.is_padded ? cut >= length : cut == length);
    }
  }
}

static void a_framing_that_lies_is_refused(void **state) {
  const struct {
    size_t at;
    guint8 value;
    const char *words;
  } lies[] = {{0, 1, "do not claim"},   {7, 0, "do not claim"}, {11, 0, "blocks of 0 "},
              {11, 72, "blocks of 72"}, {11, 16, "damaged"},    {11, 64, "damaged"},
              {12, 255, "damaged"}};
  SinoImage image = {7, 43, {2}, SINO_PACKING_BITSHUFFLE};
  guint8 *pixels = draw_pixels(bytes_of(image));
  for (size_t i = 0; i < SINO_COUNT(lies); i++) {
    g_autoptr(GByteArray) packed = pack(image, pixels, 128);
    packed->data[lies[i].at] = lies[i].value;
    assert_refused(gives(image, packed->data, packed->len, pixels), lies[i].words);
  }
}

CHECK_MAIN(cmocka_unit_test(every_packing_gives_back_pixels_of_every_width),
           cmocka_unit_test(large_frames_are_shared_among_threads),
           cmocka_unit_test(a_block_may_be_larger_than_the_frame),
           cmocka_unit_test(every_wrong_length_is_refused_unless_it_is_padding),
           cmocka_unit_test(a_framing_that_lies_is_refused))
