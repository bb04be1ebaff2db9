#include "formats/acquisition.h"
#include "formats/text.h"

#include <math.h>

#define DOUBTFUL_SPAN_DEG 7
#define SPAN_SLACK_DEG 5

static bool is_given(const SinoOptions *settings, SinoSetting setting) {
  return settings->at[setting].given;
}

static bool refuse_any(const SinoOptions *settings, const SinoSetting *others, size_t count,
                       const char *reason, SinoError *error) {
  for (size_t i = 0; i < count; i++)
    if (is_given(settings, others[i]))
      return SINO_REFUSE(error, "--%s does not go with %s.", settings->specs[others[i]].name,
                         reason);
  return true;
}

bool sino_acquisition_check(const SinoOptions *settings, SinoError *error) {
  /* A cone takes all but the first, and a parallel beam all but the first three. */
  static const SinoSetting geometry[] = {
      SINO_SET_PITCH, SINO_SET_SOURCE_AXIS, SINO_SET_SOURCE_DETECTOR, SINO_SET_PIXEL,
      SINO_SET_TILT,  SINO_SET_CENTER_ROW,  SINO_SET_ANGLES,          SINO_SET_ANGLE_STEP};
  double kind = sino_option_or(settings, SINO_SET_GEOMETRY, -1);
  if (is_given(settings, SINO_SET_ANGLES) && is_given(settings, SINO_SET_ANGLE_STEP))
    return SINO_REFUSE(error, "give --angles or --angle-step, not both.");
  if (is_given(settings, SINO_SET_ANGLE_START) && !is_given(settings, SINO_SET_ANGLE_STEP))
    return SINO_REFUSE(error, "--angle-start needs --angle-step.");
  if (sino_option_or(settings, SINO_SET_ANGLE_STEP, 1) == 0)
    return SINO_REFUSE(error, "--angle-step is 0, so nothing would turn.");
  if (is_given(settings, SINO_SET_VECTORS))
    return refuse_any(settings, geometry, G_N_ELEMENTS(geometry),
                      "--vectors, which give the whole geometry", error);
  if (kind == SINO_BEAM_PARALLEL)
    return refuse_any(settings, geometry, 3, "--geometry parallel", error);
  if (kind == SINO_BEAM_CONE)
    return refuse_any(settings, geometry, 1, "--geometry cone", error);
  if (kind == SINO_BEAM_HELICAL && !is_given(settings, SINO_SET_PITCH))
    return SINO_REFUSE(error, "--geometry helical needs --pitch, or --vectors.");
  return sino_option_or(settings, SINO_SET_PITCH, 1) != 0 ||
         SINO_REFUSE(error, "--pitch 0 is a circle. Leave it out.");
}

static SinoBeamKind choose_kind(const SinoOptions *settings, SinoBeamKind of_file) {
  if (is_given(settings, SINO_SET_GEOMETRY))
    return (SinoBeamKind)settings->at[SINO_SET_GEOMETRY].value;
  if (is_given(settings, SINO_SET_PITCH))
    return SINO_BEAM_HELICAL;
  return is_given(settings, SINO_SET_SOURCE_AXIS) || is_given(settings, SINO_SET_SOURCE_DETECTOR) ||
                 is_given(settings, SINO_SET_VECTORS)
             ? SINO_BEAM_CONE
             : of_file;
}

static bool check_cone(const SinoScanner *scanner, const char *name, SinoError *error) {
  g_autoptr(GString) missing = g_string_new(NULL);
  const double values[] = {scanner->source_axis, scanner->source_detector, scanner->pixel};
  static const char *const options[] = {"--source-axis", "--source-detector", "--pixel"};
  for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
    if (isnan(values[i]))
      g_string_append_printf(missing, "%s%s", missing->len ? " and " : "", options[i]);
  if (missing->len)
    return SINO_REFUSE(error, "%s: a %s scan needs %s, in mm.", name, sino_beam_name(scanner->kind),
                       missing->str);
  return scanner->source_detector >= scanner->source_axis ||
         SINO_REFUSE(error,
                     "%s: --source-detector, %g mm, is less than --source-axis, %g mm. Both are "
                     "measured from the source.",
                     name, scanner->source_detector, scanner->source_axis);
}

static bool merge_scanner(SinoStream *stream, const SinoOptions *settings, SinoError *error) {
  SinoScanner *scanner = &stream->ct.scanner;
  scanner->pixel = sino_option_or(settings, SINO_SET_PIXEL, scanner->pixel);
  scanner->center_row = sino_option_or(settings, SINO_SET_CENTER_ROW, 0.5 * (scanner->rows - 1));
  if (is_given(settings, SINO_SET_TILT))
    scanner->tilt_rad = settings->at[SINO_SET_TILT].value * SINO_DEGREE;
  stream->ct.has_size = !isnan(scanner->pixel);
  if (scanner->kind == SINO_BEAM_PARALLEL) {
    scanner->source_axis = scanner->source_detector = NAN;
    scanner->pixel = stream->ct.has_size ? scanner->pixel : 1;
    return true;
  }
  scanner->source_axis = sino_option_or(settings, SINO_SET_SOURCE_AXIS, scanner->source_axis);
  scanner->source_detector =
      sino_option_or(settings, SINO_SET_SOURCE_DETECTOR, scanner->source_detector);
  scanner->feed_per_rad = sino_option_or(settings, SINO_SET_PITCH, 0) * scanner->rows *
                          sino_axis_pixel(scanner) / (2 * SINO_PI);
  return check_cone(scanner, stream->name, error);
}

