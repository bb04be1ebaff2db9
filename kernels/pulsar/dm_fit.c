/* Generalised least squares. The trials of each harmonic are first combined into ones whose noise
 * is independent. */
#include "pulsar/dm_fit.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_GROUPS = 128, EIGHTHS = 8 };

/* What the model leaves out, as shares of the noise's power and of the signal's amplitude. */
#define STRAY_NOISE 1e-3
#define STRAY_SIGNAL 2e-3

typedef struct {
  double complex values[SINO_DM_FIT_MAX_TRIALS];
  /* What each group of channels adds to each value, for a pulse of the DM that was found. */
  double complex weights[SINO_DM_FIT_MAX_TRIALS][MAX_GROUPS];
  double energy, noise; /* of the values, and its mean without a signal */
} Harmonic;

/* Of the groups of channels. */
typedef struct {
  size_t first, end;
} Patch;

typedef struct {
  const SinoBand *band;
  const SinoDmResponse *response;
  bool mean_subtracted;
  size_t nchans, groups;
  Patch patch;                       /* that the pulse is taken to fill */
  double group_delays_s[MAX_GROUPS]; /* at a DM of 1 */
  double *delays_s, *channel_powers; /* [channel] */
  double complex *rows;              /* [trial][channel], of the harmonic at hand */
  Harmonic *harmonics;
} Fitter;

static double complex turned(double turns) {
  return cexp(2 * SINO_PI * I * (turns - floor(turns)));
}

static double power_of(double complex value) {
  return creal(value) * creal(value) + cimag(value) * cimag(value);
}

static size_t group_start(const Fitter *fitter, size_t group) {
  return group * fitter->nchans / fitter->groups;
}

/* The factor by which a trial takes each channel. Dedispersion shifts by whole samples. */
static void fill_row(const Fitter *fitter, double hz, double dm, double complex *row) {
  double tsamp_s = fitter->band->tsamp_s, count = (double)fitter->nchans;
  double complex mean = 0;
  for (size_t c = 0; c < fitter->nchans; c++) {
    row[c] = turned(hz * tsamp_s * round(dm * fitter->delays_s[c] / tsamp_s)) / sqrt(count);
    mean += row[c] / count;
  }
  for (size_t c = 0; c < fitter->nchans && fitter->mean_subtracted; c++)
    row[c] -= mean;
}

/* Trials also differ in the sweep that they lose at the window's ends. */
static double stray_variance(const Fitter *fitter, size_t trial, double power) {
  const SinoDmResponse *response = fitter->response;
  double sweep_s = fmax(fitter->delays_s[0], fitter->delays_s[fitter->nchans - 1]);
  double lost = fabs(response->dms[trial] - response->found_dm) * sweep_s / response->span_s;
  return STRAY_NOISE + lost + power * (STRAY_SIGNAL * STRAY_SIGNAL + lost * lost);
}

/* One step of a Cholesky factorisation: takes from a trial what the earlier ones tell of it. */
static void decorrelate(Fitter *fitter, Harmonic *harmonic, size_t trial, double stray) {
  size_t nchans = fitter->nchans;
  double complex *row = fitter->rows + trial * nchans, shares[SINO_DM_FIT_MAX_TRIALS] = {0};
  double variance = stray;
  for (size_t c = 0; c < nchans; c++)
    variance += power_of(row[c]);
  for (size_t k = 0; k < trial; k++) {
    for (size_t c = 0; c < nchans; c++)
      shares[k] += row[c] * conj(fitter->rows[k * nchans + c]);
    variance -= power_of(shares[k]);
  }
  for (size_t k = 0; k < trial; k++) {
    harmonic->values[trial] -= shares[k] * harmonic->values[k];
    for (size_t c = 0; c < nchans; c++)
      row[c] -= shares[k] * fitter->rows[k * nchans + c];
  }
  double scale = 1 / sqrt(variance);
  harmonic->values[trial] *= scale;
  harmonic->energy += power_of(harmonic->values[trial]);
  for (size_t c = 0; c < nchans; c++) {
    row[c] *= scale;
    harmonic->noise += power_of(row[c]);
  }
}

