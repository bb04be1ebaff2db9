/* Follows a folder by looking at it again and again: a network share reports no changes. */
#include "formats/folder.h"
#include "formats/listing.h"
#include "formats/tiff_stack.h"

#include <sys/stat.h>

enum {
  LOOK_US = 20000,
  STRAGGLER_US = 1000000, /* files that are written side by side may appear out of order */
  SETTLE_US = 2000000,    /* a file may be given its full size, in zeros, before its pixels */
  STUCK_US = 3000000,
  TAIL_PIXELS = 4,
  LEAST_SERIES = 5, /* fewer files may be pictures for alignment */
};

typedef struct {
  char *folder, *prefix;
  GCancellable *cancel;
  SinoListing *listing;
  size_t cursor;     /* no view before it in the listing is still to be given */
  GHashTable *sent;  /* when each flat or dark that was given had been written, by path */
  GHashTable *later; /* the paths of those that were there at first, and lie among the views */
  GHashTable *met;   /* the paths of views, and the other series, that were given or warned of */
  SinoFeed *feed;
  int64_t first_number;            /* in the name of view 0 */
  char *last_view;                 /* the path of the one given last */
  size_t number;                   /* that the next view has, if none is lost */
  int64_t waiting_since_us;        /* for the view at the cursor, or 0 */
  int64_t stamp_us, stamp_seen_us; /* when the awaited file was written, and since when we know */
  bool has_warned;
  bool is_fresh; /* the listing was made just now, so what it lacks is not there */
  SinoStack *model;
  bool has_empty_corner; /* the first view ended in zeros when it was whole */
  SinoStoredFrame frame; /* given last. Its stack is owned */
} Follower;

static bool pause_briefly(GCancellable *cancel) {
  g_usleep(LOOK_US);
  return !g_cancellable_is_cancelled(cancel);
}

/* 0 for a file that has gone. */
static int64_t written_us(const char *path) {
  struct stat status;
  return stat(path, &status) == 0
             ? status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000
             : 0;
}

/* The scanner's clock may be ahead of ours, so time spent waiting counts too. */
static int64_t age_us(const Follower *self, const char *path) {
  int64_t age = g_get_real_time() - written_us(path);
  return age >= 0 || !self->waiting_since_us ? age
                                             : g_get_monotonic_time() - self->waiting_since_us;
}

/* Whether the awaited file has long been as it is, by our own clock. */
static bool is_abandoned(Follower *self, const char *path) {
  int64_t stamp_us = written_us(path), now_us = g_get_monotonic_time();
  if (stamp_us != self->stamp_us || self->stamp_seen_us < self->waiting_since_us)
    self->stamp_us = stamp_us, self->stamp_seen_us = now_us;
  return now_us - self->stamp_seen_us > STUCK_US;
}

static bool read_end(SinoStack *stack, bool *is_zeros, SinoError *error) {
  g_autofree float *row = g_new(float, stack->columns);
  size_t tail = MIN(stack->columns, TAIL_PIXELS);
  SinoStackPart end = {stack->frames - 1, 1, stack->rows - 1, 1, SINO_PIXEL_F32};
  bool ok = stack->read(stack, end, row, error);
  *is_zeros = ok && sino_frame_is_blank(row + stack->columns - tail, tail, SINO_PIXEL_F32);
  return ok;
}

static SinoStack *open_whole(const Follower *self, const SinoListed *file, SinoError *error) {
  bool is_cut = false, ends_in_zeros = false;
  g_autoptr(SinoStack) stack = sino_tiff_open(file->path, &is_cut, error);
  if (!stack || is_cut || !read_end(stack, &ends_in_zeros, error) ||
      (ends_in_zeros && !self->has_empty_corner && age_us(self, file->path) < SETTLE_US))
    return NULL;
  return g_steal_pointer(&stack);
}

/* Of the views from `first` on. */
static SinoStack *open_any_whole(const Follower *self, size_t first) {
  SinoStack *stack = NULL;
  for (size_t i = first; !stack && i < self->listing->views->len; i++)
    stack = open_whole(self, sino_listed(self->listing->views, i), NULL);
  return stack;
}

static void look_again(Follower *self) {
  SinoNaming naming = {self->prefix, true};
  if (self->model) {
    naming.series = self->listing->naming.series;
    naming.field = self->number > 1 ? self->listing->naming.field : 0;
  }
  SinoListing *listing = sino_listing_new(self->folder, &naming);
  g_clear_pointer(&self->listing, sino_listing_free);
  self->listing = listing;
  self->cursor = 0;
  if (self->prefix)
    g_array_set_size(listing->references, 0);
}

static void mark_sent(Follower *self, const char *path, int64_t when_us) {
  g_hash_table_insert(self->sent, g_strdup(path), g_memdup2(&when_us, sizeof when_us));
}

