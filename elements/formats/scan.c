#include "formats/scan.h"
#include "formats/acquisition.h"
#include "formats/shutter.h"
#include "job/digest.h"

#include <math.h>

enum { KINDS = SINO_FRAME_VIEW + 1, NAMED_FAULTS = 3, DIGESTED_VIEWS = 3 };

typedef enum { UNSEEN, GOOD, BAD } Verdict;

/* Frames that were left out since the last report. */
typedef struct {
  size_t blank, damaged, unlit;
  const char *name;
} Faults;

struct SinoCtReader {
  SinoContents *contents;
  GArray *all_shots; /* by number, or NULL */
  double first_angle_rad;
  guint8 *verdicts; /* one for each frame of the contents */
  SinoCtTally tally;
  Faults faults[KINDS];
  size_t named_faults;
  SinoShutter shutter;
  bool has_given_views;

  /* Of the pass. */
  SinoStackPart part;
  GArray *order; /* of guint: frames of the contents */
  size_t next;   /* in that order */
  size_t given[KINDS], met[KINDS];
  GArray *shots; /* of the block */

  /* Of a feed. */
  SinoStoredFrame waiting; /* it was of another kind than its block. No stack if there is none */
  size_t next_number;
  size_t forerunners; /* those of the feed that have been counted */
  bool feed_has_ended;
};

static const SinoCtStream *ct_of(const SinoCtReader *reader) {
  return &reader->contents->stream.ct;
}

static const SinoStoredFrame *stored(const SinoCtReader *reader, size_t index) {
  return &g_array_index(reader->contents->frames, SinoStoredFrame, index);
}

static bool settle(SinoCtReader *reader, const SinoOptions *settings, GPtrArray *warnings,
                   SinoError *error) {
  SinoContents *contents = reader->contents;
  SinoCtStream *ct = &contents->stream.ct;
  ct->is_live = contents->feed.next != NULL;
  if (!ct->scanner.rows || !ct->scanner.columns)
    return SINO_REFUSE(error, "%s: no views%s%s.", contents->stream.name,
                       *ct->frames_from ? " in " : "", ct->frames_from);
  if (!sino_acquisition_check(settings, error) ||
      !sino_contents_set_references(contents, settings, warnings, error) ||
      !sino_acquisition_settle(contents, settings, &reader->all_shots, warnings, error))
    return false;
  reader->first_angle_rad = settings->at[SINO_SET_ANGLE_START].value * SINO_DEGREE;
  reader->next_number = contents->feed.first_number;
  reader->verdicts = g_new0(guint8, contents->frames->len);
  reader->tally.lost = reader->all_shots ? (int64_t)(reader->all_shots->len - ct->views) : 0;
  return true;
}

SinoCtReader *sino_ct_open_contents(SinoContents *contents, const SinoOptions *settings,
                                    GPtrArray *warnings, SinoError *error) {
  g_autoptr(SinoCtReader) reader = g_new0(SinoCtReader, 1);
  reader->contents = contents;
  reader->order = g_array_new(FALSE, FALSE, sizeof(guint));
  reader->shots = g_array_new(FALSE, FALSE, sizeof(SinoShot));
  return settle(reader, settings, warnings, error) ? g_steal_pointer(&reader) : NULL;
}

SinoCtReader *sino_ct_open_cancellable(const SinoOptions *settings, GCancellable *cancel,
                                       GPtrArray *warnings, SinoError *error) {
  const char *path = settings->at[SINO_SET_INPUT].text;
  SinoContents *contents = NULL;
  if (!path)
    sino_error_set(error, SINO_ERROR_INPUT, "no input was given.");
  else if (g_str_has_prefix(path, SINO_CAMERA_PREFIX))
    sino_error_set(error, SINO_ERROR_INPUT,
                   "a camera's frames are known only when it runs. To plan, give a file of their "
                   "shape in its place.");
  else if (sino_input_is_network(settings))
    sino_error_set(
        error, SINO_ERROR_INPUT,
        "%.200s: a stream's frames are known only when they come. To plan, give a file of "
        "their shape in its place.",
        path);
  else if (sino_acquisition_check(settings, error)) /* before any wait */
    contents = sino_contents_open(path, settings, cancel, warnings, error);
  return contents ? sino_ct_open_contents(contents, settings, warnings, error) : NULL;
}

