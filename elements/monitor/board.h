/* The newest of what a job has made, for the monitor to show. Any thread may call.
 *
 * Posting only swaps references. Pictures are drawn and encoded by the thread that asks for one,
 * outside the lock, so a reader never holds up the pipeline. */
#pragma once

#include "job/job.h"
#include "job/report.h"

typedef struct SinoBoard SinoBoard;

SinoBoard *sino_board_new(void);
void sino_board_free(SinoBoard *board);

/* The board keeps a reference. The getter gives the caller one, or NULL until there is a job. */
void sino_board_set_job(SinoBoard *board, SinoJob *job);
SinoJob *sino_board_job(SinoBoard *board);

/* A preview that is not yet a PNG: a video frame, or a band of a spectrum with its tracks. */
typedef struct {
  char *json;     /* as on the `preview` topic */
  GBytes *pixels; /* BGRx, without padding; or NULL */
  int width, height;
  GBytes *excerpt, *tracks; /* as in a SinoTag */
} SinoSketch;

/* Takes what `sketch` points to. */
void sino_board_post_preview(SinoBoard *board, SinoSketch sketch);
/* Keeps the detections that stand, up to the few hundred that changed last. */
void sino_board_post_reports(SinoBoard *board, const GPtrArray *reports);

/* Adds `preview`, whose `serial` grows with each one, and `detections`. */
void sino_board_describe(SinoBoard *board, JsonObject *object);

/* Each is a PNG that the caller owns, or NULL. */
GBytes *sino_board_preview(SinoBoard *board);
GBytes *sino_board_picture(SinoBoard *board, const char *id);
