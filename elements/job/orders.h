/* What an operator asks of a live source while it runs. Any thread may use these. */
#pragma once

#include "job/job.h"

typedef struct {
  bool is_obeyed;  /* the job's source takes orders */
  uint64_t turn;   /* grows with each start or stop. An observation ends when it does */
  bool is_stopped; /* what comes is thrown away */
  char name[128];  /* of the observations since the last start, or "" */
} SinoOrders;

SinoOrders sino_orders_now(SinoJob *job);

/* `name` may be NULL. */
void sino_orders_start(SinoJob *job, const char *name);
void sino_orders_stop(SinoJob *job);
/* Makes the next `count` frames darks or flats, in place of any such order before. */
void sino_orders_mark(SinoJob *job, SinoFrameKind kind, uint64_t count);

/* For the source. */
void sino_orders_obey(SinoJob *job);
/* The kind of the next frame, which is a view unless it was marked. */
SinoFrameKind sino_orders_take_mark(SinoJob *job);
