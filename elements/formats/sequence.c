#include "formats/sequence.h"

#include <math.h>

#define ESCAPED ",\\ "
#define SAME_POSITION_DEG 1e-3

typedef struct {
  char *path;
  size_t observation;
  uint64_t place, spectra; /* within its observation; 0 spectra for a pipe */
} Part;

struct SinoSequence {
  const SinoOptions *settings;
  GCancellable *cancel;
  GArray *parts, *streams; /* of Part, and of SinoStream for each observation */
  size_t observation, part;
  uint64_t position, reader_lost;
  SinoRadioReader *reader; /* of `part`, or NULL */
};

char *sino_sequence_join(char *const *paths) {
  GString *list = g_string_new(NULL);
  for (size_t i = 0; paths[i]; i++) {
    if (i)
      g_string_append_c(list, ',');
    for (const char *c = paths[i]; *c; c++)
      g_string_append_printf(list, "%s%c", strchr(ESCAPED, *c) ? "\\" : "", *c);
  }
  return g_string_free(list, FALSE);
}

/* Takes one name from a list, without the blanks around it. */
static char *take_path(const char **list) {
  GString *path = g_string_new(NULL);
  const char *c = *list + strspn(*list, " \t");
  if (g_str_has_prefix(c, "~/")) {
    g_string_append(path, g_get_home_dir());
    c++;
  }
  size_t length = 0;
  for (; *c && *c != ','; c++) {
    bool escaped = c[0] == '\\' && c[1] && strchr(ESCAPED, c[1]);
    c += escaped;
    g_string_append_c(path, *c);
    length = escaped || !g_ascii_isspace(*c) ? path->len : length;
  }
  *list = c + (*c == ',');
  return g_string_free(g_string_truncate(path, length), FALSE);
}

GPtrArray *sino_sequence_split(const char *list) {
  GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
  if (list && g_file_test(list, G_FILE_TEST_EXISTS)) {
    g_ptr_array_add(paths, g_strdup(list));
    return paths;
  }
  while (list && *list) {
    g_autofree char *path = take_path(&list);
    if (*path)
      g_ptr_array_add(paths, g_steal_pointer(&path));
  }
  return paths;
}

static bool agree(double a, double b, double tolerance) {
  return fabs(a - b) <= tolerance || (isnan(a) && isnan(b));
}

static bool same_samples(const SinoSampleFormat *a, const SinoSampleFormat *b) {
  return a->nchans == b->nchans && a->nbits == b->nbits && a->is_signed == b->is_signed &&
         a->products == b->products && a->summed == b->summed;
}

/* What keeps two files from being one observation, or NULL. */
static const char *difference(const SinoStream *first, const SinoStream *second) {
  const SinoRadioStream *a = &first->radio, *b = &second->radio;
  if (!g_str_equal(a->target, b->target) || a->beam != b->beam ||
      !agree(a->ra_deg, b->ra_deg, SAME_POSITION_DEG) ||
      !agree(a->dec_deg, b->dec_deg, SAME_POSITION_DEG))
    return "its pointing differs";
  if (!g_str_equal(first->format, second->format) || !same_samples(&a->samples, &b->samples) ||
      !same_samples(&a->stored, &b->stored) || a->voltage_parts != b->voltage_parts ||
      !agree(a->band.tsamp_s, b->band.tsamp_s, 1e-9 * a->band.tsamp_s))
    return "its shape differs";
  if (!agree(a->band.fch1_mhz, b->band.fch1_mhz, 1e-4) ||
      !agree(a->band.foff_mhz, b->band.foff_mhz, 1e-7) || !agree(a->dm, b->dm, 1e-6))
    return "its band or DM differs";
  if (a->barycentric != b->barycentric)
    return "its time frame differs";
  return isnan(a->start.fraction) || isnan(b->start.fraction) ? "a start time is not known" : NULL;
}

/* Adds `stream` to the last observation if it continues that, and else starts another. */
static bool place(SinoSequence *sequence, const SinoStream *stream, Part *part, GPtrArray *warnings,
                  SinoError *error) {
  guint count = sequence->streams->len;
  SinoStream *last = count ? &g_array_index(sequence->streams, SinoStream, count - 1) : NULL;
  const char *apart = last ? difference(last, stream) : NULL;
  if (last && !apart) {
    SinoRadioStream *radio = &last->radio;
    const char *before = g_array_index(sequence->parts, Part, sequence->parts->len - 1).path;
    double days = (double)(stream->radio.start.day - radio->start.day) +
                  (stream->radio.start.fraction - radio->start.fraction);
    double gap = round(86400 * days / radio->band.tsamp_s) - (double)radio->spectra;
    if (gap < 0)
      return SINO_REFUSE(error,
                         "%s starts %g s before %s ends. Give a pointing's files in order of time, "
                         "and each once.",
                         stream->name, -gap * radio->band.tsamp_s, before);
    if (gap <= (double)(radio->spectra + part->spectra)) {
      if (gap > 0)
        sino_warn(warnings, "%g s are missing before %s. They keep their time, with no weight.",
                  gap * radio->band.tsamp_s, stream->name);
      part->observation = count - 1;
      part->place = radio->spectra + (uint64_t)gap;
      radio->spectra = part->place + part->spectra;
      radio->more_files++;
      return true;
    }
    apart = "the gap before it is longer than the data";
  }
  if (apart)
    sino_warn(warnings, "%s begins a new observation: %s.", stream->name, apart);
  part->observation = count;
  g_array_append_vals(sequence->streams, stream, 1);
  return true;
}

