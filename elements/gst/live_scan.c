#include "gst/live_scan.h"
#include "formats/acquisition.h"
#include "gst/live_setup.h"
#include "job/digest.h"

#include <math.h>

enum { PRINTED_BYTES = 2048 };

typedef enum { USED_UP, IS_VIEW, IS_BOUNDARY } Outcome;

typedef struct {
  SinoStack stack;
  SinoLiveScan *live;
} NewsStack;

bool sino_live_scan_listen(SinoLink *link, SinoDetectorType type, SinoError *error) {
  *(SinoLiveScan *)link->state = (SinoLiveScan){.link = link,
                                                .type = type,
                                                .frames = sino_live_frames_new(),
                                                .start = sino_news_none(),
                                                .news = sino_news_none()};
  return sino_acquisition_check(sino_job_settings(link->job), error);
}

void sino_live_scan_close(SinoLink *link) {
  SinoLiveScan *live = link->state;
  sino_scan_source_close(link);
  sino_news_clear(&live->start);
  sino_news_clear(&live->news);
  g_clear_pointer(&live->mean, sino_stack_free);
  g_clear_pointer(&live->frames, sino_live_frames_free);
}

static SinoFeedResult hear(SinoLiveScan *live, bool is_between, bool wait) {
  if (live->is_held)
    return SINO_FEED_FRAME;
  sino_news_clear(&live->news);
  SinoFeedResult result = live->type.hear(live->link, is_between, wait, &live->news);
  live->is_held = result == SINO_FEED_FRAME;
  SinoFrameKind marked = live->is_held && live->news.kind == SINO_NEWS_FRAME
                             ? sino_orders_take_mark(live->link->job)
                             : SINO_FRAME_VIEW;
  live->takes_number = live->news.frame_kind == SINO_FRAME_VIEW || !live->type.counts_views;
  if (marked != SINO_FRAME_VIEW)
    live->news.frame_kind = marked;
  return result;
}

static Outcome leave_out(SinoLiveScan *live, const SinoError *why) {
  live->type.complain(live->link, why);
  return USED_UP;
}

static void forget_count(SinoLiveScan *live) {
  live->numbering = (SinoNumbering){0};
  live->is_spent = live->had_views = false;
}

/* A camera may count its darks, its flats and its views each from the same number. */
static bool is_of_count(const SinoLiveScan *live) {
  const SinoImage *image = &live->news.image, *first = &live->first.image;
  if (live->news.frame_kind != live->last_kind && live->news.number == live->numbering.newest &&
      !live->type.counts_from_zero)
    return false;
  return g_str_equal(live->news.series, live->first.series) && image->rows == first->rows &&
         image->columns == first->columns && image->stored.bytes == first->stored.bytes &&
         image->stored.is_float == first->stored.is_float;
}

static Outcome take_start(SinoLiveScan *live) {
  SinoError why;
  sino_news_clear(&live->start);
  live->start = live->news;
  live->news = sino_news_none();
  sino_live_frames_close_groups(live->frames);
  bool has_mask = sino_live_frames_mask(live->frames, &live->start.mask, &why);
  g_clear_pointer(&live->start.mask.bytes, g_bytes_unref);
  return has_mask ? USED_UP : leave_out(live, &why);
}

static Outcome take_reference(SinoLiveScan *live) {
  SinoError why;
  uint64_t turn = sino_orders_now(live->link->job).turn;
  if (turn != live->reference_turn || !g_str_equal(live->news.series, live->reference_series))
    sino_live_frames_close_groups(live->frames);
  live->reference_turn = turn;
  g_strlcpy(live->reference_series, live->news.series, sizeof live->reference_series);
  live->origin += live->takes_number;
  if (!sino_live_frames_add(live->frames, &live->news, &why))
    return leave_out(live, &why);
  live->is_renewed[live->news.frame_kind] = true;
  return USED_UP;
}

/* A frame that is not what its header says must not end an observation. */
static bool is_readable(SinoLiveScan *live) {
  SinoError why;
  bool is_sound = sino_live_frames_check(live->frames, &live->news, &why);
  if (!is_sound)
    leave_out(live, &why);
  return is_sound;
}

/* Noise makes any two frames differ within a few thousand bytes. */
static uint32_t print_of(const SinoImage *image) {
  return (uint32_t)sino_digest_of(image->bytes, PRINTED_BYTES);
}

