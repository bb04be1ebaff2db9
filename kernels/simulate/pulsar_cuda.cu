#include "device/cuda.cuh"
#include "simulate/pulsar_backend.h"

/* A block takes one run of one channel. */
static __global__ void simulate(SinoSimulation task) {
  __shared__ SinoPulseRun run;
  uint64_t start = (task.first / SINO_STRAIGHT_RUN + blockIdx.y) * SINO_STRAIGHT_RUN;
  if (threadIdx.x == 0)
    run = sino_pulse_run(&task, start, blockIdx.x);
  __syncthreads();
  sino_simulate_sample(&task, &run, start + threadIdx.x, blockIdx.x);
}

void sino_simulate_cuda(SinoQueue *queue, const SinoSimulation *task) {
  constexpr size_t AT_ONCE = size_t(SINO_STRAIGHT_RUN) << 15;
  for (size_t done = 0; done < task->count; done += AT_ONCE) {
    SinoSimulation part = *task;
    part.first += done;
    part.count = SINO_MIN(AT_ONCE, task->count - done);
    part.samples += done * size_t(task->scene.band.nchans);
    simulate<<<dim3(task->scene.band.nchans, unsigned(sino_simulation_runs(&part))),
               SINO_STRAIGHT_RUN, 0, stream_of(queue)>>>(part);
  }
  launched(queue, "simulating a pulsar");
}
