/* What a CT input holds, as its format tells it and before options apply. A format fills this in,
 * and scan.c does the rest. */
#pragma once

#include "formats/stack.h"
#include "job/stream.h"

#include <gio/gio.h>

#define SINO_DEGREE (SINO_PI / 180)

typedef struct {
  SinoStack *stack;
  size_t index; /* in the stack */
  SinoFrameKind kind;
  size_t number;  /* of a view: its place among the angles, which lost views keep */
  bool has_angle; /* of its own, which a fed view may have */
  double angle_rad;
} SinoStoredFrame;

/* A cut is an end that misses none of the views that are still to come. */
typedef enum { SINO_FEED_FRAME, SINO_FEED_NOT_YET, SINO_FEED_END, SINO_FEED_CUT } SinoFeedResult;

/* Frames that come as they are made. */
typedef struct {
  /* A frame is valid until the next call, and a view whose number is not the highest yet
   * had been taken for lost. Even with `wait`, it
   * may return with nothing but a warning. */
  SinoFeedResult (*next)(void *self, bool wait, SinoStoredFrame *frame, GPtrArray *warnings);
  void (*free)(void *self); /* may be NULL */
  void *self;
  size_t forerunners;  /* views that belong before view 0 but came after it, and so are lost */
  size_t first_number; /* the views before it are not missed */
  bool renews;         /* its darks and flats replace those that options name */
} SinoFeed;

/* A number that is not known is NaN. */
typedef struct {
  SinoStream stream; /* with the header's scanner, flat counts, energy, distance and parts */
  GPtrArray *stacks;
  GArray *frames;        /* of SinoStoredFrame, in the order in which they were taken */
  SinoFeed feed;         /* of those that are still to come; or zeros */
  bool fits_u16;         /* all views do */
  bool may_lack_last;    /* each view is a file, so a list of angles may outlast them */
  bool declares_none[3]; /* by kind: the file says that none were taken */
  bool ignores[3]; /* by kind: options stand for the input's own, so those of the feed are unused */
  GArray *angles_rad;   /* by number; or NULL */
  SinoError bad_angles; /* why there are none. It matters only if options give none either */
  const char *angles_place, *flats_place; /* where they were sought, such as " in /a/b" */
} SinoContents;

SinoContents *sino_contents_new(const char *name);
void sino_contents_free(SinoContents *contents);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoContents, sino_contents_free)

/* Reads a file or a folder of any format. `cancel` ends the wait of --follow, and may be NULL. */
SinoContents *sino_contents_open(const char *path, const SinoOptions *settings,
                                 GCancellable *cancel, GPtrArray *warnings, SinoError *error);

size_t sino_contents_count(const SinoContents *contents, SinoFrameKind kind);

/* Applies --flat and --dark, and checks flats and darks against the views. */
bool sino_contents_set_references(SinoContents *contents, const SinoOptions *settings,
                                  GPtrArray *warnings, SinoError *error);

/* For the formats. */

/* Makes the views' size and type those of `stack`. */
void sino_contents_set_shape(SinoContents *contents, const SinoStack *stack);
/* Takes `stack`, and lists all its frames. Views are numbered from `number`. */
void sino_contents_add(SinoContents *contents, SinoStack *stack, SinoFrameKind kind, size_t number);
bool sino_contents_add_tiff(SinoContents *contents, const char *path, SinoFrameKind kind,
                            size_t number, GPtrArray *warnings, SinoError *error);
GArray *sino_even_angles(double start, double step, size_t count);
