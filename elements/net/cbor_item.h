/* Finds items in a CBOR message where they lie. It allocates nothing, whatever a length claims. */
#pragma once

#include "device/error.h"

#include <stdint.h>

enum { SINO_MAX_CBOR_DEPTH = 32, SINO_MAX_CBOR_ITEMS = 65536 };

typedef enum {
  SINO_CBOR_NONE, /* what a search gives when it finds nothing; it can be searched in turn */
  SINO_CBOR_NUMBER,
  SINO_CBOR_BYTES,
  SINO_CBOR_TEXT,
  SINO_CBOR_ARRAY,
  SINO_CBOR_MAP,
  SINO_CBOR_TAG,
  SINO_CBOR_OTHER,
  SINO_CBOR_BREAK,
} SinoCborKind;

typedef struct {
  SinoCborKind kind;
  double number;             /* NaN unless it is one */
  uint64_t tag;              /* of a tag */
  const uint8_t *data;       /* of bytes or text, which is not terminated */
  size_t length;             /* of `data` */
  uint64_t children;         /* a map has two for each member, and a tag has one */
  bool is_indefinite;        /* the children last until a break */
  const uint8_t *next, *end; /* what follows the item's head, and the message's end */
} SinoCbor;

/* Refuses anything but one well-formed item within the limits. */
bool sino_cbor_open(const void *message, size_t bytes, SinoCbor *root, SinoError *error);

SinoCbor sino_cbor_child(SinoCbor parent, size_t index);
SinoCbor sino_cbor_member(SinoCbor map, const char *name);
/* What is under the tag, if `item` is that tag. */
SinoCbor sino_cbor_under(SinoCbor item, uint64_t tag);

bool sino_cbor_says(SinoCbor item, const char *text);
/* Copies as much as fits, and terminates it. Anything but text gives "". */
void sino_cbor_copy_text(SinoCbor item, char *text, size_t capacity);