/* The power of the values along `model`, whose elements lie `stride` apart. */
static double explained(const Fitter *fitter, const Harmonic *harmonic, const double complex *model,
                        size_t stride) {
  double complex sum = 0;
  double norm = 1e-18;
  for (size_t trial = 0; trial < fitter->response->trials; trial++) {
    sum += harmonic->values[trial] * conj(model[trial * stride]);
    norm += power_of(model[trial * stride]);
  }
  return power_of(sum) / norm;
}

static void prepare_harmonic(Fitter *fitter, int index) {
  const SinoDmResponse *response = fitter->response;
  Harmonic *harmonic = &fitter->harmonics[index];
  double hz = (index + 1) * response->hz, peak = 0;
  for (size_t trial = 0; trial < response->trials; trial++) {
    SinoComplex amplitude = response->amplitudes[index][trial];
    harmonic->values[trial] = amplitude.re + I * amplitude.im;
    peak = SINO_MAX(sino_power_of(amplitude), peak); /* fmax() here crashes GCC 12 for ARM */
  }
  if (peak == 0)
    return;
  for (size_t trial = 0; trial < response->trials; trial++) {
    fill_row(fitter, hz, response->dms[trial], fitter->rows + trial * fitter->nchans);
    decorrelate(fitter, harmonic, trial, stray_variance(fitter, trial, peak));
  }
  for (size_t group = 0; group < fitter->groups; group++)
    for (size_t c = group_start(fitter, group); c < group_start(fitter, group + 1); c++) {
      double complex pulse = turned(-hz * response->found_dm * fitter->delays_s[c]);
      for (size_t trial = 0; trial < response->trials; trial++)
        harmonic->weights[trial][group] += fitter->rows[trial * fitter->nchans + c] * pulse;
      fitter->channel_powers[c] += explained(fitter, harmonic, fitter->rows + c, fitter->nchans);
    }
}

static double harmonic_power(const Fitter *fitter, int index, double dm, Patch patch) {
  const Harmonic *harmonic = &fitter->harmonics[index];
  const SinoDmResponse *response = fitter->response;
  double complex model[SINO_DM_FIT_MAX_TRIALS] = {0};
  for (size_t group = patch.first; group < patch.end; group++) {
    double complex pulse = turned((index + 1) * response->hz * (response->found_dm - dm) *
                                  fitter->group_delays_s[group]);
    for (size_t trial = 0; trial < response->trials; trial++)
      model[trial] += harmonic->weights[trial][group] * pulse;
  }
  return explained(fitter, harmonic, model, 1);
}

static double patch_power(const Fitter *fitter, double dm, Patch patch) {
  double power = 0;
  for (int index = 0; index < fitter->response->harmonics; index++)
    power += harmonic_power(fitter, index, dm, patch);
  return power;
}

static double power_at(const Fitter *fitter, double dm) {
  return patch_power(fitter, dm, fitter->patch);
}

static bool try_dm(const Fitter *fitter, double dm, SinoDmFit *fit) {
  double power = dm < 0 ? -1 : power_at(fitter, dm);
  if (power <= fit->power)
    return false;
  fit->dm = dm, fit->power = power;
  return true;
}

/* Looks between the trials and a little beyond them, and then closes in. */
static void find_peak(const Fitter *fitter, SinoDmFit *fit) {
  const int parts = 4, halvings = 12;
  const double *dms = fitter->response->dms;
  size_t trials = fitter->response->trials;
  double beyond = 0.5 * (dms[trials - 1] - dms[0]), step = 0;
  fit->power = -1;
  for (size_t i = 0; i <= trials; i++) {
    double low = i ? dms[i - 1] : fmax(dms[0] - beyond, 0);
    double width = ((i < trials ? dms[i] : low + beyond) - low) / parts;
    for (int part = 0; part < parts && width > 0; part++)
      if (try_dm(fitter, low + part * width, fit))
        step = width;
  }
  for (int i = 0; i < halvings; i++)
    if (!try_dm(fitter, fit->dm + ldexp(step, -i), fit))
      try_dm(fitter, fit->dm - ldexp(step, -i), fit);
}

/* How far from the peak the likelihood falls by three standard deviations, or else `most`. Its sign
 * gives the direction. */
