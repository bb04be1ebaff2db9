#include "ct/resample.h"

enum { RUN = 256 };

/* The usual case, in which a line is a copy of a frame's row, in runs that vectorise. */
SINO_VECTORISED static void copy_run(SinoResample task, int view, int first, int end) {
  const SinoFrameView frame = task.views[task.first_view + view];
  const int lead = task.lines.lead, shift = (int)frame.map[0][2] - lead;
  int inner_first = SINO_MIN(SINO_MAX(SINO_MAX(lead, -shift), first), end);
  int inner_end = SINO_MAX(SINO_MIN(SINO_MIN(lead + task.columns, task.frame_columns - shift), end),
                           inner_first);
  float shares[RUN];
  for (int index = first; index < end; index++)
    shares[index - first] = sino_column_share(&task, &frame, index);

  for (int i = 0; i < task.rows; i++) {
    float *restrict line = sino_line_at(&task, view, i), row = (float)(task.first_row + i);
    float left = sino_clamp((float)(inner_first - 1 - lead), 0, (float)(task.columns - 1));
    float right = sino_clamp((float)(inner_end - lead), 0, (float)(task.columns - 1));
    left = sino_upright_value(&task, &frame, row, left) * sino_obliquity(&task, &frame, row, left);
    right =
        sino_upright_value(&task, &frame, row, right) * sino_obliquity(&task, &frame, row, right);
    for (int index = first; index < inner_first; index++)
      line[index] = shares[index - first] * left;
    for (int index = inner_end; index < end; index++)
      line[index] = shares[index - first] * right;

    ptrdiff_t start =
        shift + task.frame_columns *
                    (ptrdiff_t)sino_clamp(row + frame.map[1][2], 0, (float)(task.frame_rows - 1));
    for (int index = inner_first; index < inner_end; index++)
      line[index] = sino_half_to_float(frame.frame[start + index]);
    for (int index = inner_first; task.offsets && index < inner_end; index++)
      line[index] -= task.offsets[start + index];
    for (int index = inner_first; index < inner_end; index++)
      line[index] *=
          shares[index - first] * sino_obliquity(&task, &frame, row, (float)(index - lead));
  }
}

static void run(SinoQueue *queue, const SinoResample *task) {
  (void)queue;
#pragma omp parallel for collapse(2)
  for (int view = 0; view < task->count; view++)
    for (int first = 0; first < task->lines.length; first += RUN) {
      int end = SINO_MIN(first + RUN, task->lines.length);
      if (!task->helix.wedges && task->views[task->first_view + view].is_shift)
        copy_run(*task, view, first, end);
      else
        for (int index = first; index < end; index++)
          (task->helix.wedges ? sino_resample_wedge : sino_resample_fan)(task, view, index, 0,
                                                                         task->rows);
    }
}

const SinoResampleOps sino_resample_cpu = {run};
