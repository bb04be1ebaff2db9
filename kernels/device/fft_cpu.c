#include "device/fft.h"

#include <fftw3.h>
#include <pthread.h>

/* FFTW's planner is not thread-safe. Its plans are. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static bool create(SinoFft *fft, SinoError *error) {
  /* An estimated plan never touches its array, and so is the same on every run. */
  float *row = fftwf_alloc_real(fft->height * fft->pitch);
  if (row) {
    const int rank = fft->height > 1 ? 2 : 1, height = (int)fft->height, pitch = (int)fft->pitch;
    const int shapes[][2] = {{height, (int)fft->length}, {height, pitch}, {height, pitch / 2}};
    const int *size = shapes[0] + 2 - rank, *reals = shapes[1] + 2 - rank,
              *complexes = shapes[2] + 2 - rank;
    fftwf_complex *spectrum = (fftwf_complex *)row;
    pthread_mutex_lock(&planner);
    fft->plan.fftw = fft->inverse
                         ? fftwf_plan_many_dft_c2r(rank, size, 1, spectrum, complexes, 1, 0, row,
                                                   reals, 1, 0, FFTW_ESTIMATE)
                         : fftwf_plan_many_dft_r2c(rank, size, 1, row, reals, 1, 0, spectrum,
                                                   complexes, 1, 0, FFTW_ESTIMATE);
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
    if (fft->inverse)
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

bool sino_fft_host_inverse(SinoComplex *values, size_t count, SinoError *error) {
  static fftwf_plan plans[64]; /* by log2(count), kept for the life of the process */
  fftwf_complex *data = (fftwf_complex *)values;
  pthread_mutex_lock(&planner);
  fftwf_plan *slot = &plans[__builtin_ctzll(count)];
  if (!*slot)
    *slot =
        fftwf_plan_dft_1d((int)count, data, data, FFTW_BACKWARD, FFTW_ESTIMATE | FFTW_UNALIGNED);
  fftwf_plan plan = *slot;
  pthread_mutex_unlock(&planner);
  if (!plan)
    return SINO_FAIL(error, "FFTW could not plan %zu points.", count);
  fftwf_execute_dft(plan, data, data);
  return true;
}