static double reach(const Fitter *fitter, const SinoDmFit *fit, double most) {
  const double level = fit->power - 4.5;
  double near = 0, far = most / 0x1p16;
  while (fabs(far) < fabs(most) && power_at(fitter, fit->dm + far) > level)
    near = far, far *= 2;
  for (int i = 0; i < 6; i++) {
    double middle = 0.5 * (near + far);
    *(power_at(fitter, fit->dm + middle) > level ? &near : &far) = middle;
  }
  return fabs(near + far) / 2;
}

static void find_error(const Fitter *fitter, SinoDmFit *fit) {
  double above = reach(fitter, fit, 4 * fitter->response->dms[fitter->response->trials - 1]);
  bool reaches_zero = fit->zero_dm_power > fit->power - 4.5;
  fit->error = (reaches_zero ? above : 0.5 * (above + reach(fitter, fit, -fit->dm))) / 3;
}

/* A pulsar that scintillates may show in only a patch of the band. Takes the best patch if it is
 * far likelier than the one at hand. */
static bool choose_patch(Fitter *fitter, const SinoDmFit *fit) {
  const double far_likelier = 12.5;
  double best = fit->power + far_likelier;
  for (size_t low = 0; low < EIGHTHS; low++)
    for (size_t high = low + 1; high <= EIGHTHS; high++) {
      Patch patch = {low * fitter->groups / EIGHTHS, high * fitter->groups / EIGHTHS};
      double power = patch.end - patch.first < 2 ? 0 : patch_power(fitter, fit->dm, patch);
      if (power > best)
        best = power, fitter->patch = patch;
    }
  return best > fit->power + far_likelier;
}

static void weigh_models(const Fitter *fitter, SinoDmFit *fit) {
  const double clear_power = 10, well = 0.6;
  for (size_t c = 0; c < fitter->nchans; c++)
    fit->channel_power = fmax(fit->channel_power, fitter->channel_powers[c]);
  double noise = 0;
  for (int index = 0; index < fitter->response->harmonics; index++) {
    const Harmonic *harmonic = &fitter->harmonics[index];
    double power = harmonic_power(fitter, index, fit->dm, fitter->patch);
    double excess = harmonic->energy - harmonic->noise;
    fit->agreeing_harmonics += power > clear_power && power > well * excess;
    fit->total_power += excess;
    noise += harmonic->noise;
  }
  fit->total_error = sqrt(noise);
}

static void prepare(Fitter *fitter) {
  fitter->patch = (Patch){0, fitter->groups};
  for (size_t group = 0; group < fitter->groups; group++) {
    size_t first = group_start(fitter, group), end = group_start(fitter, group + 1);
    for (size_t c = first; c < end; c++) {
      fitter->delays_s[c] = sino_dispersion_delay_s(fitter->band, (int)c, 1);
      fitter->group_delays_s[group] += fitter->delays_s[c] / (double)(end - first);
    }
  }
  for (int index = 0; index < fitter->response->harmonics; index++)
    prepare_harmonic(fitter, index);
}

bool sino_dm_fit(const SinoBand *band, bool mean_subtracted, const SinoDmResponse *response,
                 SinoDmFit *fit, SinoError *error) {
  size_t nchans = (size_t)band->nchans;
  Fitter fitter = {.band = band,
                   .response = response,
                   .mean_subtracted = mean_subtracted,
                   .nchans = nchans,
                   .groups = SINO_MIN(nchans, (size_t)MAX_GROUPS),
                   .delays_s = sino_calloc(nchans, sizeof(double), error),
                   .channel_powers = sino_calloc(nchans, sizeof(double), error),
                   .rows = sino_calloc(response->trials * nchans, sizeof(double complex), error),
                   .harmonics = sino_calloc((size_t)response->harmonics, sizeof(Harmonic), error)};
  bool ok = fitter.delays_s && fitter.channel_powers && fitter.rows && fitter.harmonics;
  if (ok) {
    prepare(&fitter);
    *fit = (SinoDmFit){0};
    find_peak(&fitter, fit);
    for (int round = 0; round < 3 && choose_patch(&fitter, fit); round++)
      find_peak(&fitter, fit);
    fit->zero_dm_power = power_at(&fitter, 0);
    find_error(&fitter, fit);
    weigh_models(&fitter, fit);
  }
  free(fitter.delays_s);
  free(fitter.channel_powers);
  free(fitter.rows);
  free(fitter.harmonics);
  return ok;
}
