/* Moves times and orbits from a telescope's clock (UTC) to the solar system's barycentre (TDB). */
#pragma once

#include "pulsar/refine.h"

SINO_BEGIN_DECLS

/* UTC has had its present form since 1972, and ERFA's model of Earth's orbit ends in 2100. */
enum { SINO_FIRST_SIGHTLINE_MJD = 41317, SINO_LAST_SIGHTLINE_MJD = 88000 };

/* Earth-fixed coordinates. Zeros are the geocentre. */
typedef struct {
  double xyz_m[3];
} SinoSite;

/* From WGS 84, with longitude east. */
SinoSite sino_site_at(double latitude_deg, double longitude_deg, double height_m);

typedef struct {
  SinoSite site;
  double ra_deg, dec_deg;       /* J2000 */
  double mjd_day, mjd_fraction; /* UTC at t = 0 */
  double dispersion_s;          /* how far the data lag behind infinite frequency */
} SinoSightline;

/* What reaches the telescope at `t_s` passes the barycentre at `t_s` plus this, counted from the
 * same MJD read as TDB. It is good to about 20 µs, away from the Sun. */
double sino_barycentric_delay_s(const SinoSightline *line, double t_s);

/* The barycentric orbit that best keeps the phase of `seen` from t = 0 to `span_s`. Only F0 is
 * fitted for SINO_ORBIT_NONE, whose A1 becomes 0, and PB only for SINO_ORBIT_MEASURED. */
SinoOrbit sino_barycentric_orbit(const SinoSightline *line, const SinoOrbit *seen,
                                 SinoOrbitKind kind, double span_s);

/* Adds in quadrature to `error` the most that a site on Earth could change the above from its value
 * for the geocentre. */
void sino_widen_for_any_site(const SinoSightline *line, const SinoOrbit *seen, SinoOrbitKind kind,
                             double span_s, SinoOrbit *error);

SINO_END_DECLS
