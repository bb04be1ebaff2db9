#include "ct/correct_backend.h"
#include "ct/paganin.h"

#include <float.h>
#include <stdlib.h>

enum { REFERENCE_FRAMES = 6, SAMPLES = 4096, MAX_BIN = 1024 };

/* The head of a plan's device memory. Float frames follow it. */
typedef union {
  struct {
    SinoCorrectCounts counts;
    uint32_t signs[SINO_SIGN_COUNT];
  };
  char alignment[512];
} Totals;

struct SinoCorrect {
  SinoQueue *queue;
  SinoCorrectTask task; /* the parts that last from call to call */
  Totals *memory;
  SinoPaganin *paganin;
  bool used[2]; /* whether a view has come since each reference's last frame */
};

bool sino_frame_is_blank(const void *frame, size_t pixels, SinoPixelType type) {
  const SinoCorrectTask task = {.settings.type = type, .frames = frame};
  for (size_t i = 0; i < pixels; i++)
    if (sino_pixel_value(&task, i) != 0 && isfinite(sino_pixel_value(&task, i)))
      return false;
  return true;
}

/* The largest hundredth may be wild. What could be line integrals, even of nothing but noisy air,
 * keeps the usual scale, so that a sample which comes into view later has room. */
float sino_attenuation_scale(const float *values, size_t count) {
  enum { BIAS = FLT_MAX_EXP - 1, LEAST_USUAL = -14, MOST_USUAL = 6 };
  size_t by_exponent[2 * FLT_MAX_EXP] = {0}, total = 0;
  for (size_t i = 0; i < count; i++)
    if (sino_is_number(values[i]) && fabsf(values[i]) > 1e-30f) {
      by_exponent[ilogbf(values[i]) + BIAS]++;
      total++;
    }
  if (!total)
    return 0;
  int exponent = BIAS;
  for (size_t above = 0; (above += by_exponent[exponent + BIAS]) <= total / 100;)
    exponent--;
  return exponent >= LEAST_USUAL && exponent <= MOST_USUAL ? SINO_USUAL_SCALE
                                                           : ldexpf(1, -exponent);
}

static size_t raw_pixels(const SinoCorrectSettings *settings) {
  return (size_t)settings->sampling.rows * (size_t)settings->sampling.bin_rows *
         (size_t)settings->columns;
}

static SinoPaganinShape paganin_shape(const SinoCorrectSettings *settings) {
  return (SinoPaganinShape){settings->sampling, settings->paganin_pixels,
                            SINO_MAX(settings->block, 1)};
}

static size_t reference_floats(const SinoCorrectSettings *settings) {
  return settings->is_attenuation ? 0 : REFERENCE_FRAMES * raw_pixels(settings);
}

static size_t own_bytes(const SinoCorrectSettings *settings) {
  size_t views = settings->paganin_pixels > 0 ? paganin_shape(settings).frames : 0;
  return sizeof(Totals) +
         (reference_floats(settings) + views * sino_sampling_pixels(settings->sampling)) *
             sizeof(float);
}

size_t sino_correct_bytes(const SinoCorrectSettings *settings) {
  SinoPaganinShape shape = paganin_shape(settings);
  return own_bytes(settings) + (settings->paganin_pixels > 0 ? sino_paganin_bytes(&shape) : 0);
}

static bool check_sampling(const SinoCorrectSettings *settings, SinoError *error) {
  const SinoSampling *s = &settings->sampling;
  return (s->rows > 0 && s->columns > 0 && s->bin_rows > 0 && s->bin_columns > 0 &&
          s->bin_columns <= MAX_BIN && s->left >= 0 &&
          s->left + (int64_t)s->columns * s->bin_columns <= settings->columns) ||
         SINO_REFUSE(error, "%d bins of %d columns from column %d do not fit a frame of %d.",
                     s->columns, s->bin_columns, s->left, settings->columns);
}

static void lay_out(SinoCorrect *correct, const SinoCorrectSettings *settings) {
  SinoCorrectTask *task = &correct->task;
  float *floats = (float *)(correct->memory + 1);
  *task = (SinoCorrectTask){.settings = *settings,
                            .rows = settings->sampling.rows * settings->sampling.bin_rows,
                            .pixels = raw_pixels(settings),
                            .counts = &correct->memory->counts,
                            .signs = correct->memory->signs};
  task->settings.removes_zingers &= !settings->is_attenuation;
  float **frames[REFERENCE_FRAMES] = {&task->dark.mean,  &task->dark.count, &task->flat.mean,
                                      &task->flat.count, &task->brightest,  &task->gain};
  for (size_t i = 0; i < REFERENCE_FRAMES && !settings->is_attenuation; i++)
    *frames[i] = floats + i * task->pixels;
  if (correct->paganin)
    task->transmission = floats + reference_floats(settings);
}

