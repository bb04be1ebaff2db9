/* Stacks of frames and lists of numbers in HDF5 files, with errors that name their cause. */
#pragma once

#include "ct/correct.h"

#include <glib.h>
#include <hdf5.h>

/* A dataset of (frame, row, column). One of two dimensions is a single frame. */
typedef struct {
  hid_t dataset; /* 0 when absent */
  size_t frames, rows, columns;
  bool fits_u16;
  char *name; /* file and dataset, for messages */
} SinoStack;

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

bool sino_stack_open(SinoStack *stack, hid_t file, const char *path, const char *dataset,
                     SinoError *error);
void sino_stack_close(SinoStack *stack);
bool sino_stack_read(const SinoStack *stack, size_t first, size_t count, SinoPixelType type,
                     void *frames, SinoError *error);