SinoCtReader *sino_ct_open(const SinoOptions *settings, GPtrArray *warnings, SinoError *error) {
  return sino_ct_open_cancellable(settings, NULL, warnings, error);
}

void sino_ct_close(SinoCtReader *reader) {
  sino_contents_free(reader->contents);
  g_clear_pointer(&reader->all_shots, g_array_unref);
  g_array_unref(reader->order);
  g_array_unref(reader->shots);
  g_free(reader->verdicts);
  g_free(reader);
}

const SinoStream *sino_ct_stream(const SinoCtReader *reader) {
  return &reader->contents->stream;
}

bool sino_ct_check(const SinoCtReader *reader, SinoError *error) {
  const SinoContents *contents = reader->contents;
  const SinoCtStream *ct = ct_of(reader);
  const char *name = contents->stream.name;
  if (!ct->is_live && !sino_contents_count(contents, SINO_FRAME_VIEW))
    return SINO_REFUSE(error, "%s: no views are %s.", name,
                       contents->may_lack_last ? "beside it. Give --follow to wait for them"
                                               : "among its frames");
  if (!ct->shots && isnan(ct->angle_step_rad))
    return SINO_REFUSE(error, "%s: no angles%s. Give them with --angles or --angle-step.", name,
                       contents->angles_place);
  return ct->is_attenuation || ct->flats || ct->flat_counts > 0 ||
         SINO_REFUSE(error,
                     "%s: no flat frames%s. Give --flat, or --values attenuation if the frames are "
                     "already corrected.",
                     name, contents->flats_place);
}

uint64_t sino_ct_digest(const SinoCtReader *reader) {
  const SinoScanner *scanner = &ct_of(reader)->scanner;
  size_t bytes = (size_t)scanner->columns * sizeof(float), views = 0;
  size_t step = sino_contents_count(reader->contents, SINO_FRAME_VIEW) / DIGESTED_VIEWS + 1;
  g_autofree float *row = g_malloc(bytes);
  uint64_t digest = SINO_DIGEST_START;
  for (guint i = 0; i < reader->contents->frames->len; i++) {
    const SinoStoredFrame *frame = stored(reader, i);
    SinoStackPart part = {frame->index, 1, (size_t)scanner->rows / 2, 1, SINO_PIXEL_F32};
    if (frame->kind == SINO_FRAME_VIEW && views++ % step == step / 2 &&
        frame->stack->read(frame->stack, part, row, &(SinoError){0}))
      digest = sino_digest_add(digest, row, bytes, 0, bytes);
  }
  return digest;
}

static SinoShot shot_of(const SinoCtReader *reader, size_t number) {
  if (reader->all_shots)
    return g_array_index(reader->all_shots, SinoShot, number);
  return (SinoShot){reader->first_angle_rad + (double)number * ct_of(reader)->angle_step_rad};
}

/* The frames of one kind that no view divides. */
typedef struct {
  size_t first, end;
} Group;

static Group group_from(const SinoCtReader *reader, size_t first, SinoFrameKind kind) {
  size_t count = reader->contents->frames->len;
  while (first < count && stored(reader, first)->kind != kind)
    first++;
  size_t end = first;
  while (end < count && stored(reader, end)->kind != SINO_FRAME_VIEW)
    end++;
  return (Group){first, end};
}

static void order_groups(SinoCtReader *reader, Group *due) {
  for (SinoFrameKind kind = SINO_FRAME_DARK; kind < SINO_FRAME_VIEW; kind++)
    for (; due[kind].first < due[kind].end; due[kind].first++)
      if (stored(reader, due[kind].first)->kind == kind)
        g_array_append_vals(reader->order, &(guint){(guint)due[kind].first}, 1);
}

/* A view gets the newest darks and flats before it, or else the first after it. So it gets the same
 * ones in every pass, whichever views are left out. */
