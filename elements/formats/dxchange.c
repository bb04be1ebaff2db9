#include "formats/dxchange.h"
#include "formats/h5.h"
#include "formats/text.h"

#include <math.h>

#define ROTATION "/process/acquisition/rotation/"
#define DEGREE (SINO_PI / 180)
#define DOUBTFUL_SPAN_DEG 7

/* By SinoFrameKind. */
static const char *const DATASETS[] = {"/exchange/data_dark", "/exchange/data_white",
                                       "/exchange/data"};

struct SinoCtReader {
  SinoStream stream;
  SinoStack stacks[3]; /* by SinoFrameKind */
  GArray *angles_rad, *given_shots;
  size_t promised;
  SinoFrameKind kind; /* being read */
  size_t next;        /* frame in the file */
  size_t given, blank;
};

static bool is_blank(const SinoStack *stack, bool *blank, SinoError *error) {
  size_t pixels = stack->rows * stack->columns;
  *blank = stack->frames == 0;
  if (stack->frames != 1)
    return true;
  float *frame = sino_calloc(pixels, sizeof *frame, error);
  bool ok = frame && sino_stack_read(stack, 0, 1, SINO_PIXEL_F32, frame, error);
  *blank = ok && sino_frame_is_blank(frame, pixels, SINO_PIXEL_F32);
  free(frame);
  return ok;
}

/* Flats or darks, from `other` if that is given. There they may also be the main frames. */
static bool open_reference(SinoCtReader *reader, SinoFrameKind kind, hid_t file, const char *other,
                           SinoError *error) {
  SinoStack *stack = &reader->stacks[kind];
  const SinoStack *views = &reader->stacks[SINO_FRAME_VIEW];
  if (other)
    file = sino_hdf5_open(other, error);
  if (file < 0)
    return false;
  bool has_own = sino_hdf5_has(file, DATASETS[kind]), blank = false;
  if (!has_own && !other)
    return true;
  bool ok = sino_stack_open(stack, file, other ? other : reader->stream.name,
                            DATASETS[has_own ? kind : SINO_FRAME_VIEW], error);
  if (other)
    H5Fclose(file);
  if (!ok || !is_blank(stack, &blank, error))
    return false;
  if (blank) /* the format's way to say "none" */
    sino_stack_close(stack);
  return blank || (stack->rows == views->rows && stack->columns == views->columns) ||
         SINO_REFUSE(error, "%s has frames of %zu x %zu, but the views are %zu x %zu.", stack->name,
                     stack->rows, stack->columns, views->rows, views->columns);
}

static bool open_references(SinoCtReader *reader, const SinoOptions *settings, hid_t file,
                            SinoError *error) {
  SinoCtStream *ct = &reader->stream.ct;
  const char *flat = settings->at[SINO_SET_FLAT].text, *dark = settings->at[SINO_SET_DARK].text;
  if (ct->is_attenuation)
    return (!flat && !dark) ||
           SINO_REFUSE(error, "--flat and --dark do not go with --values attenuation.");
  if (flat && sino_parse_number(flat, &ct->flat_counts)) {
    if (!(ct->flat_counts > 0 && ct->flat_counts < 1e30))
      return SINO_REFUSE(error, "--flat must be a file, or a number of counts above 0.");
  } else {
    ct->flat_counts = 0;
    if (!open_reference(reader, SINO_FRAME_FLAT, file, flat, error))
      return false;
  }
  return open_reference(reader, SINO_FRAME_DARK, file, dark, error);
}

static GArray *even_angles(double start, double step, size_t count) {
  GArray *angles = g_array_new(FALSE, FALSE, sizeof(double));
  for (size_t i = 0; i < count; i++)
    g_array_append_vals(angles, &(double){start + step * (double)i}, 1);
  return angles;
}

static bool read_theta(SinoCtReader *reader, hid_t file, double *unit_rad, SinoError *error) {
  const char *path = reader->stream.name;
  g_autofree char *units = sino_hdf5_attribute(file, "/exchange/theta", "units");
  if (units && g_ascii_strncasecmp(g_strstrip(units), "rad", 3) == 0)
    *unit_rad = 1;
  else if (units && *units && g_ascii_strncasecmp(units, "deg", 3) != 0 && !g_str_equal(units, "°"))
    return SINO_REFUSE(error, "%s: /exchange/theta is in \"%.40s\". Give --angles or --angle-step.",
                       path, units);
  reader->angles_rad = sino_hdf5_numbers(file, path, "/exchange/theta", error);
  return reader->angles_rad != NULL;
}

