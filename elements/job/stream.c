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

static void describe_ct(const SinoCtStream *ct, JsonObject *object) {
  sino_json_count(object, "views", ct->views);
  sino_json_count(object, "rows", (uint64_t)ct->scanner.rows);
  sino_json_count(object, "columns", (uint64_t)ct->scanner.columns);
  sino_json_count(object, "flats", ct->flats);
  sino_json_count(object, "darks", ct->darks);
  sino_json_number(object, "angle_span_deg", ct->angle_span_deg);
  sino_json_text(object, "read_as", ct->pixel_type == SINO_PIXEL_U16 ? "uint16" : "float32");
  sino_json_text(object, "values", ct->is_attenuation ? "attenuation" : "counts");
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
