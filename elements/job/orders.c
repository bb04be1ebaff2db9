#include "job/orders.h"

typedef struct {
  GMutex lock;
  SinoOrders orders;
  SinoFrameKind marked;
  uint64_t marks;
} Board;

static void *make_board(void) {
  Board *board = g_new0(Board, 1);
  g_mutex_init(&board->lock);
  return board;
}

static void free_board(gpointer board) {
  g_mutex_clear(&((Board *)board)->lock);
  g_free(board);
}

#define LOCKED_BOARD(job)                                                                          \
  Board *board = sino_job_share(job, "orders", make_board, free_board);                            \
  g_autoptr(GMutexLocker) G_GNUC_UNUSED locker = g_mutex_locker_new(&board->lock)

SinoOrders sino_orders_now(SinoJob *job) {
  LOCKED_BOARD(job);
  return board->orders;
}

void sino_orders_start(SinoJob *job, const char *name) {
  LOCKED_BOARD(job);
  board->orders.turn++;
  board->orders.is_stopped = false;
  g_strlcpy(board->orders.name, name ? name : "", sizeof board->orders.name);
}

void sino_orders_stop(SinoJob *job) {
  LOCKED_BOARD(job);
  board->orders.turn++;
  board->orders.is_stopped = true;
}

void sino_orders_mark(SinoJob *job, SinoFrameKind kind, uint64_t count) {
  LOCKED_BOARD(job);
  board->marked = kind;
  board->marks = count;
}

void sino_orders_obey(SinoJob *job) {
  LOCKED_BOARD(job);
  board->orders.is_obeyed = true;
}

SinoFrameKind sino_orders_take_mark(SinoJob *job) {
  LOCKED_BOARD(job);
  if (!board->marks)
    return SINO_FRAME_VIEW;
  board->marks--;
  return board->marked;
}