static Outcome take_frame(SinoLiveScan *live) {
  const SinoNews *news = &live->news;
  bool is_first = !live->numbering.has_begun, belongs = is_first || is_of_count(live);
  if (!live->takes_number)
    return take_reference(live);
  if (!belongs && !is_readable(live))
    return USED_UP;
  SinoNumberKind kind =
      belongs ? sino_numbering_take(&live->numbering, news->number, print_of(&news->image))
              : SINO_NUMBER_RESTARTED;
  if (kind == SINO_NUMBER_RESTARTED)
    return IS_BOUNDARY;
  live->last_kind = news->frame_kind;
  if (is_first) {
    live->first = *news;
    live->first.image.bytes = NULL;
    live->origin = live->type.counts_from_zero ? 0 : news->number;
  }
  if (kind == SINO_NUMBER_WILD)
    return leave_out(live,
                     &(SinoError){SINO_ERROR_INPUT, "its number does not follow those before."});
  if (kind != SINO_NUMBER_AHEAD)
    sino_job_add(live->link->job,
                 kind == SINO_NUMBER_REPEATED  ? SINO_COUNTED_DUPLICATED
                 : news->number < live->origin ? SINO_COUNTED_LATE
                                               : SINO_COUNTED_REORDERED,
                 1);
  if (kind == SINO_NUMBER_REPEATED || news->number < live->origin)
    return USED_UP;
  if (news->frame_kind != SINO_FRAME_VIEW)
    return take_reference(live);
  live->view = news->number - live->origin;
  sino_live_frames_close_groups(live->frames);
  return IS_VIEW;
}

/* Takes news until there is a view, which is then held, or a boundary. */
static SinoFeedResult find_view(SinoLiveScan *live, bool is_between, bool wait) {
  while (!live->has_view) {
    SinoFeedResult result = hear(live, is_between, wait);
    if (result != SINO_FEED_FRAME)
      return result;
    SinoNewsKind kind = live->news.kind;
    if (kind == SINO_NEWS_START && !is_between)
      return SINO_FEED_END;
    Outcome outcome = kind == SINO_NEWS_FRAME   ? take_frame(live)
                      : kind == SINO_NEWS_START ? take_start(live)
                                                : USED_UP;
    live->is_held = outcome != USED_UP;
    live->has_view = outcome == IS_VIEW;
    bool is_boundary = outcome == IS_BOUNDARY || kind == SINO_NEWS_START || kind == SINO_NEWS_END;
    /* Only the frames' shape has changed, so the views before are not lost. */
    bool counts_on = outcome == IS_BOUNDARY && live->news.number > live->numbering.newest &&
                     g_str_equal(live->news.series, live->first.series);
    if (kind == SINO_NEWS_END)
      sino_live_frames_close_groups(live->frames);
    if (is_boundary) {
      forget_count(live);
      live->had_views = counts_on;
    }
    if (is_boundary && !is_between)
      return SINO_FEED_END;
  }
  return SINO_FEED_FRAME;
}

static bool read_view(SinoStack *stack, SinoStackPart part, void *pixels, SinoError *error) {
  SinoLiveScan *live = ((NewsStack *)stack)->live;
  uint64_t filled = 0;
  SinoError why = {SINO_ERROR_INPUT, "it has no angle."};
  bool ok = (!live->has_own_angles || fabs(live->news.angle_deg) < 1e9) &&
            sino_live_frames_read(live->frames, &live->news, part, pixels, &filled, &why);
  sino_job_add(live->link->job, ok ? SINO_COUNTED_REPAIRED : SINO_COUNTED_MALFORMED,
               ok ? (int64_t)filled : 1);
  return ok || SINO_REFUSE(error, "%s, view %zu: %s", stack->name, live->view, why.message);
}

static SinoFeedResult feed(void *self, bool wait, SinoStoredFrame *frame, GPtrArray *warnings) {
  SinoLiveScan *live = self;
  SinoFeedResult result = find_view(live, false, wait);
  /* Views with a flat and views without are never mixed. */
  bool is_cut =
      sino_orders_now(live->link->job).turn != live->orders.turn ||
      (live->has_view && live->is_renewed[SINO_FRAME_FLAT] &&
       live->link->observation->stream.ct.is_uncorrected &&
       sino_live_frames_newest_fits(live->frames, SINO_FRAME_FLAT, &live->news.image, NULL));
  live->was_ended |= is_cut || result == SINO_FEED_END;
  if (is_cut || result != SINO_FEED_FRAME)
    return is_cut ? SINO_FEED_CUT : result;
  for (SinoFrameKind kind = SINO_FRAME_DARK; kind < SINO_FRAME_VIEW; kind++) {
    g_clear_pointer(&live->mean, sino_stack_free);
    live->mean = live->is_renewed[kind] ? sino_live_scan_take_mean(live, kind, warnings) : NULL;
    *frame = (SinoStoredFrame){live->mean, 0, kind};
    if (live->mean)
      return SINO_FEED_FRAME;
  }
  *frame = (SinoStoredFrame){live->stack,          0,
                             SINO_FRAME_VIEW,      live->view,
                             live->has_own_angles, live->news.angle_deg * SINO_DEGREE};
  live->is_held = live->has_view = false;
  live->had_views = true;
  return SINO_FEED_FRAME;
}

