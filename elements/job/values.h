/* Reads numbers as users write them. All of it ignores the locale, and surrounding spaces. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A Modified Julian Date. One double would hold it only to a microsecond. */
typedef struct {
  int64_t day;
  double fraction;
} SinoMjd;

bool sino_parse_number(const char *text, double *value);     /* finite, and the whole text */
bool sino_parse_duration(const char *text, double *seconds); /* us, ms, s, m, h, d, or seconds */
bool sino_parse_bytes(const char *text, double *bytes);      /* K, M, G or T: powers of 1024 */
bool sino_parse_flag(const char *text, bool *value);
bool sino_parse_mjd(const char *text, SinoMjd *mjd);
bool sino_parse_sexagesimal(const char *text, double *value); /* [-]D:M:S, as D */

SinoMjd sino_mjd_of(double days);
double sino_mjd_after(SinoMjd mjd, double seconds);
