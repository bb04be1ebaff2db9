/* Gives a scan's darks, flats and views, from files or from a folder as it fills, once for each
 * pass of the plan. Counts views read and lost. */
#include "gst/elements.h"
#include "gst/scan_source.h"

static const SinoStream *open_input(SinoLink *link, GCancellable *cancel, GPtrArray *warnings,
                                    SinoError *error) {
  SinoCtReader *reader =
      sino_ct_open_cancellable(sino_job_settings(link->job), cancel, warnings, error);
  const SinoStream *stream = sino_scan_source_start(link->state, reader, cancel, error);
  if (stream && sino_job_settings(link->job)->at[SINO_SET_SHARD].given)
    sino_job_set_digest(link->job, sino_ct_digest(reader));
  return stream;
}

const SinoSourceType sino_ctsrc_type = {
    .info = {"sinoctsrc", "CT source", "Source/File",
             "Reads a scan in DXchange, NXtomo, TIFF or Nikon's format", NULL, SINO_CAPS_FRAMES,
             SINO_OF_CT_SOURCE, sizeof(SinoScanSource)},
    .counts_itself = true,
    .open = open_input,
    .read = sino_scan_source_read,
    .close = sino_scan_source_close};
