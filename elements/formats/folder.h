/* A scan as a folder of TIFF files, either finished or being filled. */
#pragma once

#include "formats/contents.h"

typedef struct {
  const char *folder;
  /* Of the views' names, where a header gives it; or NULL. Such views count from 1, and flats and
   * darks beside them have been applied already. */
  const char *prefix;
  bool follow;
  GCancellable *cancel; /* ends any wait; may be NULL */
} SinoFolderRequest;

/* A folder with no frames gives none, and is not refused. To follow one, this waits for its first
 * views, and lists only the flats and darks. The feed gives the rest. */
bool sino_folder_read(SinoContents *contents, const SinoFolderRequest *request, GPtrArray *warnings,
                      SinoError *error);

/* The half of that in follow.c. */
bool sino_folder_follow(SinoContents *contents, const SinoFolderRequest *request,
                        GPtrArray *warnings, SinoError *error);

/* Waits until it is clear which series is the views, and which of them is the first. */
void sino_folder_await(const SinoFolderRequest *request);

/* The path of the HDF5 file that stands for a folder; or NULL, if there is none or a choice. */
char *sino_folder_find_master(const char *folder, SinoError *error);
