#include "net/native_frames.h"

#include <math.h>

static const char *const TYPES[] = {
    [SINO_FRAME_DARK] = "dark", [SINO_FRAME_FLAT] = "flat", [SINO_FRAME_VIEW] = "view"};

static bool read_pixel_type(const char *name, SinoStoredType *stored) {
  static const struct {
    const char *name;
    SinoStoredType stored;
  } known[] = {{"uint8", {1}},       {"uint16", {2}},      {"uint32", {4}},
               {"int16", {2, true}}, {"int32", {4, true}}, {"float32", {4, true, true}}};
  for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
    if (g_str_equal(name, known[i].name)) {
      *stored = known[i].stored;
      stored->is_swapped = G_BYTE_ORDER == G_BIG_ENDIAN;
      return true;
    }
  return false;
}

static bool read_image(const SinoNativeMessage *message, SinoImage *image, SinoError *error) {
  double rows = sino_json_get_number(message->header, "rows"),
         columns = sino_json_get_number(message->header, "columns");
  if (!(rows >= 1 && columns >= 1 && fmax(rows, columns) <= SINO_MAX_SIDE) || rows != floor(rows) ||
      columns != floor(columns))
    return SINO_REFUSE(error, "its \"rows\" and \"columns\" must be from 1 to %d.", SINO_MAX_SIDE);
  if (!read_pixel_type(sino_json_get_text(message->header, "dtype"), &image->stored))
    return SINO_REFUSE(error,
                       "its \"dtype\" must be uint8, uint16, uint32, int16, int32 or float32.");
  image->rows = (size_t)rows, image->columns = (size_t)columns;
  size_t bytes = image->rows * image->columns * image->stored.bytes;
  if (message->count != 1 || g_bytes_get_size(message->payload) != bytes)
    return SINO_REFUSE(error, "it must hold one frame of %zu bytes, and has %zu.", bytes,
                       g_bytes_get_size(message->payload));
  image->bytes = g_bytes_ref(message->payload);
  return true;
}

bool sino_native_read_frame(const GPtrArray *parts, SinoNews *news, SinoError *error) {
  g_auto(SinoNativeMessage) message = {0};
  *news = sino_news_none();
  if (!sino_native_read(parts, &message, error))
    return false;
  news->kind = message.payload ? SINO_NEWS_FRAME : SINO_NEWS_END;
  if (!message.payload)
    return true;
  while (news->frame_kind > SINO_FRAME_DARK && !g_str_equal(message.type, TYPES[news->frame_kind]))
    news->frame_kind--;
  if (!g_str_equal(message.type, TYPES[news->frame_kind]))
    return SINO_REFUSE(error, "its \"type\" must be view, flat, dark or end.");
  g_autofree char *identity = sino_native_identity(&message),
                  *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
  g_strlcpy(news->series, digest, sizeof news->series);
  news->number = message.first;
  news->angle_deg = sino_json_get_number(message.header, "angle_deg");
  news->frames = sino_json_get_number(message.header, "views");
  return read_image(&message, &news->image, error);
}

bool sino_native_send_frame(SinoNativeSender *sender, JsonObject *common, SinoFrameKind kind,
                            uint64_t number, double angle_deg, const uint16_t *pixels,
                            SinoError *error) {
  g_autoptr(JsonObject) header = json_object_new();
  sino_json_text(header, "type", TYPES[kind]);
  sino_json_count(header, "first", number);
  sino_json_count(header, "count", 1);
  sino_json_text(header, "dtype", "uint16");
  sino_json_number(header, "angle_deg", angle_deg);
  sino_json_copy_members(header, common);
  double count = sino_json_get_number(common, "rows") * sino_json_get_number(common, "columns");
  return sino_native_send(sender, header, pixels, (size_t)count * sizeof *pixels, error);
}
