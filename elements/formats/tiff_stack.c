#include "formats/tiff_stack.h"

#include <sys/stat.h>
#include <tiffio.h>
#include <unistd.h>

enum { ANY_TILE_PIXELS = 4096 * 4096 };

typedef struct {
  SinoStack stack;
  TIFF *tiff;
  GArray *pages;      /* of uint64_t, where each directory is; NULL for a file of one page */
  size_t planes;      /* frames in a page */
  uint64_t raw_start; /* of frames that lie end to end with no pages of their own, or 0 */
} Tiff;

typedef struct {
  uint32_t rows, columns;
  uint32_t piece_rows, piece_columns; /* of a strip or a tile */
  uint16_t planes, compression;
  SinoStoredType type;
} Page;

static bool open_file(Tiff *self, SinoError *error) {
  TIFFSetErrorHandler(NULL);
  TIFFSetWarningHandler(NULL);
  if (!self->tiff) /* not mapped, as a file that shrinks would then be fatal */
    self->tiff = TIFFOpen(self->stack.name, "rm");
  return self->tiff || SINO_REFUSE(error, "%s is cut off, damaged or not a readable TIFF file.",
                                   self->stack.name);
}

static uint64_t file_bytes(TIFF *tiff) {
  struct stat status;
  return fstat(TIFFFileno(tiff), &status) == 0 ? (uint64_t)status.st_size : 0;
}

static const char *description(TIFF *tiff) {
  const char *text = NULL;
  return TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text) && text ? text : "";
}

static uint16_t short_tag(TIFF *tiff, uint32_t tag) {
  uint16_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

static uint32_t long_tag(TIFF *tiff, uint32_t tag) {
  uint32_t value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

/* A writer may give a small frame its usual tile, which is then the larger. */
static bool check_sizes(const char *name, const Page *page, SinoError *error) {
  if (!page->rows || !page->columns || !page->piece_rows || !page->piece_columns)
    return SINO_REFUSE(error, "%s is empty.", name);
  uint64_t most = MAX(2 * (uint64_t)page->rows * page->columns, ANY_TILE_PIXELS);
  return sino_check_frames(name, 1, page->rows, page->columns, error) &&
         ((uint64_t)page->piece_rows * page->piece_columns <= most ||
          SINO_REFUSE(error,
                      "%s has tiles of %u x %u, and the limit for its frames is %" G_GUINT64_FORMAT
                      " pixels.",
                      name, page->piece_rows, page->piece_columns, most));
}

static bool read_page(const Tiff *self, Page *page, SinoError *error) {
  TIFF *tiff = self->tiff;
  const char *name = self->stack.name;
  uint16_t bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE),
           format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT);
  bool tiled = TIFFIsTiled(tiff);
  *page = (Page){long_tag(tiff, TIFFTAG_IMAGELENGTH),
                 long_tag(tiff, TIFFTAG_IMAGEWIDTH),
                 long_tag(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP),
                 long_tag(tiff, tiled ? TIFFTAG_TILEWIDTH : TIFFTAG_IMAGEWIDTH),
                 short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL),
                 short_tag(tiff, TIFFTAG_COMPRESSION),
                 {bits / 8u, format == SAMPLEFORMAT_INT, format == SAMPLEFORMAT_IEEEFP}};
  if (!tiled)
    page->piece_rows = MIN(page->piece_rows, page->rows);
  /* tifffile saves a stack of three or four frames as the planes of a colour picture. */
  if (page->planes != 1 && (short_tag(tiff, TIFFTAG_PLANARCONFIG) != PLANARCONFIG_SEPARATE ||
                            !strstr(description(tiff), "\"shape\": [")))
    return SINO_REFUSE(error, "%s is in colour. Save the frames as grey.", name);
  if ((bits != 32 && bits != 64 && (page->type.is_float || (bits != 8 && bits != 16))) ||
      format > SAMPLEFORMAT_VOID)
    return SINO_REFUSE(error, "%s has %u-bit pixels. Save 8, 16 or 32-bit integers, or float32.",
                       name, bits);
  if (!TIFFIsCODECConfigured(page->compression))
    return SINO_REFUSE(error, "%s needs TIFF compression %u, which this libtiff lacks.", name,
                       page->compression);
  return check_sizes(name, page, error);
}

