#include "net/reorder.h"
#include "job/digest.h"

#include <string.h>

enum {
  WITNESSES = 3,     /* strays that are believed when they agree */
  REMEMBERED = 4096, /* messages that were read, to know their duplicates by */
  PRINTED_BYTES = 256,
};

/* The print tells a duplicate from other data under the same counter. */
typedef struct {
  uint64_t first, end, print;
} Span;

typedef struct {
  Span span;
  GBytes *spectra;
  gint64 arrived_us;
  uint64_t *fate; /* the count that a stray joins if it is left out */
} Piece;

struct SinoReorder {
  SinoReorderLimits limits;
  SinoReorderCounts counts;
  uint64_t origin, next, highest; /* `next` is to be read; `highest` ends all that was accepted */
  uint64_t given_up;              /* what lacks before this is lost */
  uint64_t usual;                 /* spectra in a message */
  GQueue held;                    /* by counter */
  size_t held_bytes;
  GQueue strays; /* by arrival */
  Span past[REMEMBERED];
  uint64_t passed; /* messages that were read */
  bool has_ended;
};

static void free_piece(gpointer piece) {
  g_bytes_unref(((Piece *)piece)->spectra);
  g_free(piece);
}

static void begin(SinoReorder *reorder, uint64_t origin) {
  reorder->origin = reorder->next = reorder->highest = reorder->given_up = origin;
  reorder->passed = 0;
  reorder->has_ended = false;
}

SinoReorder *sino_reorder_new(const SinoReorderLimits *limits, uint64_t origin) {
  SinoReorder *reorder = g_new0(SinoReorder, 1);
  reorder->limits = *limits;
  begin(reorder, origin);
  return reorder;
}

void sino_reorder_free(SinoReorder *reorder) {
  g_queue_clear_full(&reorder->held, free_piece);
  g_queue_clear_full(&reorder->strays, free_piece);
  g_free(reorder);
}

static bool overlap(const Span *a, const Span *b) {
  return a->first < b->end && b->first < a->end;
}

static bool are_same(const Span *a, const Span *b) {
  return a->first == b->first && a->end == b->end && a->print == b->print;
}

static const Span *find_in(const GQueue *pieces, const Span *span) {
  for (const GList *link = pieces->tail; link; link = link->prev)
    if (overlap(&((Piece *)link->data)->span, span))
      return &((Piece *)link->data)->span;
  return NULL;
}

/* An accepted message that shares a spectrum with this one. */
static const Span *find_rival(const SinoReorder *reorder, const Span *span) {
  for (uint64_t back = 1; back <= MIN(reorder->passed, REMEMBERED); back++) {
    const Span *past = &reorder->past[(reorder->passed - back) % REMEMBERED];
    if (overlap(past, span))
      return past;
    if (past->end <= span->first)
      break;
  }
  return find_in(&reorder->held, span);
}

static uint64_t oldest_remembered(const SinoReorder *reorder) {
  return reorder->passed > REMEMBERED ? reorder->past[reorder->passed % REMEMBERED].first
                                      : reorder->origin;
}

/* How far ahead one message is believed on its own. */
static uint64_t reach(const SinoReorder *reorder) {
  return MIN(reorder->limits.depth * reorder->usual, reorder->limits.longest_gap);
}

static void give_up_before(SinoReorder *reorder, const Piece *piece) {
  reorder->given_up = MAX(reorder->given_up, piece->span.first);
}

static void make_room(SinoReorder *reorder) {
  size_t count = reorder->held.length, bytes = reorder->held_bytes;
  for (const GList *link = reorder->held.head;
       link && link->next && (count > reorder->limits.depth || bytes > reorder->limits.room_bytes);
       link = link->next) {
    give_up_before(reorder, link->data);
    count--, bytes -= g_bytes_get_size(((Piece *)link->data)->spectra);
  }
}

static void hold(SinoReorder *reorder, Piece *piece) {
  GList *before = reorder->held.tail;
  while (before && ((Piece *)before->data)->span.first > piece->span.first)
    before = before->prev;
  g_queue_insert_after(&reorder->held, before, piece);
  reorder->held_bytes += g_bytes_get_size(piece->spectra);
  reorder->counts.reordered += piece->span.first < reorder->highest;
  reorder->highest = MAX(reorder->highest, piece->span.end);
  reorder->usual = piece->span.end - piece->span.first;
  make_room(reorder);
}

static void leave_out(Piece *piece) {
  ++*piece->fate;
  free_piece(piece);
}

static void dismiss_strays(SinoReorder *reorder) {
  g_queue_clear_full(&reorder->strays, (GDestroyNotify)leave_out);
}

static void hold_strays(SinoReorder *reorder) {
  while (reorder->strays.length)
    hold(reorder, g_queue_pop_head(&reorder->strays));
}

static uint64_t first_stray(const SinoReorder *reorder) {
  uint64_t first = UINT64_MAX;
  for (const GList *link = reorder->strays.head; link; link = link->next)
    first = MIN(first, ((Piece *)link->data)->span.first);
  return first;
}

static bool agrees_with_strays(const SinoReorder *reorder, const Span *span) {
  if (!reorder->strays.length)
    return false;
  const Span *last = &((Piece *)reorder->strays.tail->data)->span;
  bool is_ahead = span->first >= reorder->highest;
  uint64_t start = MAX(span->first, last->first), end = MIN(span->end, last->end);
  return is_ahead == (last->first >= reorder->highest) &&
         start - MIN(start, end) <= (is_ahead ? reorder->limits.longest_gap : reach(reorder));
}