void sino_ct_begin_pass(SinoCtReader *reader, const SinoCtPass *pass) {
  const SinoSampling *sampling = &pass->sampling;
  reader->part = (SinoStackPart){.top = (size_t)sampling->top,
                                 .rows = (size_t)sampling->rows * (size_t)sampling->bin_rows,
                                 .type = ct_of(reader)->pixel_type};
  reader->next = 0;
  memset(reader->given, 0, sizeof reader->given);
  memset(reader->met, 0, sizeof reader->met);
  g_array_set_size(reader->order, 0);
  Group due[] = {group_from(reader, 0, SINO_FRAME_DARK), group_from(reader, 0, SINO_FRAME_FLAT)};
  size_t known_end[] = {due[0].end, due[1].end};
  for (guint i = 0; i < reader->contents->frames->len; i++) {
    SinoFrameKind kind = stored(reader, i)->kind;
    if (kind != SINO_FRAME_VIEW) {
      if (i >= known_end[kind])
        due[kind] = group_from(reader, i, kind), known_end[kind] = due[kind].end;
      continue;
    }
    double angle = shot_of(reader, stored(reader, i)->number).angle_rad;
    if (angle >= pass->low_rad && angle <= pass->high_rad) {
      order_groups(reader, due);
      g_array_append_val(reader->order, i);
    }
  }
  if (ct_of(reader)->is_live)
    order_groups(reader, due);
}

static size_t frame_bytes(const SinoCtReader *reader) {
  return reader->part.rows * (size_t)ct_of(reader)->scanner.columns *
         sino_pixel_bytes(reader->part.type);
}

static bool read_run(const SinoCtReader *reader, const SinoStoredFrame *frame, size_t count,
                     void *pixels, SinoError *error) {
  SinoStackPart part = reader->part;
  part.first = frame->index, part.count = count;
  return frame->stack->read(frame->stack, part, pixels, error);
}

/* Along a helix the part may leave the beam, and then no attenuation is what is seen. */
static bool is_blank(const SinoCtReader *reader, const SinoStoredFrame *frame, const void *pixels) {
  const SinoCtStream *ct = ct_of(reader);
  bool blank =
      frame->kind != SINO_FRAME_DARK &&
      !(ct->is_attenuation &&
        (ct->scanner.kind == SINO_BEAM_HELICAL || ct->scanner.is_irregular)) &&
      sino_frame_is_blank(pixels, reader->part.rows * frame->stack->columns, reader->part.type);
  if (blank && reader->part.rows < frame->stack->rows)
    sino_stack_is_blank(frame->stack, frame->index, &blank, NULL);
  return blank;
}

static void note_damage(SinoCtReader *reader, SinoFrameKind kind, const SinoError *why,
                        GPtrArray *warnings) {
  if (reader->named_faults++ < NAMED_FAULTS)
    sino_warn(warnings, "%s That frame is left out.", why->message);
  else
    reader->faults[kind].damaged++;
}

static void note_unlit(SinoCtReader *reader, const SinoStoredFrame *frame, GPtrArray *warnings) {
  const char *name = frame->stack->name;
  if (reader->named_faults++ >= NAMED_FAULTS)
    reader->faults[frame->kind].unlit++;
  else if (frame->kind == SINO_FRAME_VIEW)
    sino_warn(warnings, "%s: view %zu was taken with the beam off, and is left out.", name,
              frame->number);
  else
    sino_warn(warnings, "%s: the flat in frame %zu was taken with the beam off, and is left out.",
              name, frame->index);
}

