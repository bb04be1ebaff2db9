/* What an operator asks of a live source while it runs. Any thread may use these.
 *
 * An order takes its place in the stream when it is given: data that had arrived by then, and still
 * wait to be read, are not touched by it. */
#pragma once

#include "job/job.h"
#include "job/order_line.h"

typedef struct {
  bool is_obeyed;  /* the job's source takes orders */
  uint64_t turn;   /* grows with each start or stop. An observation ends when it does */
  bool is_stopped; /* what comes is thrown away */
  char name[SINO_ORDER_NAME_BYTES]; /* of the observations since the last start, or "" */
} SinoOrders;

/* As they stand for data that arrive now. */
SinoOrders sino_orders_given(SinoJob *job);

/* These refuse an order if too many are waiting. `name` may be NULL. */
bool sino_orders_start(SinoJob *job, const char *name, SinoError *error);
bool sino_orders_stop(SinoJob *job, SinoError *error);
/* Makes `count` frames darks or flats, after any that are marked already. 0 cancels all marks. */
bool sino_orders_mark(SinoJob *job, SinoFrameKind kind, uint64_t count, SinoError *error);

/* For the source. */
void sino_orders_obey(SinoJob *job);
/* Says that it has come to data which arrived at this monotonic time. */
void sino_orders_reach(SinoJob *job, gint64 arrived_us);
/* As they stand for those data. */
SinoOrders sino_orders_now(SinoJob *job);
/* The kind of the frame that it has come to, which is a view unless it was marked. */
SinoFrameKind sino_orders_peek_mark(SinoJob *job);
/* The same, and goes on to the next frame. */
SinoFrameKind sino_orders_take_mark(SinoJob *job);