static bool fits_u16(const Page *page) {
  return page->type.bytes <= 2 && !page->type.is_signed;
}

/* A writer may leave a piece's place as 0 until it has written the piece. */
static bool has_all_pieces(TIFF *tiff) {
  uint64_t size = file_bytes(tiff);
  uint32_t pieces = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (uint32_t i = 0; i < pieces; i++) {
    uint64_t start = TIFFGetStrileOffset(tiff, i), bytes = TIFFGetStrileByteCount(tiff, i);
    if (!start || !bytes || start > size || bytes > size - start)
      return false;
  }
  return true;
}

static bool read_pieces(TIFF *tiff, const Page *page, uint16_t plane, SinoStackPart part,
                        guint8 *pixels) {
  size_t line_bytes = page->piece_columns * page->type.bytes, end = part.top + part.rows;
  tmsize_t capacity = (tmsize_t)(line_bytes * page->piece_rows);
  g_autofree guint8 *piece = g_try_malloc((size_t)capacity);
  for (uint32_t y = (uint32_t)(part.top - part.top % page->piece_rows); piece && y < end;
       y += page->piece_rows)
    for (uint32_t x = 0; x < page->columns; x += page->piece_columns) {
      size_t last = MIN(end, y + page->piece_rows);
      tmsize_t length =
          TIFFIsTiled(tiff)
              ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, x, y, 0, plane), piece, capacity)
              : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, plane), piece, capacity);
      if (length < (tmsize_t)((last - y) * line_bytes))
        return false;
      for (size_t row = MAX(y, part.top); row < last; row++)
        sino_pixels_convert(piece + (row - y) * line_bytes, page->type,
                            MIN(page->piece_columns, page->columns - x), part.type,
                            pixels + ((row - part.top) * page->columns + x) *
                                         sino_pixel_bytes(part.type));
    }
  return piece != NULL;
}

static bool read_raw(const Tiff *self, Page page, size_t index, SinoStackPart part, void *pixels) {
  size_t line_bytes = page.columns * page.type.bytes, bytes = part.rows * line_bytes;
  uint64_t start = self->raw_start + (index * page.rows + part.top) * line_bytes;
  g_autofree guint8 *stored = g_try_malloc(bytes);
  if (!stored || pread(TIFFFileno(self->tiff), stored, bytes, (off_t)start) != (ssize_t)bytes)
    return false;
  page.type.is_swapped = TIFFIsByteSwapped(self->tiff);
  sino_pixels_convert(stored, page.type, part.rows * page.columns, part.type, pixels);
  return true;
}

static bool turn_to(const Tiff *self, size_t index) {
  if (!self->pages || self->raw_start)
    return true;
  uint64_t place = g_array_index(self->pages, uint64_t, index / self->planes);
  return TIFFSetSubDirectory(self->tiff, place);
}

static bool damaged(const SinoStack *stack, size_t index, SinoError *error) {
  return stack->frames == 1
             ? SINO_REFUSE(error, "%s is cut off or damaged.", stack->name)
             : SINO_REFUSE(error, "%s is cut off or damaged at frame %zu.", stack->name, index);
}

static bool read_frame(Tiff *self, size_t index, SinoStackPart part, void *pixels,
                       SinoError *error) {
  const SinoStack *stack = &self->stack;
  Page page;
  if (!open_file(self, error) || !(turn_to(self, index) || damaged(stack, index, error)) ||
      !read_page(self, &page, error))
    return false;
  if (page.rows != stack->rows || page.columns != stack->columns ||
      (stack->fits_u16 && !fits_u16(&page)))
    return SINO_REFUSE(error, "%s has a %zu-bit frame of %u x %u, unlike the others.", stack->name,
                       8 * page.type.bytes, page.rows, page.columns);
  if (!self->pages && !TIFFLastDirectory(self->tiff) && TIFFNumberOfDirectories(self->tiff) > 2)
    return SINO_REFUSE(error, "%s has many pages, unlike the other files.", stack->name);
  bool ok = self->raw_start ? read_raw(self, page, index, part, pixels)
                            : has_all_pieces(self->tiff) &&
                                  read_pieces(self->tiff, &page, (uint16_t)(index % self->planes),
                                              part, pixels);
  return ok || damaged(stack, index, error);
}

