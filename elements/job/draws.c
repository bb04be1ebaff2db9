#include "job/draws.h"
#include "device/random.h"

size_t sino_draw_count(const SinoOptions *settings) {
  const SinoOptionValue *snr = &settings->at[SINO_SET_SNR];
  return (size_t)((floor(snr->high - snr->value + 1e-9) + 1) * settings->at[SINO_SET_DRAWS].value);
}

SinoPulsarScene sino_draw(const SinoOptions *settings, size_t index) {
  const SinoOptionValue *at = settings->at;
  SinoPulsarScene scene = sino_standard_case((SinoCase)at[SINO_SET_CASE].value,
                                             (uint64_t)at[SINO_SET_SEED].value << 32 | index);
  SinoOrbit *orbit = &scene.orbit;
  double pb_s = sino_option_or(settings, SINO_SET_PULSAR_PB, orbit->pb_s),
         window_s = sino_option_or(settings, SINO_SET_WINDOW_S, pb_s);
  /* A few bins up or down, so that no one place on the search's grid decides the result. */
  double jitter_hz = (sino_random_uniform(scene.seed, UINT64_MAX - 2) - 0.5) * 100 / window_s;
  double f0_hz = sino_option_or(settings, SINO_SET_PULSAR_F0, orbit->f0_hz);
  *orbit = (SinoOrbit){f0_hz + fmax(fmin(jitter_hz, 0.01 * f0_hz), -0.01 * f0_hz), pb_s,
                       sino_option_or(settings, SINO_SET_PULSAR_A1, orbit->a1_lts),
                       orbit->tasc_s / orbit->pb_s * pb_s};
  scene.band.tsamp_s = sino_option_or(settings, SINO_SET_TSAMP, scene.band.tsamp_s);
  scene.spectra = (uint64_t)fmax(ceil(window_s / scene.band.tsamp_s - 1e-3), 1);
  scene.snr = at[SINO_SET_SNR].value + floor((double)index / at[SINO_SET_DRAWS].value);
  scene.duty = at[SINO_SET_DUTY].value;
  scene.eccentricity = at[SINO_SET_ECCENTRICITY].value;
  scene.eclipse = at[SINO_SET_ECLIPSE].value;
  return scene;
}

bool sino_draws_prepare(SinoOptions *settings, SinoError *error) {
  SinoPulsarScene scene = sino_draw(settings, 0);
  char window[G_ASCII_DTOSTR_BUF_SIZE];
  if (settings->at[SINO_SET_HOP_S].given)
    return SINO_REFUSE(error, "each draw is one window, so --hop does not apply.");
  if (settings->at[SINO_SET_SNR].high > 0 && scene.orbit.f0_hz * scene.band.tsamp_s >= 0.5)
    return SINO_REFUSE(
        error, "samples of %.3g s cannot hold a spin of %.6g Hz. Lower --tsamp or --pulsar-f0.",
        scene.band.tsamp_s, scene.orbit.f0_hz);
  if (2 * SINO_PI * scene.orbit.a1_lts / scene.orbit.pb_s > 0.05)
    return SINO_REFUSE(error,
                       "this orbit moves at over 5%% of the speed of light. Lower --pulsar-a1.");
  g_ascii_dtostr(window, sizeof window,
                 sino_option_or(settings, SINO_SET_WINDOW_S, scene.orbit.pb_s));
  return sino_options_set(settings, SINO_SET_WINDOW_S, window, error) &&
         sino_options_set(settings, SINO_SET_HOP_S, window, error);
}
