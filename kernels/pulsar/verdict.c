#include "pulsar/verdict.h"

#include <math.h>

/* Grids hold their frequency to about this share. */
#define TOLERANCE 0.004

/* No pulsar is known below it. */
#define LEAST_PULSAR_DM 2.0

/* Differences of log likelihood: three standard deviations, and five. */
#define LIKELIER 4.5
#define FAR_LIKELIER 12.5

/* Higher multiples cover so much of the spectrum that they count only beside one of these. */
enum { LOW_MULTIPLES = 4 };

/* Wandering hum can be fitted at a fraction of its frequency, so a signal has two that count. */
typedef struct {
  double fundamental_hz, strongest_hz;
} Tones;

static Tones tones_of(const SinoPulsar *signal, double span_s) {
  double hz = sino_orbit_frequency_hz(&signal->fit.orbit, 0.5 * span_s);
  return (Tones){hz, signal->fold.strongest * hz};
}

static int multiple_at(double hz, double mains_hz) {
  double multiple = round(hz / mains_hz);
  return fabs(hz - multiple * mains_hz) <= TOLERANCE * hz ? (int)multiple : 0;
}

/* Which multiple of the mains a signal is, or 0. */
static int multiple_of(const SinoPulsar *signal, double mains_hz, double span_s) {
  if (signal->kind == SINO_ORBIT_MEASURED)
    return 0;
  Tones tones = tones_of(signal, span_s);
  int multiple = multiple_at(tones.fundamental_hz, mains_hz);
  return multiple ? multiple : multiple_at(tones.strongest_hz, mains_hz);
}

static bool hums(const SinoPulsar *signals, size_t count, double mains_hz, double span_s) {
  for (size_t i = 0; i < count; i++) {
    int multiple = multiple_of(&signals[i], mains_hz, span_s);
    if (multiple && multiple <= LOW_MULTIPLES)
      return true;
  }
  return false;
}

/* What is left of a birdie spreads over what a block resolves. */
static bool is_on_birdie(const SinoPulsar *signal, const SinoCleaning *cleaning, double span_s) {
  Tones tones = tones_of(signal, span_s);
  for (size_t i = 0; i < cleaning->birdie_count && signal->kind != SINO_ORBIT_MEASURED; i++) {
    double hz = cleaning->birdies_hz[i];
    double reach_hz = fmin(2 / cleaning->block_s, 0.5 * TOLERANCE * hz + 2 / span_s);
    if (fabs(tones.fundamental_hz - hz) < reach_hz || fabs(tones.strongest_hz - hz) < reach_hz)
      return true;
  }
  return false;
}

/* Whether `power` is surely under this share of all that there is to explain. */
static bool explains_under(const SinoDmFit *fit, double power, double share) {
  return power < share * (fit->total_power - 4 * fit->total_error);
}

static void conclude(SinoPulsar *signal, SinoDoubt doubt, bool is_sure) {
  signal->doubt = doubt;
  signal->is_interference = is_sure;
}

static void judge_dispersion(SinoPulsar *signal, bool at_mains, bool on_birdie) {
  const SinoDmFit *fit = &signal->dm;
  bool may_be_zero = fit->power - fit->zero_dm_power < LIKELIER || fit->dm < 0.5 * LEAST_PULSAR_DM;
  /* Hum that is uneven across the band can mimic a DM, but not the same one in two harmonics. */
  bool is_confirmed =
      !may_be_zero && fit->agreeing_harmonics >= 2 && !explains_under(fit, fit->power, 0.6);
  double narrowness = fit->channel_power - fit->power;

  if (narrowness > FAR_LIKELIER && !explains_under(fit, fit->channel_power, 0.8))
    conclude(signal, SINO_DOUBT_NARROW, true);
  else if (may_be_zero && fit->dm + 3 * fit->error < LEAST_PULSAR_DM)
    conclude(signal, SINO_DOUBT_UNDISPERSED, true);
  else if (at_mains && !is_confirmed)
    conclude(signal, SINO_DOUBT_HUM,
             on_birdie || may_be_zero || explains_under(fit, fit->power, 0.6));
  else if (on_birdie && !is_confirmed)
    conclude(signal, SINO_DOUBT_BIRDIE, true);
  else if (narrowness > LIKELIER)
    conclude(signal, SINO_DOUBT_NARROW, false);
  else if (may_be_zero || fit->dm + fit->error < LEAST_PULSAR_DM)
    conclude(signal, SINO_DOUBT_UNDISPERSED, false);
  else if (explains_under(fit, fit->power, 0.35))
    conclude(signal, SINO_DOUBT_UNEVEN, false);
}

void sino_judge(SinoPulsar *signals, size_t count, const SinoCleaning *cleaning, double span_s) {
  bool hums_50 = hums(signals, count, 50, span_s), hums_60 = hums(signals, count, 60, span_s);
  for (SinoPulsar *signal = signals; signal < signals + count; signal++) {
    bool at_mains = (hums_50 && multiple_of(signal, 50, span_s)) ||
                    (hums_60 && multiple_of(signal, 60, span_s));
    bool on_birdie = is_on_birdie(signal, cleaning, span_s);
    conclude(signal, SINO_DOUBT_NONE, false);
    if (signal->has_dm)
      judge_dispersion(signal, at_mains, on_birdie);
    else if (at_mains || on_birdie)
      conclude(signal, at_mains ? SINO_DOUBT_HUM : SINO_DOUBT_BIRDIE, false);
  }
}

const char *sino_doubt_name(SinoDoubt doubt) {
  static const char *const names[] = {[SINO_DOUBT_HUM] = "mains hum",
                                      [SINO_DOUBT_BIRDIE] = "a birdie",
                                      [SINO_DOUBT_UNDISPERSED] = "undispersed",
                                      [SINO_DOUBT_NARROW] = "narrow-band",
                                      [SINO_DOUBT_UNEVEN] = "uneven interference"};
  return names[doubt];
}
