/* What a source knows of its stream before any data flow. */
#pragma once

#include "ct/correct.h"
#include "ct/geometry.h"
#include "job/json.h"
#include "job/settings.h"
#include "job/values.h"
#include "pulsar/clean.h"
#include "pulsar/dedisperse.h"

enum { SINO_MAX_CHANNELS = 65536, SINO_PART_BYTES = 256 };

/* A number that is not known is NaN, unless it says otherwise. */
typedef struct {
  SinoSampleFormat samples;
  SinoBand band;
  uint64_t spectra; /* 0 for a stream of unknown length */
  SinoMjd start;    /* its fraction is NaN if unknown */
  bool barycentric;
  double dm; /* of a dedispersed series */
  char target[128];
  int beam; /* -1 if unknown */
  double ra_deg, dec_deg;
  SinoSampleFormat stored; /* where the reader converts it to `samples`; else zeros */
  int voltage_parts;       /* 1 for real voltages, 2 for complex ones, and 0 for power */
  size_t more_files;       /* that continue the one that names the stream */
} SinoRadioStream;

typedef struct {
  SinoScanner scanner; /* its centre is NaN unless the header or the poses give one */
  bool has_size;       /* lengths are in mm, and not in pixels */
  bool is_live;        /* it comes as it is made, and cannot be read twice */
  size_t views;        /* that are expected, or 0 for a stream with no known end */
  size_t flats, darks;
  GArray *shots; /* of SinoShot, one for each expected view; or NULL. Counted by references */
  double angle_step_rad; /* where there are no shots; NaN if no angles are known at all */
  double angle_span_deg;
  SinoPixelType pixel_type;
  bool is_attenuation;
  bool is_uncorrected;            /* there is no flat, and `flat_counts` is a guess */
  double flat_counts;             /* stands for flat frames, or 0 */
  double energy_kev, distance_mm; /* for phase retrieval */
  /* The datasets or files that were taken, or "". */
  char frames_from[SINO_PART_BYTES], keys_from[SINO_PART_BYTES], angles_from[SINO_PART_BYTES];
} SinoCtStream;

typedef struct {
  SinoJobKind kind;
  const char *format; /* a constant */
  char name[1024];    /* for messages */
  union {
    SinoRadioStream radio;
    SinoCtStream ct;
  };
} SinoStream;

/* An unknown date stays unknown. */
SinoMjd sino_mjd_plus(SinoMjd mjd, double seconds);

/* As --geometry has it. */
const char *sino_beam_name(SinoBeamKind kind);

/* Adds the members that `sinoflow info` shows. */
void sino_stream_describe(const SinoStream *stream, JsonObject *object);
/* Adds the target, beam and position alone. */
void sino_radio_describe_pointing(const SinoRadioStream *radio, JsonObject *object);

/* Adds a line to an array of strings. Warnings are gathered, not printed, so that a run which is
 * then refused says only why. */
void sino_warn(GPtrArray *warnings, const char *format, ...) G_GNUC_PRINTF(2, 3);