GArray *sino_read_vectors(const char *path, SinoScanner *scanner, SinoError *error) {
  typedef struct {
    SinoVector source, middle, across, down;
  } Record;
  g_autoptr(GArray) numbers = sino_text_table(path, sizeof(Record) / sizeof(double), error);
  if (!numbers)
    return NULL;
  g_autoptr(GArray) shots = g_array_new(FALSE, FALSE, sizeof(SinoShot));
  for (size_t i = 0; i < numbers->len * sizeof(double); i += sizeof(Record)) {
    Record record;
    memcpy(&record, numbers->data + i, sizeof record);
    SinoVector corner = sino_along(record.middle, -0.5 * (scanner->columns - 1), record.across);
    corner = sino_along(corner, -0.5 * (scanner->rows - 1), record.down);
    SinoShot shot = {.pose = {record.source, corner, record.across, record.down}};
    g_array_append_val(shots, shot);
  }
  if (scanner->kind == SINO_BEAM_HELICAL)
    scanner->kind = SINO_BEAM_CONE;
  size_t bad = sino_scanner_from_poses(scanner, (SinoShot *)shots->data, shots->len);
  if (bad == shots->len)
    return g_steal_pointer(&shots);
  sino_error_set(error, SINO_ERROR_INPUT,
                 "%s: view %zu does not look at the axis, which is z. Its numbers are the %s, the "
                 "detector's centre, the column step and the row step.",
                 path, bad, scanner->kind == SINO_BEAM_PARALLEL ? "rays' direction" : "source");
  return NULL;
}

/* Angles that fit one turn and yet always step the same way were stored modulo 360°. */
static void unwrap(double *angles, size_t count) {
  double low = INFINITY, high = -INFINITY, least = 0, most = 0;
  for (size_t i = 0; i < count; i++) {
    double step = i ? remainder(angles[i] - angles[i - 1], 2 * SINO_PI) : 0;
    low = fmin(low, angles[i]), high = fmax(high, angles[i]);
    least = fmin(least, step), most = fmax(most, step);
  }
  if (high - low > 2 * SINO_PI + SINO_DEGREE || fmin(-least, most) > SINO_DEGREE)
    return;
  for (size_t i = 1; i < count; i++)
    angles[i] = angles[i - 1] + remainder(angles[i] - angles[i - 1], 2 * SINO_PI);
}

/* Replaces the header's angles with the options'. `numbers` is what the views' numbers span. */
static bool choose_angles(SinoContents *contents, const SinoOptions *settings, size_t numbers,
                          SinoError *error) {
  SinoCtStream *ct = &contents->stream.ct;
  const char *list = settings->at[SINO_SET_ANGLES].text;
  if (!list && !is_given(settings, SINO_SET_ANGLE_STEP))
    return contents->bad_angles.status == SINO_OK ||
           SINO_REFUSE(error, "%s", contents->bad_angles.message);
  g_autoptr(GArray) of_header = g_steal_pointer(&contents->angles_rad);
  g_strlcpy(ct->angles_from, list ? list : "--angle-step", SINO_PART_BYTES);
  if (list) {
    GArray *angles = contents->angles_rad = sino_text_table(list, 1, error);
    for (guint i = 0; angles && i < angles->len; i++)
      g_array_index(angles, double, i) *= SINO_DEGREE;
    return angles != NULL;
  }
  double start = settings->at[SINO_SET_ANGLE_START].value * SINO_DEGREE,
         step = settings->at[SINO_SET_ANGLE_STEP].value * SINO_DEGREE;
  if (of_header && contents->may_lack_last)
    numbers = MAX(numbers, of_header->len);
  if (numbers)
    contents->angles_rad = sino_even_angles(start, step, numbers);
  else
    ct->angle_step_rad = step, ct->scanner.level_angle_rad = start;
  return true;
}

static GArray *shots_of_angles(SinoContents *contents) {
  GArray *angles = contents->angles_rad;
  if (!angles || !angles->len)
    return NULL;
  if (contents->stream.ct.scanner.kind == SINO_BEAM_HELICAL)
    unwrap((double *)angles->data, angles->len);
  GArray *shots = g_array_sized_new(FALSE, FALSE, sizeof(SinoShot), angles->len);
  for (guint i = 0; i < angles->len; i++)
    g_array_append_vals(shots, &(SinoShot){.angle_rad = g_array_index(angles, double, i)}, 1);
  return shots;
}

static size_t numbers_spanned(const SinoContents *contents) {
  for (guint i = contents->frames->len; i-- > 0;)
    if (g_array_index(contents->frames, SinoStoredFrame, i).kind == SINO_FRAME_VIEW)
      return g_array_index(contents->frames, SinoStoredFrame, i).number + 1;
  return 0;
}

