/* areaDetector's NDPluginZMQ: a JSON header, and then the pixels.
 *
 * The header's last member, "ndattr", is often not JSON: the plugin prints nan, the raw bytes of
 * 8-bit numbers, and strings without escapes. So attributes are searched for, and not parsed. */
#include "net/image.h"
#include "net/native.h"

#include <math.h>

/* What follows "name": in `text`, or "". */
static const char *value_in(const char *text, const char *name) {
  size_t length = strlen(name);
  for (const char *quote = strchr(text, '"'); quote; quote = strchr(quote + 1, '"')) {
    if (strncmp(quote + 1, name, length) != 0 || quote[length + 1] != '"')
      continue;
    const char *colon = quote + length + 2 + strspn(quote + length + 2, " \t\r\n");
    if (*colon == ':')
      return colon + 1 + strspn(colon + 1, " \t\r\n");
  }
  return "";
}

/* An attribute of type DBR_STRING has its number in quotes. */
static double number_in(const char *attributes, const char *name) {
  const char *value = value_in(attributes, name), *digits = value + (*value == '"');
  char *end = NULL;
  double number = g_ascii_strtod(digits, &end);
  return end != digits && isfinite(number) ? number : NAN;
}

/* Only words are trusted, because sites give the numbers of FrameType meanings of their own. */
static SinoFrameKind kind_in(const char *attributes) {
  static const char *const names[] = {"HDF5FrameLocation", "SaveDest", "FrameType"};
  static const struct {
    const char *opening;
    SinoFrameKind kind;
  } words[] = {{"\"/exchange/data_white", SINO_FRAME_FLAT},
               {"\"/exchange/data_dark", SINO_FRAME_DARK},
               {"\"FlatField\"", SINO_FRAME_FLAT},
               {"\"DarkField\"", SINO_FRAME_DARK},
               {"\"Background\"", SINO_FRAME_DARK}};
  for (size_t i = 0; i < SINO_COUNT(names); i++) {
    const char *value = value_in(attributes, names[i]);
    for (size_t j = 0; j < SINO_COUNT(words); j++)
      if (g_str_has_prefix(value, words[j].opening))
        return words[j].kind;
  }
  return SINO_FRAME_VIEW;
}

/* A copy that can be searched as a string. */
static char *text_of(GBytes *part) {
  gsize bytes = 0;
  const char *data = g_bytes_get_data(part, &bytes);
  char *text = g_malloc0(bytes + 1);
  for (size_t i = 0; i < bytes; i++)
    text[i] = (char)(data[i] ? data[i] : '?');
  return text;
}

/* All of it if it is JSON, and else the members before the attributes. */
static JsonObject *parse_header(const char *text, const char *attributes) {
  JsonObject *whole = sino_json_parse(text, strlen(text));
  if (whole || !*attributes)
    return whole;
  g_autofree char *before = g_strdup_printf("%.*s0}", (int)(attributes - text), text);
  return sino_json_parse(before, strlen(before));
}

/* The names are NDPluginCodec's. */
static bool read_codec(const char *name, SinoImage *image, SinoError *error) {
  static const char *const names[] = {[SINO_PACKING_PLAIN] = "",
                                      [SINO_PACKING_LZ4] = "lz4",
                                      [SINO_PACKING_LZ4_HDF5] = "lz4hdf5",
                                      [SINO_PACKING_BITSHUFFLE_BARE] = "bslz4"};
  for (size_t i = 0; i < SINO_COUNT(names); i++)
    if (g_strcmp0(name, names[i]) == 0) {
      image->packing = (SinoPacking)i;
      image->is_padded = i != SINO_PACKING_PLAIN;
      return true;
    }
  return SINO_REFUSE(error, "its codec is \"%.40s\". Set the compressor to None, LZ4 or BSLZ4.",
                     name);
}

bool sino_adzmq_read(const GPtrArray *parts, const char *angle_attribute, SinoNews *news,
                     SinoError *error) {
  *news = sino_news_none();
  if (parts->len != 2 || g_bytes_get_size(parts->pdata[0]) > SINO_MAX_HEADER_BYTES)
    return SINO_REFUSE(error, "it is not a header of up to %d bytes, and then pixels.",
                       SINO_MAX_HEADER_BYTES);
  g_autofree char *text = text_of(parts->pdata[0]);
  const char *attributes = value_in(text, "ndattr");
  g_autoptr(JsonObject) header = parse_header(text, attributes);
  if (!header || !g_str_equal(sino_json_get_text(header, "htype"), "array-1.0"))
    return SINO_REFUSE(error, "its header is not a JSON object with the htype \"array-1.0\".");
  news->kind = SINO_NEWS_FRAME;
  news->frame_kind = kind_in(attributes);
  news->image.bytes = g_bytes_ref(parts->pdata[1]);
  if (!sino_news_set_number(news, sino_json_get_number(header, "frame"), error) ||
      !sino_image_describe(&news->image, header, false, error) ||
      !read_codec(sino_json_get_text(header, "encoding"), &news->image, error) ||
      !sino_image_check(&news->image, error))
    return false;
  if (!angle_attribute || news->frame_kind != SINO_FRAME_VIEW)
    return true;
  news->angle_deg = number_in(attributes, angle_attribute);
  return !isnan(news->angle_deg) ||
         SINO_REFUSE(error, "it has no number in the attribute \"%s\". Check --angle-attribute.",
                     angle_attribute);
}
