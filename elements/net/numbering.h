/* Follows a sender's count of its frames, through losses, repeats and restarts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SINO_NUMBERS_REMEMBERED = 64 };

/* All zeros before the first frame. */
typedef struct {
  bool has_begun;
  uint64_t newest;
  uint64_t seen;                            /* bit n is of the number n before the newest */
  uint32_t prints[SINO_NUMBERS_REMEMBERED]; /* of those, by number */
  uint64_t oldest;
  uint64_t wild; /* the last number that was far ahead, or 0 */
} SinoNumbering;

typedef enum {
  SINO_NUMBER_AHEAD,
  SINO_NUMBER_OVERTAKEN, /* by a few later ones */
  SINO_NUMBER_REPEATED,
  SINO_NUMBER_WILD,      /* stuck; or far ahead, and not yet borne out by another */
  SINO_NUMBER_RESTARTED, /* it belongs to another count, and has changed nothing */
} SinoNumberKind;

/* `print` is a digest of the frame, which tells a repeat from a count that has started again. */
SinoNumberKind sino_numbering_take(SinoNumbering *numbering, uint64_t number, uint32_t print);
