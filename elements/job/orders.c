#include "job/orders.h"
#include "job/locked.h"

enum { MOST_WAITING = 1000 };

typedef struct {
  gint64 given_us;
  SinoOrders orders;
} Turn;

typedef struct {
  gint64 given_us;
  SinoFrameKind kind;
  uint64_t count;
} Mark;

typedef struct {
  GMutex lock;
  SinoOrders given, reached;
  gint64 reached_us;
  GQueue turns, marks;
} Board;

static void *make_board(void) {
  Board *board = g_new0(Board, 1);
  g_mutex_init(&board->lock);
  return board;
}

static void free_board(gpointer data) {
  Board *board = data;
  g_queue_clear_full(&board->turns, g_free);
  g_queue_clear_full(&board->marks, g_free);
  g_mutex_clear(&board->lock);
  g_free(board);
}

#define LOCKED_BOARD(job)                                                                          \
  Board *board = sino_job_share(job, "orders", make_board, free_board);                            \
  SINO_LOCKED(&board->lock)

SinoOrders sino_orders_given(SinoJob *job) {
  LOCKED_BOARD(job);
  return board->given;
}

static bool check_room(const GQueue *waiting, SinoError *error) {
  return waiting->length < MOST_WAITING ||
         SINO_REFUSE(error, "%d such orders are still waiting for their data.", MOST_WAITING);
}

/* A stop has no name. */
static bool turn(SinoJob *job, const char *name, SinoError *error) {
  LOCKED_BOARD(job);
  if (!check_room(&board->turns, error))
    return false;
  board->given.turn++;
  board->given.is_stopped = !name;
  if (name)
    g_strlcpy(board->given.name, name, sizeof board->given.name);
  g_queue_push_tail(&board->turns,
                    g_memdup2(&(Turn){g_get_monotonic_time(), board->given}, sizeof(Turn)));
  return true;
}

bool sino_orders_start(SinoJob *job, const char *name, SinoError *error) {
  return turn(job, name ? name : "", error);
}

bool sino_orders_stop(SinoJob *job, SinoError *error) {
  return turn(job, NULL, error);
}

bool sino_orders_mark(SinoJob *job, SinoFrameKind kind, uint64_t count, SinoError *error) {
  LOCKED_BOARD(job);
  if (!count)
    g_queue_clear_full(&board->marks, g_free);
  if (!check_room(&board->marks, error))
    return false;
  if (count)
    g_queue_push_tail(&board->marks,
                      g_memdup2(&(Mark){g_get_monotonic_time(), kind, count}, sizeof(Mark)));
  return true;
}

void sino_orders_obey(SinoJob *job) {
  LOCKED_BOARD(job);
  board->given.is_obeyed = board->reached.is_obeyed = true;
}

void sino_orders_reach(SinoJob *job, gint64 arrived_us) {
  LOCKED_BOARD(job);
  board->reached_us = arrived_us;
  for (Turn *next = NULL;
       (next = g_queue_peek_head(&board->turns)) && next->given_us <= arrived_us;) {
    board->reached = next->orders;
    g_free(g_queue_pop_head(&board->turns));
  }
}

SinoOrders sino_orders_now(SinoJob *job) {
  LOCKED_BOARD(job);
  return board->reached;
}

static SinoFrameKind next_mark(SinoJob *job, bool takes) {
  LOCKED_BOARD(job);
  Mark *mark = g_queue_peek_head(&board->marks);
  if (!mark || mark->given_us > board->reached_us)
    return SINO_FRAME_VIEW;
  SinoFrameKind kind = mark->kind;
  if (takes && !--mark->count)
    g_free(g_queue_pop_head(&board->marks));
  return kind;
}

SinoFrameKind sino_orders_peek_mark(SinoJob *job) {
  return next_mark(job, false);
}

SinoFrameKind sino_orders_take_mark(SinoJob *job) {
  return next_mark(job, true);
}
