#include "pulsar/mains.h"

#include <math.h>

/* Grids hold their frequency to about this share. */
#define TOLERANCE 0.004

/* Higher multiples cover so much of the spectrum that they count only beside one of these. */
enum { LOW_MULTIPLES = 4 };

static int multiple_at(double hz, double mains_hz) {
  double multiple = round(hz / mains_hz);
  return fabs(hz - multiple * mains_hz) <= TOLERANCE * hz ? (int)multiple : 0;
}

/* Which multiple of the mains a signal is, or 0. Wandering hum can be fitted at a fraction of its
 * frequency, so the strongest harmonic counts too. */
static int multiple_of(const SinoPulsar *signal, double mains_hz, double span_s) {
  if (signal->kind == SINO_ORBIT_MEASURED)
    return 0;
  int strongest = 0;
  for (int i = 1; i < signal->fold.harmonics; i++)
    if (signal->fold.powers[i] > signal->fold.powers[strongest])
      strongest = i;
  double hz = sino_orbit_frequency_hz(&signal->fit.orbit, 0.5 * span_s);
  int multiple = multiple_at(hz, mains_hz);
  return multiple ? multiple : multiple_at((strongest + 1) * hz, mains_hz);
}

void sino_mark_hum(SinoPulsar *signals, size_t count, double span_s) {

  for (int mains_hz = 50; mains_hz <= 60; mains_hz += 10) {
    bool hums = false;
    for (size_t i = 0; i < count; i++) {
      int multiple = multiple_of(&signals[i], mains_hz, span_s);
      hums = hums || (multiple && multiple <= LOW_MULTIPLES);
    }
    for (size_t i = 0; i < count && hums; i++)
      signals[i].may_be_hum |= multiple_of(&signals[i], mains_hz, span_s) > 0;
  }
}
