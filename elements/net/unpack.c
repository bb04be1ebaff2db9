/* Undoes a detector's compression. HDF5's filters for LZ4 and for bitshuffle share a framing:
 *
 *   the unpacked bytes (64 bits), those of a block (32 bits), then for each block its packed bytes
 *   (32 bits) and those bytes. All three are big-endian.
 *
 * A bitshuffled block has a row of bits for each bit of a pixel, the lowest first, and so holds a
 * multiple of 8 pixels. The last few pixels follow the last block as they are. */
#include "net/image.h"

#include <lz4.h>

enum {
  HEADER_BYTES = 12,
  LENGTH_BYTES = 4,
  BARE_BLOCK_BYTES = 8192, /* bitshuffle's default */
  LZ4_BEST_RATIO = 255,
  THREADED_BYTES = 1 << 20, /* less is done before a team has woken */
};

typedef struct {
  const guint8 *data; /* after any header */
  size_t packed_bytes;
  size_t block_bytes, blocked_bytes, tail_bytes; /* unpacked */
  size_t shuffled_bytes;                         /* of a pixel, or 0 if there is no shuffle */
} Blocks;

static size_t bytes_of(const SinoImage *image) {
  return image->rows * image->columns * image->stored.bytes;
}

static uint64_t big_endian(const guint8 *data, size_t bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes; i++)
    value = value << 8 | data[i];
  return value;
}

static bool has_blocks(const SinoImage *image) {
  return image->packing != SINO_PACKING_PLAIN && image->packing != SINO_PACKING_LZ4;
}

static bool read_framing(const SinoImage *image, Blocks *blocks, SinoError *error) {
  size_t bytes = bytes_of(image);
  *blocks = (Blocks){.block_bytes = BARE_BLOCK_BYTES};
  blocks->data = g_bytes_get_data(image->bytes, &blocks->packed_bytes);
  if (image->packing != SINO_PACKING_BITSHUFFLE_BARE) {
    if (blocks->packed_bytes < HEADER_BYTES || big_endian(blocks->data, 8) != bytes)
      return SINO_REFUSE(error, "its packed pixels do not claim the %zu bytes of its shape.",
                         bytes);
    blocks->block_bytes = big_endian(blocks->data + 8, 4);
    blocks->data += HEADER_BYTES, blocks->packed_bytes -= HEADER_BYTES;
  }
  blocks->shuffled_bytes = image->packing == SINO_PACKING_LZ4_HDF5 ? 0 : image->stored.bytes;
  size_t unit_bytes = MAX(8 * blocks->shuffled_bytes, 1);
  blocks->tail_bytes = bytes % unit_bytes, blocks->blocked_bytes = bytes - blocks->tail_bytes;
  return (blocks->block_bytes && blocks->block_bytes % unit_bytes == 0) ||
         SINO_REFUSE(error, "its pixels cannot be in blocks of %zu bytes.", blocks->block_bytes);
}

bool sino_image_check(const SinoImage *image, SinoError *error) {
  size_t bytes = bytes_of(image), packed_bytes = g_bytes_get_size(image->bytes);
  if (image->packing == SINO_PACKING_PLAIN
          ? packed_bytes != bytes
          : packed_bytes < bytes / LZ4_BEST_RATIO || packed_bytes > LZ4_MAX_INPUT_SIZE)
    return SINO_REFUSE(error, "its %zu bytes cannot be %zu by %zu pixels of %zu bits.",
                       packed_bytes, image->columns, image->rows, 8 * image->stored.bytes);
  return !has_blocks(image) || read_framing(image, &(Blocks){0}, error);
}

/* Byte i of the result has bit i of each byte. */
static inline uint64_t transpose_bits(uint64_t x) {
  uint64_t swap = (x ^ x >> 7) & UINT64_C(0x00AA00AA00AA00AA);
  x ^= swap ^ swap << 7;
  swap = (x ^ x >> 14) & UINT64_C(0x0000CCCC0000CCCC);
  x ^= swap ^ swap << 14;
  swap = (x ^ x >> 28) & UINT64_C(0x00000000F0F0F0F0);
  return x ^ swap ^ swap << 28;
}

/* Takes a byte from each row in turn. It vectorises where `rows` is a constant. */
static inline void interleave(const guint8 *restrict from, size_t rows, size_t row_bytes,
                              guint8 *restrict to) {
  for (size_t i = 0; i < row_bytes; i++)
    for (size_t row = 0; row < rows; row++)
      to[i * rows + row] = from[row * row_bytes + i];
}

/* Eight rows of bits become a lane, which has one byte of every pixel; then the lanes are
 * interleaved. Each of the three passes is a vector loop over a block that stays in the cache. */