static void add_stray(SinoReorder *reorder, Piece *piece) {
  const Span *rival = find_in(&reorder->strays, &piece->span);
  if (rival && are_same(rival, &piece->span)) {
    piece->fate = &reorder->counts.duplicated;
    leave_out(piece);
    return;
  }
  if (rival || !agrees_with_strays(reorder, &piece->span))
    dismiss_strays(reorder);
  g_queue_push_tail(&reorder->strays, piece);
  if (reorder->strays.length < WITNESSES)
    return;
  uint64_t first = first_stray(reorder);
  if (first >= reorder->highest && first - reorder->highest <= reorder->limits.longest_gap) {
    hold_strays(reorder);
  } else {
    reorder->given_up = reorder->highest;
    reorder->has_ended = true;
  }
}

static void add_ahead(SinoReorder *reorder, Piece *piece) {
  if (piece->span.first - reorder->highest > reach(reorder)) {
    add_stray(reorder, piece);
    return;
  }
  dismiss_strays(reorder);
  hold(reorder, piece);
}

static void add_behind(SinoReorder *reorder, Piece *piece) {
  const Span *span = &piece->span, *rival = find_rival(reorder, span);
  if (!rival && span->first >= MAX(reorder->next, reorder->given_up)) {
    hold(reorder, piece);
    return;
  }
  bool is_duplicate = rival && are_same(rival, span);
  if (is_duplicate || !rival)
    piece->fate = rival ? &reorder->counts.duplicated : &reorder->counts.late;
  /* A sender that plays the same data again starts with a duplicate of the first message. */
  bool is_explained = is_duplicate ? span->first != reorder->origin
                                   : !rival && span->first >= oldest_remembered(reorder);
  if (is_explained && !agrees_with_strays(reorder, span))
    leave_out(piece);
  else
    add_stray(reorder, piece);
}

void sino_reorder_add(SinoReorder *reorder, uint64_t first, GBytes *spectra, gint64 arrived_us) {
  uint64_t end = first + g_bytes_get_size(spectra) / reorder->limits.spectrum_bytes;
  Piece *piece = g_new(Piece, 1);
  *piece = (Piece){{first, end, sino_digest_of(spectra, PRINTED_BYTES)},
                   g_bytes_ref(spectra),
                   arrived_us,
                   &reorder->counts.malformed};
  (first >= reorder->highest ? add_ahead : add_behind)(reorder, piece);
}

void sino_reorder_expire(SinoReorder *reorder, gint64 arrived_us) {
  uint64_t end = reorder->next;
  for (const GList *link = reorder->held.head; link; link = link->next) {
    const Piece *piece = link->data;
    /* One that stands alone far ahead may have a wild counter, and the rest would be late. */
    bool is_alone = !link->next && piece->span.first > end + 2 * reorder->usual;
    if (piece->arrived_us <= arrived_us && !is_alone)
      give_up_before(reorder, piece);
    end = piece->span.end;
  }
}

void sino_reorder_end(SinoReorder *reorder) {
  dismiss_strays(reorder);
  reorder->given_up = reorder->highest;
  reorder->has_ended = true;
}

bool sino_reorder_end_at(SinoReorder *reorder, uint64_t end) {
  if (end < reorder->highest || end - reorder->highest > reach(reorder))
    return false;
  reorder->highest = end;
  sino_reorder_end(reorder);
  return true;
}

bool sino_reorder_has_ended(const SinoReorder *reorder) {
  return reorder->has_ended;
}

static size_t read_head(SinoReorder *reorder, uint8_t *spectra, size_t most) {
  Piece *head = reorder->held.head->data;
  size_t bytes = reorder->limits.spectrum_bytes, count = MIN(most, head->span.end - reorder->next);
  const uint8_t *data = g_bytes_get_data(head->spectra, NULL);
  memcpy(spectra, data + (reorder->next - head->span.first) * bytes, count * bytes);
  if (reorder->next + count == head->span.end) {
    reorder->past[reorder->passed++ % REMEMBERED] = head->span;
    reorder->held_bytes -= g_bytes_get_size(head->spectra);
    free_piece(g_queue_pop_head(&reorder->held));
  }
  return count;
}

size_t sino_reorder_read(SinoReorder *reorder, uint8_t *spectra, uint8_t *lost, size_t most) {
  size_t done = 0, bytes = reorder->limits.spectrum_bytes;
  while (done < most) {
    const Piece *head = g_queue_peek_head(&reorder->held);
    bool is_gap = !head || head->span.first > reorder->next;
    if (is_gap && reorder->given_up <= reorder->next)
      break;
    size_t count = 0;
    if (is_gap) {
      count = MIN(most - done, (head ? head->span.first : reorder->given_up) - reorder->next);
      memset(spectra + done * bytes, 0, count * bytes);
      reorder->counts.lost += count;
    } else {
      count = read_head(reorder, spectra + done * bytes, most - done);
    }
    memset(lost + done, is_gap, count);
    reorder->next += count;
    done += count;
  }
  return done;
}

SinoReorderCounts sino_reorder_take_counts(SinoReorder *reorder) {
  SinoReorderCounts counts = reorder->counts;
  reorder->counts = (SinoReorderCounts){0};
  return counts;
}

bool sino_reorder_restart(SinoReorder *reorder, uint64_t *origin, bool *went_back) {
  if (reorder->strays.length < WITNESSES)
    return false;
  *origin = first_stray(reorder);
  /* An observation of fewer messages may have begun with a wild counter. */
  *went_back = *origin < reorder->highest && reorder->passed >= WITNESSES;
  begin(reorder, *origin);
  hold_strays(reorder);
  return true;
}
