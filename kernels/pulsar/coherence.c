#include "pulsar/coherence_backend.h"

bool sino_coherence(SinoQueue *queue, const SinoTraced *traced, const SinoMotion *motions,
                    size_t count, size_t segments, float *powers, SinoError *error) {
  if (!count)
    return true;
  size_t bytes[] = {count * sizeof *motions, count * sizeof *powers};
  void *parts[SINO_COUNT(bytes)];
  if (!sino_queue_workspace_parts(queue, bytes, parts, SINO_COUNT(bytes), error))
    return false;
  SinoCoherenceJob job = {*traced, parts[0], count, segments, parts[1]};
  sino_queue_upload(queue, parts[0], motions, bytes[0]);
  SINO_PICK(queue, sino_coherence)(queue, &job);
  return sino_queue_download(queue, powers, job.powers, bytes[1], error);
}