static bool add_file(SinoSequence *sequence, const char *path, bool alone, GPtrArray *warnings,
                     SinoError *error) {
  bool is_pipe =
      g_str_equal(path, "-") || (g_file_test(path, G_FILE_TEST_EXISTS) &&
                                 !g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR));
  if (is_pipe && !alone)
    return SINO_REFUSE(error, "%s: a pipe cannot be one of several inputs. Give it alone.", path);
  g_autoptr(SinoRadioReader) reader =
      sino_radio_open_path(path, sequence->settings, sequence->cancel, warnings, error);
  if (!reader)
    return false;
  Part part = {.spectra = sino_radio_stream(reader)->radio.spectra};
  if (!place(sequence, sino_radio_stream(reader), &part, warnings, error))
    return false;
  part.path = g_strdup(path);
  g_array_append_val(sequence->parts, part);
  /* The others are opened again in their turn, since there may be thousands. */
  if (!sequence->reader)
    sequence->reader = g_steal_pointer(&reader);
  return true;
}

static bool add_files(SinoSequence *sequence, GPtrArray *warnings, SinoError *error) {
  const SinoOptionValue *at = sequence->settings->at;
  g_autoptr(GPtrArray) paths = sino_sequence_split(at[SINO_SET_INPUT].text);
  if (!paths->len)
    return SINO_REFUSE(error, "no input was given.");
  if (paths->len > 1 && (at[SINO_SET_TSTART].given || at[SINO_SET_INF].given))
    return SINO_REFUSE(error, "--%s would give every file the same start. Use it with one file.",
                       at[SINO_SET_INF].given ? "inf" : "tstart");
  for (guint i = 0; i < paths->len; i++)
    if (!add_file(sequence, paths->pdata[i], paths->len == 1, warnings, error))
      return false;
  return true;
}

static void clear_part(gpointer part) {
  g_free(((Part *)part)->path);
}

SinoSequence *sino_sequence_open(const SinoOptions *settings, GCancellable *cancel,
                                 GPtrArray *warnings, SinoError *error) {
  SinoSequence *sequence = g_new(SinoSequence, 1);
  *sequence = (SinoSequence){.settings = settings,
                             .cancel = cancel ? g_object_ref(cancel) : NULL,
                             .parts = g_array_new(FALSE, FALSE, sizeof(Part)),
                             .streams = g_array_new(FALSE, FALSE, sizeof(SinoStream))};
  g_array_set_clear_func(sequence->parts, clear_part);
  if (!add_files(sequence, warnings, error))
    g_clear_pointer(&sequence, sino_sequence_close);
  return sequence;
}

void sino_sequence_close(SinoSequence *sequence) {
  g_clear_pointer(&sequence->reader, sino_radio_close);
  g_clear_object(&sequence->cancel);
  g_array_unref(sequence->parts);
  g_array_unref(sequence->streams);
  g_free(sequence);
}

const SinoStream *sino_sequence_stream(const SinoSequence *sequence, size_t ahead) {
  size_t index = sequence->observation + ahead;
  return index < sequence->streams->len ? &g_array_index(sequence->streams, SinoStream, index)
                                        : NULL;
}

/* NULL unless that file belongs to the current observation. */
static const Part *part_at(const SinoSequence *sequence, size_t index) {
  if (index >= sequence->parts->len)
    return NULL;
  const Part *part = &g_array_index(sequence->parts, Part, index);
  return part->observation == sequence->observation ? part : NULL;
}

static void end_part(SinoSequence *sequence) {
  g_clear_pointer(&sequence->reader, sino_radio_close);
  sequence->reader_lost = 0;
  sequence->part++;
}

void sino_sequence_advance(SinoSequence *sequence) {
  while (part_at(sequence, sequence->part))
    end_part(sequence);
  sequence->observation++;
  sequence->position = 0;
}

static bool reopen(SinoSequence *sequence, const Part *part, SinoError *error) {
  g_autoptr(GPtrArray) repeated = g_ptr_array_new_with_free_func(g_free);
  sequence->reader =
      sino_radio_open_path(part->path, sequence->settings, sequence->cancel, repeated, error);
  if (!sequence->reader)
    return false;
  const SinoStream *now = sino_radio_stream(sequence->reader);
  sino_radio_limit(sequence->reader, part->spectra);
  return same_samples(&now->radio.samples, &sino_sequence_stream(sequence, 0)->radio.samples) ||
         SINO_REFUSE(error, "%s: its header changed during the search. Run it again.", now->name);
}

bool sino_sequence_read(SinoSequence *sequence, void *raw, size_t capacity, size_t *spectra,
                        uint64_t *lost, GPtrArray *warnings, SinoError *error) {
  size_t bits = sino_spectrum_bits(&sino_sequence_stream(sequence, 0)->radio.samples);
  *spectra = *lost = 0;
  for (const Part *part = NULL; !*spectra && (part = part_at(sequence, sequence->part));) {
    if (sequence->position < part->place) {
      *spectra = *lost = MIN(capacity, part->place - sequence->position);
      memset(raw, 0, sino_divide_up(*spectra * bits, 8));
      break;
    }
    if ((!sequence->reader && !reopen(sequence, part, error)) ||
        !sino_radio_read(sequence->reader, raw, capacity, spectra, warnings, error))
      return false;
    if (!*spectra && g_cancellable_is_cancelled(sequence->cancel))
      break;
    *lost = sino_radio_filled(sequence->reader) - sequence->reader_lost;
    sequence->reader_lost += *lost;
    /* What a file lacks at its end is part of the gap before the next. */
    if (!*spectra && !part_at(sequence, sequence->part + 1))
      *lost += sino_radio_lost(sequence->reader);
    if (!*spectra)
      end_part(sequence);
  }
  sequence->position += *spectra;
  return true;
}