SinoCorrect *sino_correct_create(SinoQueue *queue, const SinoCorrectSettings *settings,
                                 SinoError *error) {
  SinoCorrect *correct =
      check_sampling(settings, error) ? sino_calloc(1, sizeof *correct, error) : NULL;
  if (!correct)
    return NULL;
  SinoPaganinShape shape = paganin_shape(settings);
  correct->queue = queue;
  correct->memory = sino_device_alloc(queue->device, own_bytes(settings), error);
  if (correct->memory && shape.length_pixels > 0)
    correct->paganin = sino_paganin_create(queue, &shape, error);
  if (!correct->memory || (shape.length_pixels > 0 && !correct->paganin)) {
    sino_correct_destroy(correct);
    return NULL;
  }
  sino_queue_clear(queue, correct->memory, own_bytes(settings));
  lay_out(correct, settings);
  return correct;
}

void sino_correct_destroy(SinoCorrect *correct) {
  if (!correct)
    return;
  sino_paganin_destroy(correct->paganin);
  sino_device_free(correct->queue->device, correct->memory);
  free(correct);
}

bool sino_correct_add(SinoCorrect *correct, SinoFrameKind kind, const void *frames, size_t count,
                      SinoError *error) {
  SinoCorrectTask *task = &correct->task;
  if (kind == SINO_FRAME_VIEW)
    return SINO_REFUSE(error, "a view is neither a dark nor a flat.");
  if (task->settings.is_attenuation || !count)
    return true;
  if (correct->used[kind]) /* the counts follow the means */
    sino_queue_clear(correct->queue, kind == SINO_FRAME_DARK ? task->dark.mean : task->flat.mean,
                     2 * task->pixels * sizeof(float));
  correct->used[kind] = false;
  task->has_flats |= kind == SINO_FRAME_FLAT;
  task->frames = frames;
  task->count = count;
  SINO_PICK(correct->queue, sino_correct)->add(correct->queue, task, kind);
  return sino_queue_check(correct->queue, error);
}

bool sino_correct_run(SinoCorrect *correct, const void *frames, size_t count, SinoHalf *attenuation,
                      SinoError *error) {
  const SinoCorrectOps *ops = SINO_PICK(correct->queue, sino_correct);
  SinoCorrectTask *task = &correct->task;
  if (task->gain && !(correct->used[SINO_FRAME_DARK] && correct->used[SINO_FRAME_FLAT]))
    ops->find_gains(correct->queue, task);
  correct->used[SINO_FRAME_DARK] = correct->used[SINO_FRAME_FLAT] = true;

  size_t batch = correct->paganin ? paganin_shape(&task->settings).frames : count;
  for (size_t first = 0; first < count; first += batch) {
    task->frames =
        (const char *)frames + first * task->pixels * sino_pixel_bytes(task->settings.type);
    task->count = SINO_MIN(batch, count - first);
    task->attenuation = attenuation + first * sino_binned_pixels(task);
    ops->run(correct->queue, task);
    if (!correct->paganin)
      continue;
    if (!sino_paganin_run(correct->paganin, task->transmission, task->count, error))
      return false;
    ops->take_logs(correct->queue, task);
  }
  return sino_queue_check(correct->queue, error);
}

bool sino_correct_counts(SinoCorrect *correct, SinoCorrectCounts *counts, SinoError *error) {
  return sino_queue_download(correct->queue, counts, correct->task.counts, sizeof *counts, error);
}

static SinoFramesVerdict verdict_of(const uint32_t *signs) {
  const uint32_t some = SAMPLES / 100, most = SAMPLES / 2, nearly_all = SAMPLES - SAMPLES / 20;
  if (signs[SINO_SIGN_SWAPPED] > most)
    return SINO_FRAMES_SWAPPED;
  if (signs[SINO_SIGN_UNLIT] > nearly_all ||
      (signs[SINO_SIGN_UNLIT] > most && signs[SINO_SIGN_BRIGHT_DARK] > SAMPLES - some))
    return SINO_FRAMES_UNLIT;
  if (signs[SINO_SIGN_SMALL] > nearly_all && signs[SINO_SIGN_FRACTION] > some)
    return SINO_FRAMES_CORRECTED;
  if (signs[SINO_SIGN_BLACK] > nearly_all)
    return SINO_FRAMES_BLACK;
  return signs[SINO_SIGN_BRIGHT_DARK] > nearly_all ? SINO_FRAMES_BRIGHT_DARKS : SINO_FRAMES_SOUND;
}

bool sino_correct_judge(SinoCorrect *correct, const void *frames, size_t count,
                        SinoFramesVerdict *verdict, SinoError *error) {
  SinoCorrectTask *task = &correct->task;
  uint32_t signs[SINO_SIGN_COUNT];
  *verdict = SINO_FRAMES_SOUND;
  if (task->settings.is_attenuation || !count)
    return true;
  task->frames = frames;
  task->count = count;
  sino_queue_clear(correct->queue, task->signs, sizeof signs);
  SINO_PICK(correct->queue, sino_correct)->survey(correct->queue, task, SAMPLES);
  if (!sino_queue_download(correct->queue, signs, task->signs, sizeof signs, error))
    return false;
  *verdict = verdict_of(signs);
  return true;
}
