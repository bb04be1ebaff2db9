#include "net/numbering.h"

enum { REMEMBERED = 64, FAR = 1 << 16 };

static SinoNumberKind take_earlier(SinoNumbering *numbering, uint64_t number) {
  uint64_t back = numbering->newest - number;
  if (back >= REMEMBERED || (back && number <= numbering->oldest && numbering->seen >> back & 1) ||
      (number < numbering->oldest && numbering->oldest - number > REMEMBERED / 8))
    return SINO_NUMBER_RESTARTED;
  if (numbering->seen >> back & 1)
    return SINO_NUMBER_REPEATED;
  numbering->seen |= UINT64_C(1) << back;
  numbering->oldest = number < numbering->oldest ? number : numbering->oldest;
  return SINO_NUMBER_OVERTAKEN;
}

SinoNumberKind sino_numbering_take(SinoNumbering *numbering, uint64_t number) {
  if (!numbering->has_begun) {
    *numbering = (SinoNumbering){true, number, 1, number};
    return SINO_NUMBER_AHEAD;
  }
  if (number <= numbering->newest)
    return take_earlier(numbering, number);
  uint64_t step = number - numbering->newest;
  if (step > FAR) {
    if (numbering->wild && number - numbering->wild < FAR)
      return SINO_NUMBER_RESTARTED;
    numbering->wild = number;
    return SINO_NUMBER_WILD;
  }
  *numbering = (SinoNumbering){true, number, (step < REMEMBERED ? numbering->seen << step : 0) | 1,
                               numbering->oldest};
  return SINO_NUMBER_AHEAD;
}