static void unshuffle(const guint8 *bits, size_t bytes, size_t pixel_bytes, uint64_t *lanes,
                      guint8 *pixels) {
  size_t count = bytes / pixel_bytes;
  for (size_t lane = 0; lane < pixel_bytes; lane++)
    interleave(bits + lane * count, 8, count / 8, (guint8 *)lanes + lane * count);
  for (size_t i = 0; i < bytes / 8; i++)
    lanes[i] = GUINT64_TO_LE(transpose_bits(GUINT64_FROM_LE(lanes[i])));
  if (pixel_bytes == 1)
    memcpy(pixels, lanes, count);
  else if (pixel_bytes == 2)
    interleave((guint8 *)lanes, 2, count, pixels);
  else if (pixel_bytes == 4)
    interleave((guint8 *)lanes, 4, count, pixels);
  else
    interleave((guint8 *)lanes, 8, count, pixels);
}

static bool expand(const guint8 *from, size_t packed_bytes, void *to, size_t bytes) {
  return LZ4_decompress_safe((const char *)from, to, (int)packed_bytes, (int)bytes) == (int)bytes;
}

/* `scratch` belongs to the thread, and is made when it is first needed. */
static bool unpack_block(const Blocks *blocks, const guint8 *block, size_t bytes, guint8 *pixels,
                         uint64_t **scratch) {
  size_t packed_bytes = big_endian(block, LENGTH_BYTES);
  block += LENGTH_BYTES;
  if (!blocks->shuffled_bytes && packed_bytes == bytes) { /* the LZ4 filter found no gain */
    memcpy(pixels, block, bytes);
    return true;
  }
  if (!expand(block, packed_bytes, pixels, bytes))
    return false;
  if (blocks->shuffled_bytes) {
    if (!*scratch)
      *scratch = g_malloc0(MIN(blocks->block_bytes, blocks->blocked_bytes));
    unshuffle(pixels, bytes, blocks->shuffled_bytes, *scratch, pixels);
  }
  return true;
}

/* Finds where each block starts, and then the tail. The caller frees the result. */
static uint32_t *find_starts(const Blocks *blocks, size_t count, bool is_padded) {
  if (count > blocks->packed_bytes / LENGTH_BYTES)
    return NULL;
  g_autofree uint32_t *starts = g_new(uint32_t, count + 1);
  size_t at = 0;
  for (size_t i = 0; i < count; i++) {
    if (at + LENGTH_BYTES > blocks->packed_bytes)
      return NULL;
    starts[i] = (uint32_t)at;
    at += LENGTH_BYTES + big_endian(blocks->data + at, LENGTH_BYTES);
  }
  starts[count] = (uint32_t)at;
  at += blocks->tail_bytes;
  bool fits = is_padded ? at <= blocks->packed_bytes : at == blocks->packed_bytes;
  return fits ? g_steal_pointer(&starts) : NULL;
}

static bool unpack_blocks(const Blocks *blocks, bool is_padded, guint8 *pixels) {
  size_t count = (blocks->blocked_bytes + blocks->block_bytes - 1) / blocks->block_bytes;
  g_autofree uint32_t *starts = find_starts(blocks, count, is_padded);
  if (!starts)
    return false;
  bool ok = true;
#pragma omp parallel if (count > 1 && blocks->blocked_bytes >= THREADED_BYTES) reduction(&& : ok)
  {
    uint64_t *scratch = NULL;
#pragma omp for schedule(guided) nowait
    for (size_t i = 0; i < count; i++) {
      size_t done = i * blocks->block_bytes;
      ok = ok && unpack_block(blocks, blocks->data + starts[i],
                              MIN(blocks->block_bytes, blocks->blocked_bytes - done), pixels + done,
                              &scratch);
    }
    g_free(scratch);
  }
  memcpy(pixels + blocks->blocked_bytes, blocks->data + starts[count], blocks->tail_bytes);
  return ok;
}

static bool unpack_whole(const SinoImage *image, void *pixels) {
  gsize packed_bytes = 0;
  const guint8 *data = g_bytes_get_data(image->bytes, &packed_bytes);
  int bytes = (int)bytes_of(image);
  if (image->packing == SINO_PACKING_PLAIN) {
    memcpy(pixels, data, packed_bytes);
    return true;
  }
  if (!image->is_padded)
    return expand(data, packed_bytes, pixels, (size_t)bytes);
  return data && LZ4_decompress_safe_partial((const char *)data, pixels, (int)packed_bytes, bytes,
                                             bytes) == bytes;
}

bool sino_image_unpack(const SinoImage *image, void *pixels, SinoError *error) {
  Blocks blocks;
  if (!sino_image_check(image, error))
    return false;
  bool ok = has_blocks(image) ? read_framing(image, &blocks, NULL) &&
                                    unpack_blocks(&blocks, image->is_padded, pixels)
                              : unpack_whole(image, pixels);
  return ok || SINO_REFUSE(error, "its packed pixels are damaged, or of the wrong length.");
}
