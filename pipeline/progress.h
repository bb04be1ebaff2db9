/* A progress bar on standard error, drawn only if that is a terminal. */
#pragma once

#include "job/job.h"

void sino_progress_draw(SinoJob *job, double elapsed_s);

/* Clears the bar, so that a line can be printed. */
void sino_progress_erase(void);