/* Leaves the angles, if there are any, in units of `*unit_rad`. */
static bool find_angles(SinoCtReader *reader, const SinoOptions *settings, hid_t file,
                        double *unit_rad, SinoError *error) {
  const SinoOptionValue *list = &settings->at[SINO_SET_ANGLES],
                        *step = &settings->at[SINO_SET_ANGLE_STEP];
  const char *path = reader->stream.name;
  size_t views = reader->stream.ct.views;
  if (list->given && step->given)
    return SINO_REFUSE(error, "give --angles or --angle-step, not both.");
  if (settings->at[SINO_SET_ANGLE_START].given && !step->given)
    return SINO_REFUSE(error, "--angle-start needs --angle-step.");
  if (list->given) {
    reader->angles_rad = sino_text_numbers(list->text, error);
    return reader->angles_rad && (reader->angles_rad->len == views ||
                                  SINO_REFUSE(error, "%s has %u numbers, but %s has %zu views.",
                                              list->text, reader->angles_rad->len, path, views));
  }
  if (step->given) {
    reader->angles_rad = even_angles(settings->at[SINO_SET_ANGLE_START].value, step->value, views);
    return true;
  }
  if (sino_hdf5_has(file, "/exchange/theta"))
    return read_theta(reader, file, unit_rad, error);
  g_autoptr(GArray) starts = sino_hdf5_numbers(file, path, ROTATION "rotation_start", NULL);
  g_autoptr(GArray) steps = sino_hdf5_numbers(file, path, ROTATION "rotation_step", NULL);
  if (starts && steps && starts->len && steps->len)
    reader->angles_rad =
        even_angles(g_array_index(starts, double, 0), g_array_index(steps, double, 0), views);
  return true;
}

static bool read_angles(SinoCtReader *reader, const SinoOptions *settings, hid_t file,
                        GPtrArray *warnings, SinoError *error) {
  SinoCtStream *ct = &reader->stream.ct;
  const char *path = reader->stream.name;
  double unit_rad = DEGREE, low = INFINITY, high = -INFINITY;
  ct->angle_span_deg = NAN;
  if (!find_angles(reader, settings, file, &unit_rad, error))
    return false;
  if (!reader->angles_rad || !reader->angles_rad->len)
    return true;
  reader->promised = reader->angles_rad->len;
  if (reader->promised < ct->views)
    return SINO_REFUSE(error, "%s has %zu views but %zu angles. Give --angles or --angle-step.",
                       path, ct->views, reader->promised);
  if (reader->promised > ct->views)
    sino_warn(warnings, "%s is cut off: it has %zu angles, but only %zu views.", path,
              reader->promised, ct->views);

  double *angles = (double *)reader->angles_rad->data;
  for (size_t i = 0; i < ct->views; i++) {
    if (!(fabs(angles[i]) < 1e9))
      return SINO_REFUSE(error, "%s: view %zu has the angle %g. Give --angles or --angle-step.",
                         path, i, angles[i]);
    low = fmin(low, angles[i]), high = fmax(high, angles[i]);
    angles[i] *= unit_rad;
  }
  ct->shots = g_array_new(FALSE, FALSE, sizeof(SinoShot));
  reader->given_shots = g_array_new(FALSE, TRUE, sizeof(SinoShot));
  for (size_t i = 0; i < ct->views; i++)
    g_array_append_vals(ct->shots, &(SinoShot){.angle_rad = angles[i]}, 1);
  g_array_set_size(reader->given_shots, (guint)ct->views);
  ct->angle_span_deg = (high - low) * (unit_rad / DEGREE);
  if (ct->angle_span_deg < DOUBTFUL_SPAN_DEG)
    sino_warn(warnings, "%s: the angles span only %.3g degrees. Are they really in radians?", path,
              ct->angle_span_deg);
  else if (ct->angle_span_deg * (double)ct->views / (double)(ct->views - 1) < 175)
    sino_warn(warnings,
              "%s: the angles span %.3g degrees, short of a half turn. Slices will be streaked.",
              path, ct->angle_span_deg);
  return true;
}

static bool open_scan(SinoCtReader *reader, const SinoOptions *settings, hid_t file,
                      GPtrArray *warnings, SinoError *error) {
  SinoCtStream *ct = &reader->stream.ct;
  SinoStack *views = &reader->stacks[SINO_FRAME_VIEW];
  if (!sino_stack_open(views, file, reader->stream.name, DATASETS[SINO_FRAME_VIEW], error))
    return false;
  if (!views->frames || !views->rows || !views->columns)
    return SINO_REFUSE(error, "%s is empty.", views->name);
  *ct = (SinoCtStream){.scanner = {.rows = (int)views->rows,
                                   .columns = (int)views->columns,
                                   .pixel = sino_option_or(settings, SINO_SET_PIXEL, 1),
                                   .center = NAN,
                                   .center_row = 0.5 * (double)(views->rows - 1)},
                       .has_size = settings->at[SINO_SET_PIXEL].given,
                       .angle_step_rad = NAN,
                       .energy_kev = NAN,
                       .distance_mm = NAN,
                       .views = views->frames,
                       .is_attenuation = settings->at[SINO_SET_VALUES].value != 0};
  if (!open_references(reader, settings, file, error) ||
      !read_angles(reader, settings, file, warnings, error))
    return false;
  ct->flats = reader->stacks[SINO_FRAME_FLAT].frames;
  ct->darks = reader->stacks[SINO_FRAME_DARK].frames;
  for (size_t kind = 0; kind < G_N_ELEMENTS(reader->stacks); kind++)
    if (reader->stacks[kind].frames && !reader->stacks[kind].fits_u16)
      ct->pixel_type = SINO_PIXEL_F32;
  return true;
}