/* A whole flat or dark that is new, or written anew, and older than `view`. */
static bool take_reference(Follower *self, const SinoListed *view) {
  int64_t view_us = written_us(view->path);
  for (size_t i = 0; i < self->listing->references->len; i++) {
    const SinoListed *file = sino_listed(self->listing->references, i);
    const int64_t *sent_us = g_hash_table_lookup(self->sent, file->path);
    int64_t file_us = written_us(file->path);
    bool is_due = g_hash_table_contains(self->later, file->path) ? file->number < view->number
                                                                 : file_us <= view_us;
    SinoStack *stack =
        is_due && !(sent_us && *sent_us == file_us) ? open_whole(self, file, NULL) : NULL;
    if (stack) {
      mark_sent(self, file->path, file_us);
      self->frame = (SinoStoredFrame){stack, 0, file->kind};
      return true;
    }
  }
  return false;
}

/* The number before the next view's. */
static int64_t previous_number(const Follower *self) {
  if (self->last_view)
    return sino_listing_number(self->listing, self->last_view);
  int64_t previous = sino_listed(self->listing->views, 0)->number - 1;
  return self->prefix ? MIN(previous, 0) : previous;
}

static void report_other_series(Follower *self, GPtrArray *warnings) {
  const GPtrArray *others = self->listing->other_series;
  for (guint i = 0; i < others->len; i++)
    if (g_hash_table_add(self->met, g_strdup(others->pdata[i])))
      sino_listing_warn_of_other(self->listing, i, warnings);
}

/* Those that belong in a gap were counted with it. */
static void report_latecomers(Follower *self, GPtrArray *warnings) {
  const GArray *views = self->listing->views;
  int64_t previous = sino_listing_number(self->listing, self->last_view);
  for (size_t i = 0; i < views->len && sino_listed(views, i)->number <= previous; i++) {
    const SinoListed *view = sino_listed(views, i);
    if (g_hash_table_contains(self->met, view->path))
      continue;
    g_hash_table_add(self->met, g_strdup(view->path));
    bool is_forerunner = view->number < self->first_number;
    self->feed->forerunners += is_forerunner;
    sino_warn(warnings, "%s came too late, and is left out.%s", view->path,
              is_forerunner ? " A later file was given the first angle, so all angles are shifted. "
                              "Run again when the scan is complete."
                            : "");
  }
}

/* One that is abandoned among whole ones is given as it is, and the reader counts it as damaged. */
static bool is_ready(Follower *self, const SinoListed *view, GPtrArray *warnings) {
  g_autoptr(SinoStack) stack = open_whole(self, view, NULL);
  if (stack || !is_abandoned(self, view->path))
    return stack != NULL;
  g_autoptr(SinoStack) later = open_any_whole(self, self->cursor + 1);
  if (!later && !self->has_warned) {
    sino_warn(warnings, "%s is still not whole, and is waited for until a later view is.",
              view->path);
    self->has_warned = true;
  }
  return later != NULL;
}

static bool take_next(Follower *self, GPtrArray *warnings) {
  const GArray *views = self->listing->views;
  int64_t previous = views->len ? previous_number(self) : 0;
  while (self->cursor < views->len && sino_listed(views, self->cursor)->number <= previous)
    self->cursor++;
  if (self->cursor == views->len)
    return false;
  const SinoListed *view = sino_listed(views, self->cursor);
  if (!self->waiting_since_us)
    self->waiting_since_us = g_get_monotonic_time();
  size_t gap = sino_listing_gap(self->listing, previous, view->number);
  if (gap && (!self->is_fresh || age_us(self, view->path) < STRAGGLER_US))
    return false;
  if (!is_ready(self, view, warnings))
    return false;
  if (take_reference(self, view))
    return true;
  if (!self->last_view)
    self->first_number = previous + 1;
  g_hash_table_add(self->met, g_strdup(view->path));
  self->number += gap;
  self->frame = (SinoStoredFrame){sino_tiff_like(view->path, self->model), 0, SINO_FRAME_VIEW,
                                  self->number++};
  g_free(self->last_view);
  self->last_view = g_strdup(view->path);
  self->waiting_since_us = 0, self->has_warned = false;
  return true;
}

static SinoFeedResult next(void *data, bool wait, SinoStoredFrame *frame, GPtrArray *warnings) {
  Follower *self = data;
  if (self->frame.stack && ++self->frame.index < self->frame.stack->frames) {
    *frame = self->frame;
    return SINO_FEED_FRAME;
  }
  g_clear_pointer(&self->frame.stack, sino_stack_free);
  self->is_fresh = false;
  for (guint said = warnings->len; !take_next(self, warnings); self->is_fresh = true) {
    if (!wait || warnings->len > said || (self->is_fresh && !pause_briefly(self->cancel)))
      return SINO_FEED_NOT_YET;
    look_again(self);
    report_other_series(self, warnings);
    if (self->last_view)
      report_latecomers(self, warnings);
  }
  *frame = self->frame;
  return SINO_FEED_FRAME;
}

