#include "job/stream.h"

#include <math.h>

SinoMjd sino_mjd_plus(SinoMjd mjd, double seconds) {
  double fraction = mjd.fraction + seconds / 86400, days = floor(fraction);
  return fabs(days) < 1e9 ? (SinoMjd){mjd.day + (int64_t)days, fraction - days} : (SinoMjd){0, NAN};
}

static void describe_radio(const SinoRadioStream *radio, JsonObject *object) {
  const SinoSampleFormat *stored = radio->stored.nbits ? &radio->stored : &radio->samples;
  sino_json_count(object, "files", radio->more_files + 1);
  sino_json_text(object, "values", radio->voltage_parts ? "voltages" : "power");
  sino_json_count(object, "nchans", (uint64_t)radio->band.nchans);
  if (radio->spectra)
    sino_json_count(object, "nsamples", radio->spectra);
  else
    json_object_set_null_member(object, "nsamples");
  sino_json_number(object, "tsamp_s", radio->band.tsamp_s);
  sino_json_number(object, "duration_s",
                   radio->spectra ? (double)radio->spectra * radio->band.tsamp_s : NAN);
  sino_json_number(object, "tstart_mjd", sino_mjd_after(radio->start, 0));
  sino_json_text(object, "time_frame", radio->barycentric ? "barycentric" : "topocentric");
  sino_json_number(object, "fch1_mhz", radio->band.fch1_mhz);
  sino_json_number(object, "foff_mhz", radio->band.foff_mhz);
  sino_json_count(object, "nbits", (uint64_t)stored->nbits);
  json_object_set_boolean_member(object, "signed", stored->is_signed);
  sino_json_count(object, "nifs", (uint64_t)stored->products);
  sino_json_count(object, "summed_ifs", (uint64_t)stored->summed);
  sino_json_number(object, "dm", radio->dm);
  sino_radio_describe_pointing(radio, object);
}

void sino_radio_describe_pointing(const SinoRadioStream *radio, JsonObject *object) {
  sino_json_text(object, "target", radio->target);
  if (radio->beam >= 0)
    sino_json_count(object, "beam", (uint64_t)radio->beam);
  else
    json_object_set_null_member(object, "beam");
  sino_json_number(object, "ra_deg", radio->ra_deg);
  sino_json_number(object, "dec_deg", radio->dec_deg);
}

const char *sino_beam_name(SinoBeamKind kind) {
  static const char *const names[] = {"parallel", "cone", "helical"};
  return names[kind];
}

static void describe_scanner(const SinoCtStream *ct, JsonObject *object) {
  const SinoScanner *scanner = &ct->scanner;
  sino_json_text(object, "geometry", sino_beam_name(scanner->kind));
  if (scanner->has_poses)
    json_object_set_boolean_member(object, "irregular", scanner->is_irregular);
  sino_json_number(object, "pixel_mm", ct->has_size ? scanner->pixel : NAN);
  if (scanner->kind != SINO_BEAM_PARALLEL) {
    sino_json_number(object, "source_axis_mm", scanner->source_axis);
    sino_json_number(object, "source_detector_mm", scanner->source_detector);
  }
  if (scanner->kind == SINO_BEAM_HELICAL)
    sino_json_number(object, "pitch",
                     2 * SINO_PI * scanner->feed_per_rad /
                         (scanner->rows * sino_axis_pixel(scanner)));
  sino_json_number(object, "center", scanner->center);
  sino_json_number(object, "center_row", scanner->center_row);
  sino_json_number(object, "tilt_deg", scanner->tilt_rad * 180 / SINO_PI);
  sino_json_number(object, "energy_kev", ct->energy_kev);
  sino_json_number(object, "distance_mm", ct->distance_mm);
}

static void describe_ct(const SinoCtStream *ct, JsonObject *object) {
  if (ct->views || !ct->is_live)
    sino_json_count(object, "views", ct->views);
  else
    json_object_set_null_member(object, "views");
  sino_json_count(object, "rows", (uint64_t)ct->scanner.rows);
  sino_json_count(object, "columns", (uint64_t)ct->scanner.columns);
  sino_json_count(object, "flats", ct->flats);
  sino_json_count(object, "darks", ct->darks);
  sino_json_number(object, "angle_span_deg", ct->angle_span_deg);
  sino_json_text(object, "read_as", ct->pixel_type == SINO_PIXEL_U16 ? "uint16" : "float32");
  sino_json_text(object, "values", ct->is_attenuation ? "attenuation" : "counts");
  if (ct->flat_counts > 0)
    sino_json_number(object, "flat_counts", ct->flat_counts);
  describe_scanner(ct, object);
  const char *const parts[][2] = {{"frames_from", ct->frames_from},
                                  {"keys_from", ct->keys_from},
                                  {"angles_from", ct->angles_from}};
  for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
    if (*parts[i][1])
      sino_json_text(object, parts[i][0], parts[i][1]);
}

void sino_stream_describe(const SinoStream *stream, JsonObject *object) {
  sino_json_text(object, "name", stream->name);
  sino_json_text(object, "format", stream->format);
  if (stream->kind == SINO_JOB_PULSAR)
    describe_radio(&stream->radio, object);
  else
    describe_ct(&stream->ct, object);
}

void sino_warn(GPtrArray *warnings, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *line = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_ptr_array_add(warnings, sino_printable(line));
}
