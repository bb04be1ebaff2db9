/* Scaling by the Doppler shift is not enough: Earth's spin curves the phase, and a fit in the
 * telescope's frame takes that into PB and A1. So the orbit is fitted again, by Gauss-Newton, to
 * the phases that the first one gives at barycentric times. */
#include "pulsar/barycentre.h"

#include <erfa.h>
#include <erfam.h>

enum { POINTS = 97, ROUNDS = 5 };

/* EVEN and ODD are the parts of A1 that are so about the window's middle. */
enum { F0, EVEN, ODD, PB, PARAMETERS };

typedef struct {
  double at[PARAMETERS];
} Model;

typedef struct {
  double t_s[POINTS], turns[POINTS];
} Arrivals;

SinoSite sino_site_at(double latitude_deg, double longitude_deg, double height_m) {
  SinoSite site = {{0}};
  eraGd2gc(ERFA_WGS84, longitude_deg * ERFA_DD2R, latitude_deg * ERFA_DD2R, height_m, site.xyz_m);
  return site;
}

double sino_barycentric_delay_s(const SinoSightline *line, double t_s) {
  double day = ERFA_DJM0 + line->mjd_day, utc = line->mjd_fraction + t_s / ERFA_DAYSEC;
  double whole = floor(line->mjd_fraction), part = 0, leap_s = 0;
  int year = 0, month = 0, date = 0;
  eraJd2cal(day, whole, &year, &month, &date, &part);
  eraDat(year, month, date, 0, &leap_s);
  double clock_s = leap_s + ERFA_TTMTAI, tt = utc + clock_s / ERFA_DAYSEC;
  clock_s += eraDtdb(day, tt, 0, 0, 0, 0);

  SinoSite site = line->site;
  double from_sun[2][3], earth[2][3], to_earth_fixed[3][3], site_m[3], towards[3];
  eraEpv00(day, utc + clock_s / ERFA_DAYSEC, from_sun, earth);
  eraC2t00b(day, tt, day, utc, 0, 0, to_earth_fixed); /* UTC for UT1 costs under 2 µs */
  eraTrxp(to_earth_fixed, site.xyz_m, site_m);
  eraS2c(line->ra_deg * ERFA_DD2R, line->dec_deg * ERFA_DD2R, towards);
  return clock_s + eraPdp(earth[0], towards) * ERFA_AULT + eraPdp(site_m, towards) / ERFA_CMPS -
         line->dispersion_s;
}

static SinoOrbit orbit_of(const Model *model, double middle_s) {
  const double *at = model->at;
  return (SinoOrbit){at[F0], at[PB], hypot(at[EVEN], at[ODD]),
                     middle_s - at[PB] * atan2(at[EVEN], at[ODD]) / (2 * SINO_PI)};
}

static double dot(const double *a, const double *b) {
  double sum = 0;
  for (int i = 0; i < POINTS; i++)
    sum += a[i] * b[i];
  return sum;
}

/* Writes what the model leaves of the phases, less its mean, and returns its sum of squares. */
static double residuals(const Arrivals *arrivals, const Model *model, double *turns) {
  SinoOrbit orbit = orbit_of(model, arrivals->t_s[POINTS / 2]);
  double mean = 0;
  for (int i = 0; i < POINTS; i++) {
    turns[i] = arrivals->turns[i] - sino_orbit_phase(&orbit, arrivals->t_s[i]);
    mean += turns[i] / POINTS;
  }
  for (int i = 0; i < POINTS; i++)
    turns[i] -= mean;
  return dot(turns, turns);
}

/* One step in the first `count` parameters, by Gram-Schmidt. A parameter that those before it can
 * mimic stays as it is. */
static void improve(const Arrivals *arrivals, int count, Model *model) {
  const double nudges[PARAMETERS] = {1e-6 * model->at[F0], 1e-4, 1e-4, 1e-5 * model->at[PB]};
  double left[POINTS], columns[PARAMETERS][POINTS], before = residuals(arrivals, model, left);
  Model moves[PARAMETERS] = {0}, next = *model;
  for (int j = 0; j < count; j++) {
    Model nudged = *model;
    nudged.at[j] += moves[j].at[j] = nudges[j];
    double *column = columns[j];
    residuals(arrivals, &nudged, column);
    for (int i = 0; i < POINTS; i++)
      column[i] = left[i] - column[i];
    double whole = dot(column, column);
    for (int k = 0; k < j; k++) {
      double shared = dot(column, columns[k]);
      for (int i = 0; i < POINTS; i++)
        column[i] -= shared * columns[k][i];
      for (int i = 0; i < PARAMETERS; i++)
        moves[j].at[i] -= shared * moves[k].at[i];
    }
    double own = dot(column, column), scale = own > 1e-8 * whole && own > 1e-14 ? 1 / sqrt(own) : 0;
    for (int i = 0; i < POINTS; i++)
      column[i] *= scale;
    for (int i = 0; i < PARAMETERS; i++) {
      moves[j].at[i] *= scale;
      next.at[i] += dot(left, column) * moves[j].at[i];
    }
  }
  if (next.at[PB] > 0 && residuals(arrivals, &next, left) < before)
    *model = next;
}

SinoOrbit sino_barycentric_orbit(const SinoSightline *line, const SinoOrbit *seen,
                                 SinoOrbitKind kind, double span_s) {
  static const int fitted[] = {
      [SINO_ORBIT_NONE] = F0 + 1, [SINO_ORBIT_PARTIAL] = ODD + 1, [SINO_ORBIT_MEASURED] = PB + 1};
  Arrivals arrivals;
  for (int i = 0; i < POINTS; i++) {
    double t_s = span_s * (i + 0.5) / POINTS;
    arrivals.t_s[i] = t_s + sino_barycentric_delay_s(line, t_s);
    arrivals.turns[i] = sino_orbit_phase(seen, t_s);
  }
  double stretch = (arrivals.t_s[POINTS - 1] - arrivals.t_s[0]) / (span_s * (POINTS - 1) / POINTS);
  double a1_lts = kind == SINO_ORBIT_NONE ? 0 : seen->a1_lts * stretch;
  double angle_rad = 2 * SINO_PI * (0.5 * span_s - seen->tasc_s) / seen->pb_s;
  Model model = {{seen->f0_hz / stretch, a1_lts * sin(angle_rad), a1_lts * cos(angle_rad),
                  seen->pb_s * stretch}};
  for (int round = 0; round < ROUNDS; round++)
    improve(&arrivals, fitted[kind], &model);
  return orbit_of(&model, arrivals.t_s[POINTS / 2]);
}

/* The change is linear in the site, so two on the equator, a quarter turn apart, bound it. */
void sino_widen_for_any_site(const SinoSightline *line, const SinoOrbit *seen, SinoOrbitKind kind,
                             double span_s, SinoOrbit *error) {
  SinoSightline moved = *line;
  moved.site = (SinoSite){{0}};
  SinoOrbit central = sino_barycentric_orbit(&moved, seen, kind, span_s);
  for (int quarter = 0; quarter < 2; quarter++) {
    moved.site = sino_site_at(0, 90 * quarter, 0);
    SinoOrbit other = sino_barycentric_orbit(&moved, seen, kind, span_s);
    error->f0_hz = hypot(error->f0_hz, other.f0_hz - central.f0_hz);
    error->pb_s = hypot(error->pb_s, other.pb_s - central.pb_s);
    error->a1_lts = hypot(error->a1_lts, other.a1_lts - central.a1_lts);
    error->tasc_s = hypot(error->tasc_s, remainder(other.tasc_s - central.tasc_s, central.pb_s));
  }
}
