/* Stacks of frames and lists of numbers in HDF5 files, with errors that name their cause. */
#pragma once

#include "formats/stack.h"

#include <hdf5.h>

/* Debian's HDF5 is thread-safe, but others' need not be. Hold this around any use of it. */
typedef GRecMutex SinoHdf5Lock;
SinoHdf5Lock *sino_hdf5_lock(void);
void sino_hdf5_unlock(SinoHdf5Lock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoHdf5Lock, sino_hdf5_unlock)

/* Returns a negative number on failure. Closing the file leaves its open stacks usable. */
hid_t sino_hdf5_open(const char *path, SinoError *error);

/* False also where a link dangles. */
bool sino_hdf5_has(hid_t file, const char *dataset);

/* A dataset of numbers, of any shape, as an array of doubles. */
GArray *sino_hdf5_numbers(hid_t file, const char *path, const char *dataset, SinoError *error);

/* A string attribute for the caller to free, or NULL. */
char *sino_hdf5_attribute(hid_t file, const char *dataset, const char *attribute);

/* The file that a dangling external link names, for the caller to free; or NULL. */
char *sino_hdf5_link_target(hid_t file, const char *link);

/* A list of angles, in degrees unless its `units` say otherwise, as doubles in radians. */
GArray *sino_hdf5_angles(hid_t file, const char *path, const char *dataset, SinoError *error);

typedef enum { SINO_IN_MM, SINO_IN_KEV } SinoMeasure;

/* The value of the first of `datasets`, a list that NULL ends, that is positive and has known
 * `units`; or NaN. Instruments differ a millionfold in what a number without units means. */
double sino_hdf5_measure(hid_t file, const char *group, const char *const *datasets,
                         SinoMeasure measure);

/* A dataset of (frame, row, column). One of two dimensions is a single frame. The stack takes the
 * lock by itself. */
SinoStack *sino_hdf5_stack(hid_t file, const char *path, const char *dataset, SinoError *error);
