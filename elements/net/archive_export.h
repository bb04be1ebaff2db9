/* An archive's records as JSON lines, CSV and files. */
#pragma once

#include "net/archive.h"

#define SINO_SELECTIONS "latest|all|observations|gaps"
typedef enum {
  SINO_SELECT_LATEST,
  SINO_SELECT_ALL,
  SINO_SELECT_OBSERVATIONS,
  SINO_SELECT_GAPS,
} SinoSelection;

typedef struct {
  SinoSelection selection;
  const char *jsonl, *csv; /* each a path, "-" for standard output, or NULL */
  const char *files;       /* a folder for pictures and .par files, or NULL */
} SinoExport;

/* Refuses an export that makes no sense, before any work is done. */
bool sino_export_check(const SinoExport *export, SinoError *error);

/* Writes what the archive in `folder` holds at one moment. An archiver may be adding to it. The
 * export has been checked. */
bool sino_archive_export(const char *folder, const SinoExport *export, SinoError *error);
