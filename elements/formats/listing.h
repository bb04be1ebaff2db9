/* Sorts the TIFF files of a folder into darks, flats and one numbered series of views, by their
 * names alone. */
#pragma once

#include "ct/correct.h"

#include <glib.h>

typedef struct {
  char *path;
  SinoFrameKind kind;
  int64_t number; /* in its name, or -1 */
} SinoListed;

/* Which files are views. What it leaves open is settled from the files that are there. */
typedef struct {
  const char *prefix; /* that the views should have before their number; or NULL */
  bool is_growing;    /* so that flats alone are not taken for views */
  char *series;       /* the views' path with # for each number, or NULL */
  int field;          /* which of those numbers counts frames, from 1; or 0 */
} SinoNaming;

typedef struct {
  GArray *views, *references; /* of SinoListed, by number */
  bool shares_counter;        /* all have numbers, and no flat or dark has a view's */
  SinoNaming naming;          /* as it was settled */
  GPtrArray *other_series;    /* the numbered ones that are neither these views, flats nor darks */
} SinoListing;

/* A folder that cannot be read is empty. */
SinoListing *sino_listing_new(const char *folder, const SinoNaming *naming);
void sino_listing_free(SinoListing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoListing, sino_listing_free)

static inline const SinoListed *sino_listed(const GArray *files, size_t index) {
  return &g_array_index(files, SinoListed, index);
}

void sino_listing_warn_of_other(const SinoListing *listing, size_t index, GPtrArray *warnings);

/* The number that a view with this path has, or would have. */
int64_t sino_listing_number(const SinoListing *listing, const char *path);

/* How many views are missing between two numbers. Flats and darks may have taken some. */
size_t sino_listing_gap(const SinoListing *listing, int64_t before, int64_t after);
