#include "device/cuda.cuh"
#include "device/fft.h"

#include <cufft.h>

static cufftResult make_plan(SinoFft *fft) {
  cufftHandle plan = fft->plan.cufft;
  const int height = int(fft->height), rank = height > 1 ? 2 : 1, skip = 2 - rank;
  int size[] = {height, int(fft->length)};
  int reals[] = {height, int(fft->pitch)}, complexes[] = {height, int(fft->pitch / 2)};
  int *from = fft->inverse ? complexes : reals, *to = fft->inverse ? reals : complexes;
  cufftResult result = cufftSetAutoAllocation(plan, 0);
  if (result == CUFFT_SUCCESS && fft->is_complex)
    result = cufftMakePlanMany(plan, 1, size + 1, complexes + 1, 1, complexes[1], complexes + 1, 1,
                               complexes[1], CUFFT_C2C, int(fft->rows), &fft->workspace_bytes);
  else if (result == CUFFT_SUCCESS)
    result = cufftMakePlanMany(plan, rank, size + skip, from + skip, 1, height * from[1], to + skip,
                               1, height * to[1], fft->inverse ? CUFFT_C2R : CUFFT_R2C,
                               int(fft->rows) / height, &fft->workspace_bytes);
  return result == CUFFT_SUCCESS ? cufftSetStream(plan, stream_of(fft->queue)) : result;
}

static bool create(SinoFft *fft, SinoError *error) {
  cufftResult result = cufftCreate(&fft->plan.cufft);
  if (result == CUFFT_SUCCESS) {
    result = make_plan(fft);
    if (result != CUFFT_SUCCESS)
      cufftDestroy(fft->plan.cufft);
  }
  return result == CUFFT_SUCCESS ||
         SINO_FAIL(error, "cuFFT could not plan %zu transforms of %zu points (code %d).", fft->rows,
                   fft->length, int(result));
}

static void run(SinoFft *fft, float *rows, void *workspace) {
  cufftHandle plan = fft->plan.cufft;
  auto *spectra = reinterpret_cast<cufftComplex *>(rows);
  cufftResult result = fft->workspace_bytes ? cufftSetWorkArea(plan, workspace) : CUFFT_SUCCESS;
  if (result == CUFFT_SUCCESS && fft->is_complex)
    result = cufftExecC2C(plan, spectra, spectra, fft->inverse ? CUFFT_INVERSE : CUFFT_FORWARD);
  else if (result == CUFFT_SUCCESS)
    result = fft->inverse ? cufftExecC2R(plan, spectra, rows) : cufftExecR2C(plan, rows, spectra);
  if (result != CUFFT_SUCCESS && fft->queue->failure.status == SINO_OK)
    sino_error_set(&fft->queue->failure, SINO_ERROR_SYSTEM, "cuFFT failed (code %d).", int(result));
}

static void destroy(SinoFft *fft) {
  sino_queue_finish(fft->queue, nullptr);
  cufftDestroy(fft->plan.cufft);
}

const SinoFftOps sino_fft_cuda = {create, run, destroy};
