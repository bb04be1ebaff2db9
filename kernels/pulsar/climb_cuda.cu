/* A block takes one candidate from its band to its result, and a thread one hypothesis.
 *
 * The band is short, so its time series is summed directly from the spectrum, with no transform to
 * plan. It stays in shared memory, where every thread reads the same point at once. The limit is
 * arithmetic: about 12 operations for each point, hypothesis and harmonic. */
#include "device/cuda.cuh"
#include "pulsar/climb_backend.h"

constexpr int THREADS_PER_POINT = 4;
constexpr int TASKS_PER_PROCESSOR = 16; /* in one launch: about 20 ms on an Orin Nano */

static __device__ SinoComplex turn(float turns) {
  SinoComplex unit;
  __sincosf(float(2 * SINO_PI) * (turns - rintf(turns)), &unit.im, &unit.re);
  return unit;
}

/* The band's time series at one moment, with the orbit's phase taken out. Doubles only set it up.
 */
static __device__ SinoComplex unwound(const SinoBandView &view, const SinoOrbit &orbit,
                                      SinoBinRange band, int harmonic, double t_s) {
  double turns = double(band.first) * view.bin_hz * t_s - harmonic * sino_orbit_phase(&orbit, t_s);
  SinoComplex sum = {0, 0}, step;
  sincospif(float(2 * view.bin_hz * t_s), &step.im, &step.re);
  for (size_t bin = band.count; bin--;) {
    SinoComplex amplitude = view.amplitudes[band.first + bin];
    sum = sino_complex_product(sum, step);
    sum = {sum.re + amplitude.re, sum.im + amplitude.im};
  }
  return sino_complex_product(sum, turn(float(turns - floor(turns))));
}

/* Averages that series over equal steps of time. It must be sampled faster than the band is wide,
 * or noise from the far side of a wide orbit would fold in. */
static __device__ void follow(const SinoBandView &view, const SinoClimbTask &task,
                              SinoBinRange band, int harmonic, SinoComplex *values) {
  int parts = task.points * THREADS_PER_POINT,
      each = (int(band.count) / 2 + task.points) / parts + 1;
  double step_s = view.span_s / (parts * each);
  for (int first = 0; first < parts; first += SINO_BROOD) {
    int part = first + int(threadIdx.x);
    SinoComplex sum = {0, 0};
    for (int i = 0; i < each && part < parts; i++) {
      SinoComplex sample =
          unwound(view, task.orbit, band, harmonic, (part * each + i + 0.5) * step_s);
      sum = {sum.re + sample.re, sum.im + sample.im};
    }
    for (int apart = 1; apart < THREADS_PER_POINT; apart *= 2) {
      sum.re += __shfl_xor_sync(WHOLE_WARP, sum.re, apart);
      sum.im += __shfl_xor_sync(WHOLE_WARP, sum.im, apart);
    }
    float scale = float(step_s * view.bin_hz);
    if (part < parts && part % THREADS_PER_POINT == 0)
      values[part / THREADS_PER_POINT] = {sum.re * scale, sum.im * scale};
  }
}

template <int HARMONICS>
static __device__ void score(SinoPoint point, const SinoClimbTask &task, int segments,
                             const SinoComplex *values, const float *start_phases, float *powers) {
  SinoStepper at = sino_stepper(point, task.points);
  int points = task.points, length = points / segments, harmonics = task.harmonics;
  float totals[HARMONICS] = {};
  for (int i = 0; i < points;) {
    SinoComplex sums[HARMONICS] = {};
    for (int end = i + length; i < end; i++) {
      SinoComplex step = turn(start_phases[i] - at.phase), unit = step;
      SINO_STEP(at.phase, at.first, at.second, at.third, at.stiffness);
#pragma unroll
      for (int h = 0; h < HARMONICS; h++)
        if (h < harmonics) {
          SinoComplex part = sino_complex_product(values[h * points + i], unit);
          sums[h] = {sums[h].re + part.re, sums[h].im + part.im};
          unit = sino_complex_product(unit, step);
        }
    }
#pragma unroll
    for (int h = 0; h < HARMONICS; h++)
      totals[h] += sino_power_of(sums[h]);
  }
#pragma unroll
  for (int h = 0; h < HARMONICS; h++)
    powers[h] = totals[h];
}

static __global__ void __launch_bounds__(SINO_BROOD)
    climb(SinoClimbJob job, SinoBandView view, size_t first_task) {
  __shared__ SinoComplex values[SINO_CLIMB_VALUES];
  __shared__ float start_phases[SINO_CLIMB_VALUES];
  __shared__ SinoPoint beam[SINO_BEAM];
  __shared__ __align__(16) int32_t keys[SINO_BROOD];
  __shared__ SinoClimbTask task;
  __shared__ SinoBinRange bands[SINO_CLIMB_MAX_HARMONICS];
  SinoClimbTask *result = job.tasks + first_task + blockIdx.x;
  int index = int(threadIdx.x);
  if (index == 0) {
    task = *result;
    sino_trace_start(&task, start_phases);
  }
  if (index < SINO_BEAM)
    beam[index] = result->point;
  if (index < result->harmonics)
    bands[index] = sino_band_bins(&view, &result->orbit, index + 1, size_t(result->points));
  __syncthreads();
  for (int h = 0; h < task.harmonics; h++)
    follow(view, task, bands[h], h + 1, values + h * task.points);

  for (int round = 0; round < sino_round_count(&task); round++) {
    __syncthreads();
    SinoPoint point = sino_hypothesis(&job, &task, beam, round, index);
    int segments = sino_stage_segments(sino_round(&task, round).stage), rank = 0;
    float powers[SINO_CLIMB_MAX_HARMONICS] = {}, total = 0;
    if (task.harmonics <= 2)
      score<2>(point, task, segments, values, start_phases, powers);
    else
      score<SINO_CLIMB_MAX_HARMONICS>(point, task, segments, values, start_phases, powers);
    for (float power : powers)
      total += power;
    int32_t key = keys[index] = sino_rank_key(total, index);
    __syncthreads();
    for (int other = 0; other < SINO_BROOD; other += 4) {
      int4 four = *reinterpret_cast<const int4 *>(keys + other);
      rank += (four.x > key) + (four.y > key) + (four.z > key) + (four.w > key);
    }
    if (rank < SINO_BEAM)
      beam[rank] = point;
    if (rank == 0 && round + 1 == sino_round_count(&task)) {
      result->point = point;
      for (int h = 0; h < SINO_CLIMB_MAX_HARMONICS; h++)
        result->powers[h] = powers[h];
    }
  }
}

bool sino_climb_cuda(SinoQueue *queue, SinoBands *bands, const SinoClimbJob *job,
                     SinoError *error) {
  size_t at_once =
      size_t(TASKS_PER_PROCESSOR) * size_t(sino_device_info(queue->device)->processors);
  for (size_t first = 0; first < job->count; first += at_once)
    climb<<<unsigned(SINO_MIN(at_once, job->count - first)), SINO_BROOD, 0, stream_of(queue)>>>(
        *job, sino_bands_view(bands), first);
  launched(queue, "refining candidates");
  return sino_queue_check(queue, error);
}
