#include "pulsar/clean_backend.h"
#include "pulsar/excise.h"

#include <stdlib.h>

struct SinoClean {
  SinoQueue *queue;
  SinoCleanBlock block; /* the parts that last from call to call */
};

SinoClean *sino_clean_create(SinoQueue *queue, const SinoSampleFormat *format,
                             size_t memory_spectra, SinoError *error) {
  SinoClean *clean = sino_calloc(1, sizeof *clean, error);
  if (!clean)
    return NULL;
  size_t bytes = (size_t)format->nchans * sizeof(SinoChannelLevel);
  clean->queue = queue;
  clean->block = (SinoCleanBlock){.format = *format,
                                  .memory_spectra = (float)SINO_MAX(memory_spectra, 1),
                                  .levels = sino_device_alloc(queue->device, bytes, error)};
  if (!clean->block.levels) {
    free(clean);
    return NULL;
  }
  sino_queue_clear(queue, clean->block.levels, bytes);
  return clean;
}

void sino_clean_destroy(SinoClean *clean) {
  if (clean)
    sino_device_free(clean->queue->device, clean->block.levels);
  free(clean);
}

void sino_clean_resist_outliers(SinoClean *clean) {
  clean->block.resists = true;
}

static size_t stretch_bytes(const SinoSampleFormat *format, size_t spectra) {
  return (size_t)format->nchans * sino_divide_up(spectra, SINO_CLEAN_STRETCH) * sizeof(SinoStretch);
}

size_t sino_clean_workspace_bytes(const SinoSampleFormat *format, size_t spectra) {
  bool excised = format->nchans >= SINO_EXCISE_FEWEST_CHANNELS;
  return stretch_bytes(format, spectra) + (size_t)format->nchans * sizeof(SinoChannelLevel) +
         (excised ? sino_excise_bytes(format->nchans, spectra) : 0);
}

bool sino_clean_run(SinoClean *clean, const void *raw, const uint8_t *lost, size_t spectra,
                    float *channels, SinoError *error) {
  SinoCleanBlock block = clean->block;
  block.raw = raw;
  block.lost = lost;
  block.spectra = spectra;
  block.stretches = sino_divide_up(spectra, SINO_CLEAN_STRETCH);
  block.channels = channels;
  block.stretch = sino_queue_workspace(clean->queue, stretch_bytes(&block.format, spectra), error);
  if (!block.stretch)
    return false;
  if (spectra)
    SINO_PICK(clean->queue, sino_clean)(clean->queue, &block);
  return sino_queue_check(clean->queue, error);
}

bool sino_clean_masked(SinoClean *clean, uint64_t *samples, SinoError *error) {
  size_t nchans = (size_t)clean->block.format.nchans;
  SinoChannelLevel *levels = sino_calloc(nchans, sizeof *levels, error);
  bool ok = levels && sino_queue_download(clean->queue, levels, clean->block.levels,
                                          nchans * sizeof *levels, error);
  *samples = 0;
  for (size_t channel = 0; ok && channel < nchans; channel++)
    *samples += levels[channel].masked;
  free(levels);
  return ok;
}