/* Judges a frame, reading it first unless it `is_read`, and adds it to the block if it is good. */
static void take(SinoCtReader *reader, const SinoStoredFrame *frame, guint8 *verdict, bool is_read,
                 void *place, SinoFrames *frames, GPtrArray *warnings) {
  SinoError why = {0};
  Verdict before = *verdict;
  bool is_view = frame->kind == SINO_FRAME_VIEW;
  reader->met[frame->kind]++;
  if (before == BAD)
    return;
  *verdict = BAD;
  if (!is_read && !read_run(reader, frame, 1, place, &why))
    note_damage(reader, frame->kind, &why, warnings);
  else if (before == UNSEEN && is_blank(reader, frame, place))
    reader->faults[frame->kind].blank++;
  else if (before == UNSEEN &&
           sino_shutter_was_closed(&reader->shutter, reader->contents, frame, reader->part, place))
    note_unlit(reader, frame, warnings);
  else
    *verdict = GOOD;
  reader->tally.read += is_view && *verdict == GOOD && before == UNSEEN;
  reader->tally.lost += is_view && *verdict == BAD && before == UNSEEN;
  if (*verdict == BAD)
    return;
  frames->count++;
  if (is_view) {
    SinoShot shot = shot_of(reader, frame->number);
    shot.angle_rad =
        frame->has_angle && !ct_of(reader)->scanner.has_poses ? frame->angle_rad : shot.angle_rad;
    g_array_append_val(reader->shots, shot);
  }
}

static guint ordered(const SinoCtReader *reader, size_t ahead) {
  return g_array_index(reader->order, guint, reader->next + ahead);
}

/* Frames that lie together are read together, which matters where HDF5's chunks span them. */
static void read_stored(SinoCtReader *reader, guint8 *pixels, size_t capacity, SinoFrames *frames,
                        GPtrArray *warnings) {
  const SinoStoredFrame *first = stored(reader, ordered(reader, 0));
  size_t count = 1, bytes = frame_bytes(reader);
  for (; count < MIN(capacity - frames->count, reader->order->len - reader->next); count++) {
    const SinoStoredFrame *frame = stored(reader, ordered(reader, count));
    if (frame->stack != first->stack || frame->kind != first->kind ||
        frame->index != first->index + count)
      break;
  }
  guint8 *run = pixels + frames->count * bytes;
  SinoError ignored = {0};
  bool is_read = read_run(reader, first, count, run, &ignored);
  for (size_t i = 0; i < count; i++) {
    guint8 *place = pixels + frames->count * bytes;
    if (is_read && place != run + i * bytes)
      memcpy(place, run + i * bytes, bytes);
    guint index = ordered(reader, i);
    take(reader, stored(reader, index), &reader->verdicts[index], is_read, place, frames, warnings);
  }
  reader->faults[first->kind].name =
      reader->contents->may_lack_last ? reader->contents->stream.name : first->stack->name;
  reader->next += count;
}

/* Counts the views before `number` that never came. */
static void skip_to(SinoCtReader *reader, size_t number, GPtrArray *warnings) {
  size_t missing = number - MIN(reader->next_number, number);
  if (missing && reader->named_faults++ < NAMED_FAULTS)
    sino_warn(warnings,
              "%s: %zu view%s never came, from view %zu on. The summary counts all losses.",
              reader->contents->stream.name, missing, missing == 1 ? "" : "s", reader->next_number);
  reader->tally.lost += (int64_t)missing;
  reader->next_number = number;
}

/* Forerunners are of the scan too, so as many angles at its end get no view. */
static size_t views_expected(const SinoCtReader *reader) {
  if (!reader->all_shots)
    return SIZE_MAX;
  size_t angles = reader->all_shots->len;
  return MAX(angles - MIN(reader->forerunners, angles), reader->next_number);
}

/* Returns whether a frame is waiting. */
static bool await_frame(SinoCtReader *reader, bool wait, GPtrArray *warnings) {
  const SinoContents *contents = reader->contents;
  while (!reader->waiting.stack && !reader->feed_has_ended) {
    size_t expected = views_expected(reader);
    SinoStoredFrame frame = {0};
    SinoFeedResult result = reader->next_number < expected
                                ? contents->feed.next(contents->feed.self, wait, &frame, warnings)
                                : SINO_FEED_END;
    reader->tally.lost += (int64_t)(contents->feed.forerunners - reader->forerunners);
    reader->forerunners = contents->feed.forerunners;
    if (result == SINO_FEED_NOT_YET)
      return false;
    bool is_view = frame.kind == SINO_FRAME_VIEW;
    reader->feed_has_ended = result != SINO_FEED_FRAME || (is_view && frame.number >= expected);
    if (reader->feed_has_ended) {
      if (reader->all_shots && result != SINO_FEED_CUT)
        skip_to(reader, expected, warnings);
    } else if (is_view && frame.number < reader->next_number) {
      reader->tally.lost -= frame.number >= contents->feed.first_number;
      reader->waiting = frame;
    } else if (is_view) {
      skip_to(reader, frame.number, warnings);
      reader->next_number++;
      reader->waiting = frame;
    } else if (frame.stack->rows != (size_t)ct_of(reader)->scanner.rows ||
               frame.stack->columns != (size_t)ct_of(reader)->scanner.columns) {
      sino_warn(warnings, "%s is not of the views' size, and is left out.", frame.stack->name);
    } else if (!contents->ignores[frame.kind] ||
               (contents->feed.renews && !ct_of(reader)->is_attenuation)) {
      reader->waiting = frame;
    }
  }
  return reader->waiting.stack != NULL;
}

