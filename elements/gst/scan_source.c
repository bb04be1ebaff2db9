#include "gst/scan_source.h"

const SinoStream *sino_scan_source_start(SinoScanSource *source, SinoCtReader *reader,
                                         GCancellable *cancel, SinoError *error) {
  *source = (SinoScanSource){reader, cancel};
  return reader && sino_ct_check(reader, error) ? sino_ct_stream(reader) : NULL;
}

static void count_views(SinoLink *link, SinoCtReader *reader) {
  SinoCtTally tally = sino_ct_take_tally(reader);
  sino_job_add(link->job, SINO_COUNTED_READ, tally.read);
  sino_job_add(link->job, SINO_COUNTED_LOST, tally.lost);
}

bool sino_scan_source_read(SinoLink *link, void *block, size_t *bytes, SinoTag *tag,
                           GPtrArray *warnings, SinoError *error) {
  SinoScanSource *source = link->state;
  const SinoPlan *plan = &link->observation->plan;
  const SinoCtStream *ct = &link->observation->stream.ct;
  SinoFrames frames = {0};
  while (!frames.count) {
    if (source->pass == plan->ct.passes->len || g_cancellable_is_cancelled(source->cancel))
      return true;
    if (!source->has_begun)
      sino_ct_begin_pass(source->reader, sino_ct_pass(&plan->ct, source->pass));
    bool ok = sino_ct_read(source->reader, block, plan->block, &frames, warnings, error);
    count_views(link, source->reader);
    source->lacks_flat = !ok && !frames.has_ended;
    if (!ok)
      return false;
    sino_link_warn(link, warnings);
    source->pass += frames.has_ended;
    source->has_begun = !frames.has_ended;
  }
  *tag = (SinoTag){.first = frames.first,
                   .count = frames.count,
                   .frame_kind = frames.kind,
                   .pass = source->pass};
  if (frames.kind == SINO_FRAME_VIEW)
    tag->shots = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(SinoShot)), frames.shots,
                                     (guint)frames.count);
  SinoSampling sampling = sino_ct_pass(&plan->ct, source->pass)->sampling;
  *bytes = frames.count * (size_t)sampling.rows * (size_t)sampling.bin_rows *
           (size_t)ct->scanner.columns * sino_pixel_bytes(ct->pixel_type);
  return true;
}

void sino_scan_source_close(SinoLink *link) {
  g_clear_pointer(&((SinoScanSource *)link->state)->reader, sino_ct_close);
}