/* Gives the views that are there their shots. `list` is the user's file of them, or NULL. */
static bool match_views(SinoContents *contents, const GArray *all, const char *list,
                        GPtrArray *warnings, SinoError *error) {
  SinoCtStream *ct = &contents->stream.ct;
  const char *name = contents->stream.name;
  /* A list with a line for each file goes by their order, whatever their numbers. */
  bool by_order = list && all->len == ct->views;
  size_t numbers = by_order ? ct->views : numbers_spanned(contents);
  if (list && (all->len < numbers || (all->len > numbers && !contents->may_lack_last)))
    return SINO_REFUSE(error, "%s describes %u views, but %s has %zu.", list, all->len, name,
                       numbers);
  if (all->len < numbers)
    return SINO_REFUSE(error, "%s has %zu views but %u angles. Give --angles or --angle-step.",
                       name, numbers, all->len);
  if (all->len > numbers)
    sino_warn(warnings, "%s is cut off: it has %u angles, but only %zu views.", name, all->len,
              numbers);
  ct->shots = g_array_new(FALSE, FALSE, sizeof(SinoShot));
  for (guint i = 0; i < contents->frames->len; i++) {
    SinoStoredFrame *frame = &g_array_index(contents->frames, SinoStoredFrame, i);
    if (frame->kind != SINO_FRAME_VIEW)
      continue;
    frame->number = by_order ? ct->shots->len : frame->number;
    g_array_append_vals(ct->shots, &g_array_index(all, SinoShot, frame->number), 1);
  }
  return true;
}

static void warn_of_span(const SinoStream *stream, GPtrArray *warnings) {
  const SinoCtStream *ct = &stream->ct;
  const SinoScanner *scanner = &ct->scanner;
  double span = ct->angle_span_deg, fan = 0;
  if (scanner->kind != SINO_BEAM_PARALLEL)
    fan =
        2 * atan2(0.5 * scanner->columns * scanner->pixel, scanner->source_detector) / SINO_DEGREE;
  if (scanner->is_irregular)
    return;
  if (span < DOUBTFUL_SPAN_DEG && !scanner->has_poses)
    sino_warn(warnings, "%s: the angles span only %.3g degrees. Are they really in radians?",
              stream->name, span);
  else if (span + span / fmax((double)ct->views - 1, 1) < 180 + fan - SPAN_SLACK_DEG) {
    g_autofree char *and_fan = fan > 0 ? g_strdup_printf(" and the fan's %.3g", fan) : g_strdup("");
    sino_warn(warnings,
              "%s: the angles span %.3g degrees, short of a half turn%s. Slices will be streaked.",
              stream->name, span, and_fan);
  }
}

static bool measure_span(SinoStream *stream, GPtrArray *warnings, SinoError *error) {
  SinoCtStream *ct = &stream->ct;
  double low = INFINITY, high = -INFINITY;
  for (guint i = 0; i < ct->shots->len; i++) {
    double angle = g_array_index(ct->shots, SinoShot, i).angle_rad;
    if (!(fabs(angle) < 1e9 * SINO_DEGREE))
      return SINO_REFUSE(error, "%s: view %u has the angle %g. Give --angles or --angle-step.",
                         stream->name, i, angle / SINO_DEGREE);
    low = fmin(low, angle), high = fmax(high, angle);
  }
  ct->angle_span_deg = round((high - low) / SINO_DEGREE * 1e9) / 1e9;
  if (!ct->scanner.has_poses)
    ct->scanner.level_angle_rad = 0.5 * (low + high);
  warn_of_span(stream, warnings);
  return true;
}

bool sino_acquisition_settle(SinoContents *contents, const SinoOptions *settings,
                             GArray **all_shots, GPtrArray *warnings, SinoError *error) {
  SinoCtStream *ct = &contents->stream.ct;
  const char *vectors = settings->at[SINO_SET_VECTORS].text;
  ct->scanner.kind = choose_kind(settings, ct->scanner.kind);
  ct->views = sino_contents_count(contents, SINO_FRAME_VIEW);
  if (vectors) {
    g_strlcpy(ct->angles_from, vectors, SINO_PART_BYTES);
    ct->has_size = true;
    *all_shots = sino_read_vectors(vectors, &ct->scanner, error);
    if (!*all_shots)
      return false;
  } else {
    if (!merge_scanner(&contents->stream, settings, error) ||
        !choose_angles(contents, settings, numbers_spanned(contents), error))
      return false;
    *all_shots = shots_of_angles(contents);
    if (!*all_shots)
      return true;
  }
  if (!ct->views) { /* they are still to come */
    ct->shots = g_array_ref(*all_shots);
    ct->views = ct->shots->len;
  } else if (!match_views(contents, *all_shots,
                          vectors ? vectors : settings->at[SINO_SET_ANGLES].text, warnings,
                          error)) {
    return false;
  }
  return measure_span(&contents->stream, warnings, error);
}