static void free_follower(void *data) {
  Follower *self = data;
  g_clear_pointer(&self->listing, sino_listing_free);
  g_clear_pointer(&self->frame.stack, sino_stack_free);
  g_clear_pointer(&self->model, sino_stack_free);
  g_clear_object(&self->cancel);
  g_hash_table_unref(self->sent);
  g_hash_table_unref(self->later);
  g_hash_table_unref(self->met);
  g_free(self->folder);
  g_free(self->prefix);
  g_free(self->last_view);
  g_free(self);
}

/* Returns NULL if it is cancelled, or if the file is abandoned. */
static SinoStack *await_whole(Follower *self, const SinoListed *file, SinoError *error) {
  self->waiting_since_us = g_get_monotonic_time();
  SinoStack *stack = NULL;
  do {
    sino_error_set(error, SINO_ERROR_INPUT, "%s is cut off.", file->path);
    stack = open_whole(self, file, error);
  } while (!stack && written_us(file->path) && !is_abandoned(self, file->path) &&
           pause_briefly(self->cancel));
  self->waiting_since_us = 0;
  return stack;
}

/* Any view will do, so that a bad one loses only itself. */
static SinoStack *await_model(Follower *self, SinoError *error) {
  SinoStack *model = open_any_whole(self, 0);
  if (!model)
    model = await_whole(self, sino_listed(self->listing->views, 0), error);
  return model ? model : open_any_whole(self, 1);
}

static void add_first_references(Follower *self, SinoContents *contents, GPtrArray *warnings) {
  const SinoListing *listing = self->listing;
  bool has_earlier[3] = {false};
  for (size_t i = 0; listing->views->len && i < listing->references->len; i++) {
    const SinoListed *file = sino_listed(listing->references, i);
    bool is_later =
        listing->shares_counter && file->number > sino_listed(listing->views, 0)->number;
    has_earlier[file->kind] |= !is_later;
    if (is_later && has_earlier[file->kind]) {
      g_hash_table_add(self->later, g_strdup(file->path));
      continue;
    }
    SinoError why = {0};
    SinoStack *stack = await_whole(self, file, &why);
    if (!stack) {
      sino_warn(warnings, "%s That file is left out.", why.message);
      continue;
    }
    mark_sent(self, file->path, written_us(file->path));
    sino_contents_add(contents, stack, file->kind, 0);
  }
}

/* A file of many frames will never be a series, and is refused without a wait. */
static bool is_series(const GArray *views) {
  if (!views->len || views->len >= LEAST_SERIES)
    return views->len > 0;
  g_autoptr(SinoStack) stack = sino_tiff_open(sino_listed(views, 0)->path, &(bool){false}, NULL);
  return stack && stack->frames > 1;
}

static bool may_have_forerunners(const SinoListed *first) {
  return first->number > 0 && g_get_real_time() - written_us(first->path) < STRAGGLER_US;
}

void sino_folder_await(const SinoFolderRequest *request) {
  int64_t deadline_us = 0; /* in case the scanner's clock is ahead of ours */
  do {
    g_autoptr(SinoListing) listing =
        sino_listing_new(request->folder, &(SinoNaming){request->prefix, true});
    if (!is_series(listing->views))
      continue;
    deadline_us = deadline_us ? deadline_us : g_get_monotonic_time() + STRAGGLER_US;
    if (request->prefix || !may_have_forerunners(sino_listed(listing->views, 0)) ||
        g_get_monotonic_time() > deadline_us)
      return;
  } while (pause_briefly(request->cancel));
}

bool sino_folder_follow(SinoContents *contents, const SinoFolderRequest *request,
                        GPtrArray *warnings, SinoError *error) {
  Follower *self = g_new(Follower, 1);
  *self = (Follower){g_strdup(request->folder),
                     g_strdup(request->prefix),
                     request->cancel ? g_object_ref(request->cancel) : NULL,
                     .sent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                     .later = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     .met = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     .feed = &contents->feed};
  contents->feed = (SinoFeed){next, free_follower, self};
  sino_folder_await(request);
  look_again(self);
  if (!self->listing->views->len)
    return SINO_REFUSE(error, "%s: no view came.", self->folder);
  self->model = await_model(self, error);
  if (!self->model || !read_end(self->model, &self->has_empty_corner, error))
    return false;
  if (self->model->frames > 1)
    return SINO_REFUSE(error, "%s has %zu frames, and --follow needs a file for each view.",
                       self->model->name, self->model->frames);
  sino_contents_set_shape(contents, self->model);
  g_strlcpy(contents->stream.ct.frames_from, self->listing->naming.series, SINO_PART_BYTES);
  look_again(self); /* more may have come meanwhile */
  report_other_series(self, warnings);
  add_first_references(self, contents, warnings);
  return true;
}