static SinoContents *new_contents(SinoLiveScan *live, const SinoNews *start,
                                  const SinoOptions *settings) {
  const SinoImage *image = &live->news.image;
  SinoContents *contents =
      sino_contents_new(*live->orders.name ? live->orders.name : live->type.name);
  NewsStack *stack = g_new(NewsStack, 1);
  *stack = (NewsStack){{g_strdup(live->type.name), 1, image->rows, image->columns,
                        image->stored.bytes <= 2 && !image->stored.is_signed, read_view},
                       live};
  g_ptr_array_add(contents->stacks, live->stack = &stack->stack);
  sino_contents_set_shape(contents, live->stack);
  contents->stream.format = live->type.format;
  contents->stream.ct.scanner.pixel = settings->at[SINO_SET_VECTORS].given ? NAN : start->pixel_mm;
  contents->stream.ct.energy_kev = start->energy_kev;
  contents->stream.ct.distance_mm = start->distance_mm;
  contents->may_lack_last = true;
  /* What came before sinoflow joined a stream, or before it was started, is not lost. */
  bool saw_start = start->kind == SINO_NEWS_START ||
                   (double)live->view < sino_option_or(settings, SINO_SET_WINDOW_VIEWS, INFINITY);
  contents->feed =
      (SinoFeed){feed, NULL, live, .first_number = live->had_views || !saw_start ? live->view : 0,
                 .renews = true};
  return contents;
}

static const SinoStream *begin_scan(SinoLiveScan *live, GPtrArray *warnings, SinoError *error) {
  SinoNews start =
      g_str_equal(live->start.series, live->news.series) ? live->start : sino_news_none();
  g_autoptr(SinoOptions) settings = sino_settings_new();
  sino_options_merge(settings, sino_job_settings(live->link->job));
  if (live->type.describe && !live->type.describe(live->link, settings, error))
    return NULL;
  g_autoptr(SinoContents) contents = new_contents(live, &start, settings);
  if (!sino_live_scan_settle(live, &start, contents, settings, warnings, error))
    return NULL;
  return sino_scan_source_start(
      &live->source, sino_ct_open_contents(g_steal_pointer(&contents), settings, warnings, error),
      NULL, error);
}

/* A count goes on into a new observation at an operator's order, or once it has a flat. After its
 * last angle, one that has no series starts again from view 0. */
const SinoStream *sino_live_scan_await(SinoLink *link, GPtrArray *warnings, SinoError *error) {
  SinoLiveScan *live = link->state;
  bool is_cut_short = live->numbering.has_begun && !live->was_ended,
       lacks_flat = live->source.lacks_flat,
       was_refused = is_cut_short && (live->has_view || lacks_flat);
  live->source.lacks_flat = false;
  sino_scan_source_close(link);
  live->is_spent = was_refused || (is_cut_short && live->type.counts_from_zero);
  live->was_ended = false;
  for (bool starts_anew = is_cut_short; find_view(live, true, true) == SINO_FEED_FRAME;
       live->is_held = live->has_view = false) {
    SinoOrders orders = sino_orders_now(link->job);
    starts_anew |= orders.turn != live->orders.turn;
    live->is_spent &=
        orders.turn == live->orders.turn && !(lacks_flat && live->is_renewed[SINO_FRAME_FLAT]);
    live->is_spent =
        live->is_spent || (!orders.is_stopped && sino_live_scan_is_joined_too_late(live));
    live->had_views |= orders.is_stopped || live->is_spent;
    live->orders = orders;
    if (orders.is_stopped || live->is_spent || !is_readable(live))
      continue;
    if (starts_anew && !live->type.counts_from_zero)
      live->origin = live->news.number, live->view = 0;
    return begin_scan(live, warnings, error);
  }
  return NULL;
}
