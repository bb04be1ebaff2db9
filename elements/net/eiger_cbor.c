/* Stream version 2 of DECTRIS's detectors: a message is one CBOR map. An image or a mask is
 *
 *   40([[rows, columns], TYPE(bytes)])  or  40([[rows, columns], TYPE(56500([name, n, bytes]))])
 *
 * where TYPE is a tag of RFC 8746. */
#include "net/cbor_item.h"
#include "net/image.h"

#include <math.h>

enum { TAG_ROW_MAJOR = 40, TAG_SELF_DESCRIBED = 55799, TAG_COMPRESSED = 56500, MAX_AXES = 16 };

/* The bits of a typed array's tag are 010, float, signed, little-endian, and two for the width. */
static bool read_type(SinoCbor array, SinoStoredType *stored, SinoError *error) {
  bool is_float = array.tag & 16, is_signed = array.tag & 8, is_little = array.tag & 4;
  size_t bytes = (size_t)(is_float ? 2 : 1) << (array.tag & 3);
  if (array.kind != SINO_CBOR_TAG || array.tag < 64 || array.tag > 87 ||
      (is_float && bytes != 4 && bytes != 8))
    return SINO_REFUSE(error,
                       "its pixels are no typed array of integers, or of 32- or 64-bit floats.");
  *stored = (SinoStoredType){bytes, is_signed, is_float,
                             bytes > 1 && is_little != (G_BYTE_ORDER == G_LITTLE_ENDIAN)};
  return true;
}

static bool read_compression(SinoCbor compressed, SinoImage *image, SinoError *error) {
  char name[40];
  sino_cbor_copy_text(sino_cbor_child(compressed, 0), name, sizeof name);
  if (g_str_equal(name, "lz4")) {
    image->packing = SINO_PACKING_LZ4_HDF5;
    return true;
  }
  if (!g_str_equal(name, "bslz4"))
    return SINO_REFUSE(error, "its compression is \"%s\". Set the detector's to bslz4 or lz4.",
                       name);
  image->packing = SINO_PACKING_BITSHUFFLE;
  return sino_cbor_child(compressed, 1).number == (double)image->stored.bytes ||
         SINO_REFUSE(error, "its pixels are not shuffled in units of their %zu bytes.",
                     image->stored.bytes);
}

static bool read_image(GBytes *message, SinoCbor tagged, SinoImage *image, SinoError *error) {
  SinoCbor array = sino_cbor_under(tagged, TAG_ROW_MAJOR), shape = sino_cbor_child(array, 0),
           typed = sino_cbor_child(array, 1), content = sino_cbor_child(typed, 0),
           compressed = sino_cbor_under(content, TAG_COMPRESSED);
  if (array.kind != SINO_CBOR_ARRAY)
    return SINO_REFUSE(error, "it has no channel that is an array with tag %d.", TAG_ROW_MAJOR);
  bool is_plane = shape.kind == SINO_CBOR_ARRAY && sino_cbor_child(shape, 2).kind == SINO_CBOR_NONE;
  if (!read_type(typed, &image->stored, error) ||
      !sino_image_set_shape(image, is_plane ? sino_cbor_child(shape, 0).number : NAN,
                            sino_cbor_child(shape, 1).number, error))
    return false;
  if (compressed.kind == SINO_CBOR_ARRAY) {
    if (!read_compression(compressed, image, error))
      return false;
    content = sino_cbor_child(compressed, 2);
  }
  if (content.kind != SINO_CBOR_BYTES)
    return SINO_REFUSE(error, "its pixels are not one string of bytes.");
  const guint8 *start = g_bytes_get_data(message, NULL);
  image->bytes = g_bytes_new_from_bytes(message, (gsize)(content.data - start), content.length);
  return sino_image_check(image, error);
}

static void offer_axis(SinoCbor axis, SinoNews *news) {
  sino_news_offer_axis(news, sino_cbor_member(axis, "start").number,
                       sino_cbor_member(axis, "increment").number);
}

static void read_goniometer(SinoCbor axes, SinoNews *news) {
  offer_axis(sino_cbor_member(axes, "omega"), news);
  offer_axis(sino_cbor_member(axes, "phi"), news);
  for (size_t i = 0; i < MAX_AXES; i++)
    offer_axis(sino_cbor_child(axes, 2 * i + 1), news);
}

/* Images have their channels in the order of "channels". The masks need not. */
static SinoCbor first_mask(SinoCbor start) {
  char channel[128];
  sino_cbor_copy_text(sino_cbor_child(sino_cbor_member(start, "channels"), 0), channel,
                      sizeof channel);
  SinoCbor masks = sino_cbor_member(start, "pixel_mask");
  return *channel ? sino_cbor_member(masks, channel) : sino_cbor_child(masks, 1);
}

static bool read_start(GBytes *message, SinoCbor start, SinoNews *news, SinoError *error) {
  SinoCbor translation_m = sino_cbor_member(start, "detector_translation"),
           mask = first_mask(start);
  news->frames = sino_if_positive(sino_cbor_member(start, "number_of_images").number);
  news->pixel_mm = sino_if_positive(1e3 * sino_cbor_member(start, "pixel_size_x").number);
  news->energy_kev = sino_if_positive(sino_cbor_member(start, "incident_energy").number / 1e3);
  news->distance_mm = sino_if_positive(1e3 * fabs(sino_cbor_child(translation_m, 2).number));
  read_goniometer(sino_cbor_member(start, "goniometer"), news);
  return mask.kind == SINO_CBOR_NONE || read_image(message, mask, &news->mask, error);
}

bool sino_eiger_read_cbor(GBytes *message, SinoNews *news, SinoError *error) {
  SinoCbor root;
  if (!sino_cbor_open(g_bytes_get_data(message, NULL), g_bytes_get_size(message), &root, error))
    return false;
  if (root.kind == SINO_CBOR_TAG)
    root = sino_cbor_under(root, TAG_SELF_DESCRIBED);
  SinoCbor type = sino_cbor_member(root, "type");
  if (type.kind != SINO_CBOR_TEXT)
    return SINO_REFUSE(error, "it is not a CBOR map with a \"type\".");
  sino_cbor_copy_text(sino_cbor_member(root, "series_unique_id"), news->series,
                      sizeof news->series);
  if (!*news->series)
    sino_news_set_series(news, sino_cbor_member(root, "series_id").number);
  if (sino_cbor_says(type, "start")) {
    news->kind = SINO_NEWS_START;
    return read_start(message, root, news, error);
  }
  if (sino_cbor_says(type, "image")) {
    news->kind = SINO_NEWS_FRAME;
    return sino_news_set_number(news, sino_cbor_member(root, "image_id").number, error) &&
           read_image(message, sino_cbor_child(sino_cbor_member(root, "data"), 1), &news->image,
                      error);
  }
  if (sino_cbor_says(type, "end"))
    news->kind = SINO_NEWS_END;
  return true;
}
