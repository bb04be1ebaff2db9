#include "net/numbering.h"

enum { REMEMBERED = SINO_NUMBERS_REMEMBERED, FAR = 1 << 16 };

static SinoNumberKind take_earlier(SinoNumbering *numbering, uint64_t number, uint32_t print) {
  uint64_t back = numbering->newest - number;
  if (back >= REMEMBERED ||
      (number < numbering->oldest && numbering->oldest - number > REMEMBERED / 8))
    return SINO_NUMBER_RESTARTED;
  if (numbering->seen >> back & 1)
    return numbering->prints[number % REMEMBERED] == print ? SINO_NUMBER_REPEATED
           : back                                          ? SINO_NUMBER_RESTARTED
                                                           : SINO_NUMBER_WILD;
  numbering->seen |= UINT64_C(1) << back;
  numbering->prints[number % REMEMBERED] = print;
  numbering->oldest = number < numbering->oldest ? number : numbering->oldest;
  return SINO_NUMBER_OVERTAKEN;
}

SinoNumberKind sino_numbering_take(SinoNumbering *numbering, uint64_t number, uint32_t print) {
  if (!numbering->has_begun)
    *numbering = (SinoNumbering){.has_begun = true, .newest = number, .oldest = number};
  else if (number <= numbering->newest)
    return take_earlier(numbering, number, print);
  uint64_t step = number - numbering->newest;
  if (step > FAR) {
    if (numbering->wild && number - numbering->wild < FAR)
      return SINO_NUMBER_RESTARTED;
    numbering->wild = number;
    return SINO_NUMBER_WILD;
  }
  numbering->newest = number;
  numbering->seen = (step < REMEMBERED ? numbering->seen << step : 0) | 1;
  numbering->prints[number % REMEMBERED] = print;
  numbering->wild = 0;
  return SINO_NUMBER_AHEAD;
}
