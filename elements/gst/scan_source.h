/* What the CT sources share: a scan's reader as a source's blocks, pass after pass. */
#pragma once

#include "formats/scan.h"
#include "gst/link.h"

typedef struct {
  SinoCtReader *reader;
  GCancellable *cancel;
  size_t pass;
  bool has_begun;  /* that pass */
  bool lacks_flat; /* so the read was refused before the views' end */
} SinoScanSource;

/* Takes `reader`, which is NULL if it failed to open. Refuses a scan that cannot be reconstructed.
 */
const SinoStream *sino_scan_source_start(SinoScanSource *source, SinoCtReader *reader,
                                         GCancellable *cancel, SinoError *error);

/* The `read` and `close` of a source type whose state starts with a SinoScanSource. */
bool sino_scan_source_read(SinoLink *link, void *block, size_t *bytes, SinoTag *tag,
                           GPtrArray *warnings, SinoError *error);
void sino_scan_source_close(SinoLink *link);
