#include "job/known.h"
#include "device/api.h"

#include <math.h>

/* Each further ratio is another chance to take a new pulsar for an old one. */
enum { MAX_HARMONIC = 16, MAX_SUBHARMONIC = 8, MAX_FRACTION_SUM = 5 };

#define EARTH_SPEED 1.03e-4 /* of light's */
#define SPIN_DOWN 1e-5      /* the share that an old ephemeris may be off */
#define MAX_OFFSET_DEG 2.0

/* Every comparison with NaN is false, so what is not known rules nothing out. */
static bool is_ruled_out(const SinoKnownPulsar *pulsar, const SinoSignal *signal) {
  const double rad = SINO_PI / 180;
  double cosine = sin(pulsar->dec_deg * rad) * sin(signal->dec_deg * rad) +
                  cos(pulsar->dec_deg * rad) * cos(signal->dec_deg * rad) *
                      cos((pulsar->ra_deg - signal->ra_deg) * rad);
  bool is_placed = signal->ra_deg != 0 || signal->dec_deg != 0;
  return (is_placed && cosine < cos(MAX_OFFSET_DEG * rad)) ||
         fabs(pulsar->dm - signal->dm) > fmax(3 * signal->dm_error, 2 + 0.1 * pulsar->dm);
}

/* As a share of the frequency. */
static double tolerance(const SinoKnownPulsar *pulsar, const SinoSignal *signal) {
  double e = fmax(pulsar->eccentricity, 0);
  double swing = 2 * SINO_PI * pulsar->a1_lts / pulsar->pb_s * sqrt((1 + e) / (1 - e));
  if (signal->is_orbit_removed)
    swing = fmax(e * swing, 0); /* the orbit that was removed is a circle */
  return (isnan(swing) ? signal->swing : swing) + SPIN_DOWN + pulsar->rounding +
         (signal->is_barycentric ? 0 : EARTH_SPEED) + fmax(5 * signal->error_hz / signal->hz, 0);
}

static bool is_tried(int above, int below) {
  return above == 1 || below == 1 || (above != below && above + below <= MAX_FRACTION_SUM);
}

SinoKnownMatch sino_known_match(const GArray *known, const SinoSignal *signal) {
  SinoKnownMatch best = {0};
  double least = INFINITY;
  for (guint i = 0; i < known->len; i++) {
    const SinoKnownPulsar *pulsar = &g_array_index(known, SinoKnownPulsar, i);
    if (is_ruled_out(pulsar, signal))
      continue;
    double drift_hz = pulsar->f1_hz_per_s * (signal->mjd - pulsar->epoch_mjd) * 86400;
    double hz = pulsar->f0_hz + (isnan(drift_hz) ? 0 : drift_hz), most = tolerance(pulsar, signal);
    for (int below = 1; below <= MAX_SUBHARMONIC; below++)
      for (int above = 1; above <= MAX_HARMONIC; above++) {
        double off = fabs(signal->hz * below / (hz * above) - 1), cost = above * below + off;
        if (is_tried(above, below) && off < most && cost < least) {
          least = cost;
          best = (SinoKnownMatch){pulsar, above, below};
        }
      }
  }
  return best;
}