static void report_faults(SinoCtReader *reader, SinoFrameKind kind, GPtrArray *warnings) {
  Faults *faults = &reader->faults[kind];
  const char *name = faults->name ? faults->name : reader->contents->stream.name;
  if (faults->blank)
    sino_warn(warnings, "%s: %zu frames of only zeros or NaNs are left out.", name, faults->blank);
  if (faults->damaged)
    sino_warn(warnings, "%s: %zu more frames cannot be read, and are left out.", name,
              faults->damaged);
  if (faults->unlit)
    sino_warn(warnings, "%s: %zu more frame%s left out for having the beam off.", name,
              faults->unlit, faults->unlit == 1 ? " is" : "s are");
  faults->blank = faults->damaged = faults->unlit = 0;
}

/* Once all that there are of a kind have been met, some must have been good. */
static bool check_kind(const SinoCtReader *reader, SinoFrameKind kind, SinoError *error) {
  const char *name = reader->faults[kind].name;
  return reader->given[kind] || !reader->met[kind] ||
         SINO_REFUSE(error,
                     "%s holds nothing but zeros, NaNs, or unlit or damaged frames as its %s.",
                     name ? name : reader->contents->stream.name,
                     kind == SINO_FRAME_VIEW ? "views" : "flats");
}

bool sino_ct_read(SinoCtReader *reader, void *pixels, size_t capacity, SinoFrames *frames,
                  GPtrArray *warnings, SinoError *error) {
  bool is_live = ct_of(reader)->is_live;
  *frames = (SinoFrames){0};
  g_array_set_size(reader->shots, 0);
  for (guint said = warnings->len; frames->count < capacity;) {
    bool is_stored = reader->next < reader->order->len;
    if (!is_stored &&
        !(is_live && await_frame(reader, !frames->count && warnings->len == said, warnings)))
      break;
    SinoFrameKind kind =
        is_stored ? stored(reader, ordered(reader, 0))->kind : reader->waiting.kind;
    if (frames->count && kind != frames->kind)
      break;
    frames->kind = kind;
    if (kind == SINO_FRAME_VIEW && !check_kind(reader, SINO_FRAME_FLAT, error))
      return false;
    if (is_stored) {
      read_stored(reader, pixels, capacity, frames, warnings);
    } else {
      take(reader, &reader->waiting, &(guint8){UNSEEN}, false,
           (guint8 *)pixels + frames->count * frame_bytes(reader), frames, warnings);
      reader->waiting.stack = NULL;
    }
  }
  frames->first = reader->given[frames->kind];
  frames->shots = (const SinoShot *)reader->shots->data;
  reader->given[frames->kind] += frames->count;
  frames->has_ended = !frames->count && (!is_live || reader->feed_has_ended);
  if (frames->has_ended && !reader->has_given_views && !check_kind(reader, SINO_FRAME_VIEW, error))
    return false;
  reader->has_given_views |= reader->given[SINO_FRAME_VIEW] > 0;
  for (SinoFrameKind kind = SINO_FRAME_DARK; frames->has_ended && kind <= SINO_FRAME_VIEW; kind++)
    report_faults(reader, kind, warnings);
  return true;
}

SinoCtTally sino_ct_take_tally(SinoCtReader *reader) {
  SinoCtTally tally = reader->tally;
  reader->tally = (SinoCtTally){0};
  return tally;
}
