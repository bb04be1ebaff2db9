/* Stream version 1 of DECTRIS's SIMPLON API. The parts of a message are:
 *
 *   start   header; unless header_detail is none, config; if it is all, a header and the values of
 *           the flat field, of the pixel mask and of the count rate table; perhaps an appendix
 *   image   header, shape and encoding, pixels, times; perhaps an appendix
 *   end     header */
#include "net/image.h"

#include <math.h>

enum { CONFIG_PART = 1, MASK_HEADER_PART = 4, MASK_PART = 5, SHAPE_PART = 1, PIXELS_PART = 2 };

static void read_goniometer(JsonObject *config, SinoNews *news) {
  static const char *const axes[][2] = {{"omega_start", "omega_increment"},
                                        {"phi_start", "phi_increment"},
                                        {"chi_start", "chi_increment"},
                                        {"kappa_start", "kappa_increment"}};
  for (size_t i = 0; i < SINO_COUNT(axes); i++)
    sino_news_offer_axis(news, sino_json_get_number(config, axes[i][0]),
                         sino_json_get_number(config, axes[i][1]));
}

static bool read_config(const GPtrArray *parts, SinoNews *news, SinoError *error) {
  g_autoptr(JsonObject) config = sino_part_parse(parts, CONFIG_PART, error);
  if (!config)
    return false;
  double triggers = sino_json_get_number(config, "ntrigger");
  news->frames =
      sino_if_positive(sino_json_get_number(config, "nimages") * (isnan(triggers) ? 1 : triggers));
  news->pixel_mm = sino_if_positive(1e3 * sino_json_get_number(config, "x_pixel_size"));
  news->energy_kev = sino_if_positive(sino_json_get_number(config, "photon_energy") / 1e3);
  news->distance_mm = sino_if_positive(1e3 * sino_json_get_number(config, "detector_distance"));
  read_goniometer(config, news);
  return true;
}

static bool read_mask(const GPtrArray *parts, SinoImage *mask, SinoError *error) {
  g_autoptr(JsonObject) header = sino_part_parse(parts, MASK_HEADER_PART, NULL);
  if (!header || parts->len <= MASK_PART ||
      !g_str_equal(sino_json_get_text(header, "htype"), "dpixelmask-1.0"))
    return SINO_REFUSE(error, "its header_detail is all, but its parts 5 and 6 are no pixel mask.");
  mask->bytes = g_bytes_ref(parts->pdata[MASK_PART]);
  return sino_image_describe(mask, header, true, error) && sino_image_check(mask, error);
}

static bool read_start(const GPtrArray *parts, const char *detail, SinoNews *news,
                       SinoError *error) {
  if (g_str_equal(detail, "all"))
    return read_config(parts, news, error) && read_mask(parts, &news->mask, error);
  return !g_str_equal(detail, "basic") || read_config(parts, news, error);
}

/* An encoding is [bsBITS-][lz4] and then < or > for the byte order. */
static bool read_encoding(const char *encoding, SinoImage *image, SinoError *error) {
  char shuffled[16];
  g_snprintf(shuffled, sizeof shuffled, "bs%zu-lz4", 8 * image->stored.bytes);
  const char *const names[] = {
      [SINO_PACKING_PLAIN] = "", [SINO_PACKING_LZ4] = "lz4", [SINO_PACKING_BITSHUFFLE] = shuffled};
  for (size_t i = 0; i < SINO_COUNT(names); i++) {
    const char *order =
        names[i] && g_str_has_prefix(encoding, names[i]) ? encoding + strlen(names[i]) : "";
    if (g_str_equal(order, "<") || g_str_equal(order, ">")) {
      image->packing = (SinoPacking)i;
      image->stored.is_swapped ^= *order == '>';
      return true;
    }
  }
  return SINO_REFUSE(error, "its encoding is \"%.40s\", and not <, lz4< or %s<.", encoding,
                     shuffled);
}

static bool read_image(const GPtrArray *parts, SinoImage *image, SinoError *error) {
  if (parts->len <= PIXELS_PART)
    return SINO_REFUSE(error, "it ends before its pixels.");
  g_autoptr(JsonObject) header = sino_part_parse(parts, SHAPE_PART, error);
  if (!header || !sino_image_describe(image, header, true, error) ||
      !read_encoding(sino_json_get_text(header, "encoding"), image, error))
    return false;
  image->bytes = g_bytes_ref(parts->pdata[PIXELS_PART]);
  double size = sino_json_get_number(header, "size");
  if (!isnan(size) && size != (double)g_bytes_get_size(image->bytes))
    return SINO_REFUSE(error, "its pixels take %zu bytes, but its header says %g.",
                       g_bytes_get_size(image->bytes), size);
  return sino_image_check(image, error);
}

static bool read_json(const GPtrArray *parts, SinoNews *news, SinoError *error) {
  g_autoptr(JsonObject) header = sino_part_parse(parts, 0, error);
  if (!header)
    return false;
  const char *type = sino_json_get_text(header, "htype");
  sino_news_set_series(news, sino_json_get_number(header, "series"));
  if (g_str_equal(type, "dheader-1.0")) {
    news->kind = SINO_NEWS_START;
    return read_start(parts, sino_json_get_text(header, "header_detail"), news, error);
  }
  if (g_str_equal(type, "dimage-1.0")) {
    news->kind = SINO_NEWS_FRAME;
    return sino_news_set_number(news, sino_json_get_number(header, "frame"), error) &&
           read_image(parts, &news->image, error);
  }
  if (!g_str_equal(type, "dseries_end-1.0"))
    return SINO_REFUSE(error, "its htype is \"%.40s\", which an Eiger does not send.", type);
  news->kind = SINO_NEWS_END;
  return true;
}

bool sino_eiger_read(const GPtrArray *parts, SinoNews *news, SinoError *error) {
  *news = sino_news_none();
  news->flags_with_maximum = true;
  gsize bytes = 0;
  const guint8 *first = parts->len ? g_bytes_get_data(parts->pdata[0], &bytes) : NULL;
  /* CBOR's maps and tags begin with a byte that is not ASCII. */
  return bytes && *first >= 0x80 ? sino_eiger_read_cbor(parts->pdata[0], news, error)
                                 : read_json(parts, news, error);
}
