#include "net/image.h"
#include "net/native.h"

#include <math.h>

JsonObject *sino_part_parse(const GPtrArray *parts, guint index, SinoError *error) {
  gsize bytes = 0;
  const char *text = index < parts->len ? g_bytes_get_data(parts->pdata[index], &bytes) : NULL;
  JsonObject *object = text && bytes <= SINO_MAX_HEADER_BYTES ? sino_json_parse(text, bytes) : NULL;
  if (!object)
    sino_error_set(error, SINO_ERROR_INPUT, "its part %u is not a JSON object of up to %d bytes.",
                   index + 1, SINO_MAX_HEADER_BYTES);
  return object;
}

static bool is_whole(double value, double low, double high) {
  return value >= low && value <= high && value == floor(value);
}

double sino_if_positive(double value) {
  return value > 0 && isfinite(value) ? value : NAN;
}

void sino_news_set_series(SinoNews *news, double number) {
  if (isfinite(number))
    g_snprintf(news->series, sizeof news->series, "%.0f", number);
}

void sino_news_offer_axis(SinoNews *news, double start_deg, double step_deg) {
  if (isnan(news->angle_step_deg) && isfinite(step_deg) && step_deg != 0)
    news->angle_start_deg = isfinite(start_deg) ? start_deg : 0, news->angle_step_deg = step_deg;
}

bool sino_news_set_number(SinoNews *news, double number, SinoError *error) {
  if (!is_whole(number, 0, 0x1p53))
    return SINO_REFUSE(error, "its frame has no whole number from 0 to 2^53.");
  news->number = (uint64_t)number;
  return true;
}

bool sino_image_set_shape(SinoImage *image, double rows, double columns, SinoError *error) {
  if (!is_whole(rows, 1, SINO_MAX_SIDE) || !is_whole(columns, 1, SINO_MAX_SIDE))
    return SINO_REFUSE(error, "its shape is not two numbers from 1 to %d.", SINO_MAX_SIDE);
  if (rows * columns * (double)image->stored.bytes > SINO_MAX_IMAGE_BYTES)
    return SINO_REFUSE(error, "its %.0f by %.0f pixels take more than %d MiB.", columns, rows,
                       SINO_MAX_IMAGE_BYTES >> 20);
  image->rows = (size_t)rows, image->columns = (size_t)columns;
  return true;
}

static bool set_type(SinoImage *image, const char *name, SinoError *error) {
  static const struct {
    const char *name;
    SinoStoredType stored;
  } types[] = {{"uint8", {1}},
               {"uint16", {2}},
               {"uint32", {4}},
               {"uint64", {8}},
               {"int8", {1, .is_signed = true}},
               {"int16", {2, .is_signed = true}},
               {"int32", {4, .is_signed = true}},
               {"int64", {8, .is_signed = true}},
               {"float32", {4, .is_float = true}},
               {"float64", {8, .is_float = true}}};
  for (size_t i = 0; i < SINO_COUNT(types); i++)
    if (g_str_equal(name, types[i].name)) {
      image->stored = types[i].stored;
      image->stored.is_swapped = G_BYTE_ORDER == G_BIG_ENDIAN;
      return true;
    }
  return SINO_REFUSE(error, "its pixels have the unknown type \"%.40s\".", name);
}

/* NaN unless the shape has two sides. */
static double side_of(JsonObject *header, guint index) {
  JsonArray *sides = sino_json_get_array(header, "shape");
  JsonNode *side =
      sides && json_array_get_length(sides) == 2 ? json_array_get_element(sides, index) : NULL;
  return side && json_node_get_value_type(side) == G_TYPE_INT64 ? json_node_get_double(side) : NAN;
}

bool sino_image_describe(SinoImage *image, JsonObject *header, bool is_width_first,
                         SinoError *error) {
  return set_type(image, sino_json_get_text(header, "type"), error) &&
         sino_image_set_shape(image, side_of(header, is_width_first),
                              side_of(header, !is_width_first), error);
}
