#include "job/stream.h"

#include <math.h>

static void describe_radio(const SinoRadioStream *radio, JsonObject *object) {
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
  sino_json_count(object, "nbits", (uint64_t)radio->samples.nbits);
  json_object_set_boolean_member(object, "signed", radio->samples.is_signed);
  sino_json_count(object, "nifs", (uint64_t)radio->samples.products);
  sino_json_count(object, "summed_ifs", (uint64_t)radio->samples.summed);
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
  sino_json_count(object, "rows", (uint64_t)ct->rows);
  sino_json_count(object, "columns", (uint64_t)ct->columns);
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
