#include "net/cbor_item.h"

#include <cbor.h>
#include <glib.h>
#include <math.h>

static void on_double(void *context, double value) {
  SinoCbor *item = context;
  item->kind = SINO_CBOR_NUMBER, item->number = value;
}

static void on_float(void *item, float value) {
  on_double(item, value);
}

#define ON_INTEGERS(bits)                                                                          \
  static void on_uint##bits(void *item, uint##bits##_t value) {                                    \
    on_double(item, (double)value);                                                                \
  }                                                                                                \
  static void on_negint##bits(void *item, uint##bits##_t value) {                                  \
    on_double(item, -1 - (double)value);                                                           \
  }
ON_INTEGERS(8)
ON_INTEGERS(16)
ON_INTEGERS(32)
ON_INTEGERS(64)

static void on_bytes(void *context, cbor_data data, size_t length) {
  SinoCbor *item = context;
  item->kind = SINO_CBOR_BYTES, item->data = data, item->length = length;
}

static void on_text(void *item, cbor_data data, size_t length) {
  on_bytes(item, data, length);
  ((SinoCbor *)item)->kind = SINO_CBOR_TEXT;
}

static void set_parent(SinoCbor *item, SinoCborKind kind, uint64_t children, bool is_indefinite) {
  item->kind = kind, item->children = children, item->is_indefinite = is_indefinite;
}

static void on_array(void *item, size_t count) {
  set_parent(item, SINO_CBOR_ARRAY, count, false);
}
static void on_map(void *item, size_t count) {
  set_parent(item, SINO_CBOR_MAP, 2 * MIN(count, SIZE_MAX / 2), false);
}
static void on_open_array(void *item) {
  set_parent(item, SINO_CBOR_ARRAY, UINT64_MAX, true);
}
static void on_open_map(void *item) {
  set_parent(item, SINO_CBOR_MAP, UINT64_MAX, true);
}
static void on_open_string(void *item) {
  set_parent(item, SINO_CBOR_OTHER, UINT64_MAX, true);
}
static void on_break(void *item) {
  ((SinoCbor *)item)->kind = SINO_CBOR_BREAK;
}

static void on_tag(void *item, uint64_t tag) {
  set_parent(item, SINO_CBOR_TAG, 1, false);
  ((SinoCbor *)item)->tag = tag;
}

static const struct cbor_callbacks callbacks = {
    .uint8 = on_uint8,
    .uint16 = on_uint16,
    .uint32 = on_uint32,
    .uint64 = on_uint64,
    .negint8 = on_negint8,
    .negint16 = on_negint16,
    .negint32 = on_negint32,
    .negint64 = on_negint64,
    .float2 = on_float,
    .float4 = on_float,
    .float8 = on_double,
    .byte_string = on_bytes,
    .byte_string_start = on_open_string,
    .string = on_text,
    .string_start = on_open_string,
    .array_start = on_array,
    .indef_array_start = on_open_array,
    .map_start = on_map,
    .indef_map_start = on_open_map,
    .indef_break = on_break,
    .tag = on_tag,
    .undefined = cbor_null_undefined_callback,
    .null = cbor_null_null_callback,
    .boolean = cbor_null_boolean_callback,
};

static const SinoCbor none = {.number = NAN};

static SinoCbor head_at(const uint8_t *at, const uint8_t *end) {
  if (at == end)
    return none;
  SinoCbor item = {.kind = SINO_CBOR_OTHER, .number = NAN, .end = end};
  struct cbor_decoder_result result = cbor_stream_decode(at, (size_t)(end - at), &callbacks, &item);
  if (result.status != CBOR_DECODER_FINISHED || item.length > (size_t)(end - at))
    return none;
  item.next = at + result.read;
  return item;
}

/* Where the item and all its children end, or NULL. */
static const uint8_t *end_of(SinoCbor item) {
  struct {
    uint64_t left;
    bool is_indefinite;
  } open[SINO_MAX_CBOR_DEPTH + 1] = {{1, false}};
  size_t depth = 0;
  for (size_t items = 0; items < SINO_MAX_CBOR_ITEMS && item.kind != SINO_CBOR_NONE; items++) {
    if (item.kind == SINO_CBOR_BREAK && !open[depth].is_indefinite)
      return NULL;
    open[depth].left = item.kind == SINO_CBOR_BREAK ? 0 : open[depth].left - 1;
    if (item.children) {
      if (depth++ == SINO_MAX_CBOR_DEPTH)
        return NULL;
      open[depth].left = item.children, open[depth].is_indefinite = item.is_indefinite;
    }
    for (; !open[depth].left; depth--)
      if (!depth)
        return item.next;
    item = head_at(item.next, item.end);
  }
  return NULL;
}

bool sino_cbor_open(const void *message, size_t bytes, SinoCbor *root, SinoError *error) {
  const uint8_t *start = message;
  *root = bytes ? head_at(start, start + bytes) : none;
  return (bytes && end_of(*root) == start + bytes) ||
         SINO_REFUSE(error, "it is not whole CBOR, of up to %d items nested up to %d deep.",
                     SINO_MAX_CBOR_ITEMS, SINO_MAX_CBOR_DEPTH);
}

/* Takes the first of the children that `parent` has left. */
static SinoCbor take_child(SinoCbor *parent) {
  SinoCbor child = parent->children ? head_at(parent->next, parent->end) : none;
  parent->next = end_of(child);
  parent->children = parent->next ? parent->children - 1 : 0;
  return parent->next ? child : none;
}

SinoCbor sino_cbor_child(SinoCbor parent, size_t index) {
  for (size_t i = 0; i < index; i++)
    take_child(&parent);
  return take_child(&parent);
}

SinoCbor sino_cbor_member(SinoCbor map, const char *name) {
  while (map.kind == SINO_CBOR_MAP && map.children) {
    SinoCbor key = take_child(&map), value = take_child(&map);
    if (sino_cbor_says(key, name))
      return value;
  }
  return none;
}

SinoCbor sino_cbor_under(SinoCbor item, uint64_t tag) {
  return item.kind == SINO_CBOR_TAG && item.tag == tag ? head_at(item.next, item.end) : none;
}

bool sino_cbor_says(SinoCbor item, const char *text) {
  return item.kind == SINO_CBOR_TEXT && item.length == strlen(text) &&
         memcmp(item.data, text, item.length) == 0;
}

void sino_cbor_copy_text(SinoCbor item, char *text, size_t capacity) {
  size_t length = item.kind == SINO_CBOR_TEXT ? MIN(item.length, capacity - 1) : 0;
  if (length)
    memcpy(text, item.data, length);
  text[length] = 0;
}