static bool read_frames(SinoStack *stack, SinoStackPart part, void *pixels, SinoError *error) {
  Tiff *self = (Tiff *)stack;
  size_t bytes = part.rows * stack->columns * sino_pixel_bytes(part.type);
  bool ok = true;
  for (size_t i = 0; ok && i < part.count; i++)
    ok = read_frame(self, part.first + i, part, (guint8 *)pixels + i * bytes, error);
  if (!ok || part.first + part.count == stack->frames)
    g_clear_pointer(&self->tiff, TIFFClose);
  return ok;
}

static void release(SinoStack *stack) {
  g_clear_pointer(&((Tiff *)stack)->tiff, TIFFClose);
  g_clear_pointer(&((Tiff *)stack)->pages, g_array_unref);
}

SinoStack *sino_tiff_like(const char *path, const SinoStack *model) {
  Tiff *self = g_new(Tiff, 1);
  *self = (Tiff){
      {g_strdup(path), 1, model->rows, model->columns, model->fits_u16, read_frames, release},
      .planes = 1};
  return &self->stack;
}

/* How many frames ImageJ or tifffile says lie end to end from the first page's, or 0. */
static uint64_t frames_in_a_row(TIFF *tiff, const Page *page) {
  const char *text = description(tiff), *count = NULL;
  if (g_str_has_prefix(text, "ImageJ=") && strstr(text, "images="))
    count = strstr(text, "images=") + strlen("images=");
  else if (strstr(text, "\"shape\": [") && strstr(text, "\"truncated\": true"))
    count = strchr(strstr(text, "\"shape\": ["), '[') + 1;
  return count && page->compression == COMPRESSION_NONE && page->planes == 1 && !TIFFIsTiled(tiff)
             ? g_ascii_strtoull(count, NULL, 10)
             : 0;
}

/* Returns whether the last page was reached. Thumbnails are left out. */
static bool list_pages(Tiff *self) {
  self->pages = g_array_new(FALSE, FALSE, sizeof(uint64_t));
  do {
    if (!self->pages->len || !(long_tag(self->tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE))
      g_array_append_vals(self->pages, &(uint64_t){TIFFCurrentDirOffset(self->tiff)}, 1);
    if (TIFFLastDirectory(self->tiff))
      return true;
  } while (TIFFReadDirectory(self->tiff));
  return false;
}

SinoStack *sino_tiff_open(const char *path, bool *is_cut, SinoError *error) {
  g_autoptr(SinoStack) stack = sino_tiff_like(path, &(SinoStack){0});
  Tiff *self = (Tiff *)stack;
  Page page;
  if (!open_file(self, error) || !read_page(self, &page, error))
    return NULL;
  uint64_t promised = frames_in_a_row(self->tiff, &page), size = file_bytes(self->tiff),
           start = TIFFGetStrileOffset(self->tiff, 0);
  *is_cut = !list_pages(self);
  g_clear_pointer(&self->tiff, TIFFClose);
  self->planes = page.planes;
  stack->rows = page.rows, stack->columns = page.columns, stack->fits_u16 = fits_u16(&page);
  stack->frames = self->pages->len * self->planes;
  if (promised > stack->frames && start && start < size) {
    uint64_t held = (size - start) / (stack->rows * stack->columns * page.type.bytes);
    self->raw_start = start;
    stack->frames = CLAMP(held, 1, promised);
    *is_cut = held < promised;
  }
  return sino_check_frames(path, stack->frames, stack->rows, stack->columns, error)
             ? g_steal_pointer(&stack)
             : NULL;
}
