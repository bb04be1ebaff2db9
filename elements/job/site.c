#include "job/site.h"

#define DISPERSION_S 4148.808 /* at 1 MHz and a DM of 1 */

/* On WGS 84, within 10 m of the positions in PINT's list of observatories. */
static const struct {
  const char *name;
  double latitude_deg, longitude_deg, height_m;
} SITES[] = {
    {"arecibo", 18.3442, -66.7527, 451},  {"chime", 49.3207, -119.6237, 555},
    {"effelsberg", 50.5248, 6.8836, 417}, {"fast", 25.6529, 106.8567, 1109},
    {"gbt", 38.4331, -79.8398, 824},      {"gmrt", 19.0930, 74.0566, 497},
    {"jodrell", 53.2365, -2.3086, 179},   {"lofar", 52.9151, 6.8698, 49},
    {"meerkat", -30.7111, 21.4439, 1087}, {"nancay", 47.3736, 2.1975, 191},
    {"parkes", -32.9984, 148.2635, 415},  {"vla", 34.0788, -107.6184, 2117},
    {"wsrt", 52.9153, 6.6333, 71},
};

bool sino_parse_site(const char *text, SinoSite *site, SinoError *error) {
  g_autoptr(GString) names = g_string_new(NULL);
  for (size_t i = 0; i < G_N_ELEMENTS(SITES); i++) {
    if (g_ascii_strcasecmp(text, SITES[i].name) == 0) {
      *site = sino_site_at(SITES[i].latitude_deg, SITES[i].longitude_deg, SITES[i].height_m);
      return true;
    }
    g_string_append_printf(names, "%s%s", i ? ", " : "", SITES[i].name);
  }
  g_auto(GStrv) parts = g_strsplit(text, ",", 0);
  double latitude_deg = 0, longitude_deg = 0, height_m = 0;
  if (g_strv_length(parts) != 3 || !sino_parse_number(parts[0], &latitude_deg) ||
      !sino_parse_number(parts[1], &longitude_deg) || !sino_parse_number(parts[2], &height_m))
    return SINO_REFUSE(error, "--site \"%.60s\" is not known. Give LAT,LON,M, or one of %s.", text,
                       names->str);
  if (fabs(latitude_deg) > 90 || fabs(longitude_deg) > 360 || fabs(height_m) > 1e4)
    return SINO_REFUSE(
        error, "--site %.60s is not on Earth. Give degrees north, degrees east and metres.", text);
  *site = sino_site_at(latitude_deg, longitude_deg, height_m);
  return true;
}

/* Writers that have no position leave zeros. */
bool sino_has_sightline(const SinoRadioStream *radio) {
  double mjd = sino_mjd_after(radio->start, 0);
  return !radio->barycentric && isfinite(radio->ra_deg) && fabs(radio->dec_deg) <= 90 &&
         (radio->ra_deg != 0 || radio->dec_deg != 0) && mjd >= SINO_FIRST_SIGHTLINE_MJD &&
         mjd <= SINO_LAST_SIGHTLINE_MJD;
}

SinoSightline sino_sightline(const SinoRadioStream *radio, SinoSite site, double dm,
                             double start_s) {
  const SinoBand *band = &radio->band;
  double top_mhz = fmax(band->fch1_mhz, band->fch1_mhz + (band->nchans - 1) * band->foff_mhz);
  return (SinoSightline){site,
                         radio->ra_deg,
                         radio->dec_deg,
                         (double)radio->start.day,
                         radio->start.fraction + start_s / 86400,
                         dm > 0 && top_mhz >= 1 ? DISPERSION_S * dm / (top_mhz * top_mhz) : 0};
}