SinoCtReader *sino_ct_open(const SinoOptions *settings, GPtrArray *warnings, SinoError *error) {
  g_autoptr(SinoHdf5Lock) G_GNUC_UNUSED lock = sino_hdf5_lock();
  const char *path = settings->at[SINO_SET_INPUT].text;
  if (!path) {
    sino_error_set(error, SINO_ERROR_INPUT, "no input was given.");
    return NULL;
  }
  hid_t file = sino_hdf5_open(path, error);
  if (file < 0)
    return NULL;
  SinoCtReader *reader = g_new0(SinoCtReader, 1);
  reader->stream = (SinoStream){.kind = SINO_JOB_CT, .format = "dxchange"};
  g_strlcpy(reader->stream.name, path, sizeof reader->stream.name);
  if (!open_scan(reader, settings, file, warnings, error))
    g_clear_pointer(&reader, sino_ct_close);
  H5Fclose(file);
  return reader;
}

void sino_ct_close(SinoCtReader *reader) {
  g_autoptr(SinoHdf5Lock) G_GNUC_UNUSED lock = sino_hdf5_lock();
  for (size_t kind = 0; kind < G_N_ELEMENTS(reader->stacks); kind++)
    sino_stack_close(&reader->stacks[kind]);
  g_clear_pointer(&reader->angles_rad, g_array_unref);
  g_clear_pointer(&reader->given_shots, g_array_unref);
  g_clear_pointer(&reader->stream.ct.shots, g_array_unref);
  g_free(reader);
}

const SinoStream *sino_ct_stream(const SinoCtReader *reader) {
  return &reader->stream;
}

/* Reads the next frames of the file, and moves on to the next kind when it must. */
static bool read_stored(SinoCtReader *reader, void *pixels, size_t *count, GPtrArray *warnings,
                        SinoError *error) {
  while (reader->kind != SINO_FRAME_VIEW && reader->next == reader->stacks[reader->kind].frames)
    reader->kind++, reader->next = reader->given = 0;
  SinoStack *stack = &reader->stacks[reader->kind];
  *count = MIN(*count, stack->frames - reader->next);
  while (*count && !sino_stack_read(stack, reader->next, *count, reader->stream.ct.pixel_type,
                                    pixels, error)) {
    if (reader->kind != SINO_FRAME_VIEW || (*count == 1 && reader->next == 0))
      return false;
    *count /= 2; /* keep what comes before the damage */
    if (!*count) {
      sino_warn(warnings, "%s The views before it are used.", error->message);
      stack->frames = reader->next;
    }
  }
  return true;
}

/* Closes up the frames, and the views' angles, over any that were never filled in. */
static size_t drop_blanks(SinoCtReader *reader, guint8 *frames, size_t count) {
  const SinoCtStream *ct = &reader->stream.ct;
  size_t pixels = (size_t)ct->scanner.rows * (size_t)ct->scanner.columns,
         bytes = pixels * sino_pixel_bytes(ct->pixel_type), kept = 0;
  double *angles = (double *)reader->angles_rad->data;
  for (size_t i = 0; i < count; i++) {
    if (reader->kind != SINO_FRAME_DARK &&
        sino_frame_is_blank(frames + i * bytes, pixels, ct->pixel_type))
      continue;
    if (kept < i)
      memcpy(frames + kept * bytes, frames + i * bytes, bytes);
    if (reader->kind == SINO_FRAME_VIEW)
      g_array_index(reader->given_shots, SinoShot, reader->given + kept).angle_rad =
          angles[reader->next + i];
    kept++;
  }
  reader->next += count;
  reader->blank += count - kept;
  return kept;
}

bool sino_ct_read(SinoCtReader *reader, void *pixels, size_t capacity, SinoFrames *frames,
                  GPtrArray *warnings, SinoError *error) {
  g_autoptr(SinoHdf5Lock) G_GNUC_UNUSED lock = sino_hdf5_lock();
  size_t stored = 0, kept = 0;
  do {
    stored = capacity;
    if (!read_stored(reader, pixels, &stored, warnings, error))
      return false;
    kept = drop_blanks(reader, pixels, stored);
    const SinoStack *stack = &reader->stacks[reader->kind];
    if (reader->next == stack->frames && !reader->given && !kept)
      return SINO_REFUSE(error, "%s holds nothing but zeros or NaNs.", stack->name);
    if (reader->next == stack->frames && reader->blank) {
      sino_warn(warnings, "%s: %zu frames of only zeros or NaNs are left out.", stack->name,
                reader->blank);
      reader->blank = 0;
    }
  } while (stored && !kept);
  *frames = (SinoFrames){reader->kind, reader->given, kept,
                         reader->kind == SINO_FRAME_VIEW
                             ? &g_array_index(reader->given_shots, SinoShot, reader->given)
                             : NULL};
  reader->given += kept;
  return true;
}

size_t sino_ct_lost(const SinoCtReader *reader) {
  return reader->promised - reader->given;
}
