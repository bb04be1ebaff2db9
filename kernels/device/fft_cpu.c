#include "device/fft.h"

#include <fftw3.h>
#include <pthread.h>

/* FFTW's planner is not thread-safe. Its plans are. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static fftwf_plan make_plan(const SinoFft *fft, float *row) {
  const int rank = fft->height > 1 ? 2 : 1, height = (int)fft->height, pitch = (int)fft->pitch;
  const int shapes[][2] = {{height, (int)fft->length}, {height, pitch}, {height, pitch / 2}};
  const int *size = shapes[0] + 2 - rank, *reals = shapes[1] + 2 - rank,
            *complexes = shapes[2] + 2 - rank;
  fftwf_complex *spectrum = (fftwf_complex *)row;
  if (fft->is_complex)
    return fftwf_plan_dft_1d(*size, spectrum, spectrum, fft->inverse ? FFTW_BACKWARD : FFTW_FORWARD,
                             FFTW_ESTIMATE);
  return fft->inverse ? fftwf_plan_many_dft_c2r(rank, size, 1, spectrum, complexes, 1, 0, row,
                                                reals, 1, 0, FFTW_ESTIMATE)
                      : fftwf_plan_many_dft_r2c(rank, size, 1, row, reals, 1, 0, spectrum,
                                                complexes, 1, 0, FFTW_ESTIMATE);
}

static bool create(SinoFft *fft, SinoError *error) {
  /* An estimated plan never touches its array, and so is the same on every run. */
  float *row = fftwf_alloc_real(fft->height * fft->pitch);
  if (row) {
    pthread_mutex_lock(&planner);
    fft->plan.fftw = make_plan(fft, row);
    pthread_mutex_unlock(&planner);
    fftwf_free(row);
  }
  return fft->plan.fftw || SINO_FAIL(error, "FFTW could not plan %zu points.", fft->length);
}

static void run(SinoFft *fft, float *rows, void *workspace) {
  (void)workspace;
#pragma omp parallel for if (fft->rows > fft->height)
  for (size_t i = 0; i < fft->rows; i += fft->height) {
    float *row = rows + i * fft->pitch;
    if (fft->is_complex)
      fftwf_execute_dft(fft->plan.fftw, (fftwf_complex *)row, (fftwf_complex *)row);
    else if (fft->inverse)
      fftwf_execute_dft_c2r(fft->plan.fftw, (fftwf_complex *)row, row);
    else
      fftwf_execute_dft_r2c(fft->plan.fftw, row, (fftwf_complex *)row);
  }
}

static void destroy(SinoFft *fft) {
  pthread_mutex_lock(&planner);
  fftwf_destroy_plan(fft->plan.fftw);
  pthread_mutex_unlock(&planner);
}

const SinoFftOps sino_fft_cpu = {create, run, destroy};
