#include "formats/greys.h"

#include <math.h>

enum { SAMPLES = 8192, SAMPLES_PER_STEP = 8, FEWEST_OF_MATTER = 4 };

static int ascending(gconstpointer a, gconstpointer b) {
  float left = *(const float *)a, right = *(const float *)b;
  return (left > right) - (left < right);
}

/* Of the sorted values from `first` on. */
static float quantile(const GArray *sorted, guint first, double share) {
  return g_array_index(sorted, float, first + (guint)lround(share * (sorted->len - 1 - first)));
}

/* Adds values, and the steps from some of them to their neighbours. The places are multiples of two
 * irrationals, which fall in step with no pattern. Exact zeros are where nothing was measured. */
static void sample(const SinoPlane *plane, int count, GArray *values, GArray *steps) {
  for (int i = 0; plane->values && i < count; i++) {
    double down = i * M_SQRT2, across = i * 0.6180339887498949;
    int row = (int)((down - floor(down)) * plane->rows),
        column = (int)((across - floor(across)) * plane->columns);
    const float *value = plane->values + (size_t)row * (size_t)plane->columns + column;
    if (!isfinite(*value) || *value == 0)
      continue;
    g_array_append_vals(values, value, 1);
    float step = column > 0 ? fabsf(value[0] - value[-1]) : NAN;
    if (i % SAMPLES_PER_STEP == 0 && isfinite(step))
      g_array_append_val(steps, step);
  }
}

SinoGreys sino_greys_choose(const SinoPlane *planes, const SinoBox *boxes, int count) {
  g_autoptr(GArray) values = g_array_sized_new(FALSE, FALSE, sizeof(float), SAMPLES);
  g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(float));
  double area = 0;
  for (int i = 0; i < count; i++)
    area += boxes[i].width * boxes[i].height;
  for (int i = 0; i < count; i++)
    sample(&planes[i], (int)(SAMPLES * boxes[i].width * boxes[i].height / area), values, steps);
  if (!values->len)
    return (SinoGreys){0, 1};
  g_array_sort(values, ascending);
  g_array_sort(steps, ascending);

  /* Matter is what stands clear of air, by more than the noise and the streaks below zero. */
  float least = quantile(values, 0, 0.01), noise = steps->len ? quantile(steps, 0, 0.5) : 0;
  float air = fmaxf(fabsf(least), fmaxf(least, 0) + 4 * noise);
  guint matter = 0;
  while (matter < values->len && g_array_index(values, float, matter) <= air)
    matter++;
  float most = values->len - matter >= FEWEST_OF_MATTER ? quantile(values, matter, 0.97)
                                                        : quantile(values, 0, 0.999);
  float black = most > 0 ? fmaxf(least, -0.1f * most) : least;
  if (most - black <= 1e-3f * fabsf(most)) /* all is of one value */
    return (SinoGreys){most - fabsf(most), most + fabsf(most)};
  return (SinoGreys){black, most + 0.15f * (most - black)};
}

/* For each pixel along a side, the weights of `taps` values from its `first`. */
typedef struct {
  int taps, *first;
  float *weights;
} Shares;

/* A pixel is the mean over its own width, or over one value's if that is more. */
static Shares shares_new(int values, int pixels) {
  double step = (double)values / pixels, half = 0.5 * fmax(step, 1);
  int taps = MIN((int)ceil(2 * half) + 1, values);
  Shares shares = {taps, g_new0(int, (size_t)pixels), g_new0(float, (size_t)pixels *(size_t)taps)};
  for (int pixel = 0; pixel < pixels; pixel++) {
    double from = fmax((pixel + 0.5) * step - half, 0),
           to = fmin((pixel + 0.5) * step + half, values);
    int first = shares.first[pixel] = MIN((int)from, values - taps);
    for (int tap = 0; tap < taps; tap++)
      shares.weights[pixel * taps + tap] =
          (float)(fmax(fmin(first + tap + 1, to) - fmax(first + tap, from), 0) / (to - from));
  }
  return shares;
}

static void shares_clear(Shares *shares) {
  g_free(shares->first);
  g_free(shares->weights);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shares, shares_clear)

static void blend_rows(const SinoPlane *plane, const Shares *down, int y, float *restrict line) {
  size_t columns = (size_t)plane->columns;
  memset(line, 0, columns * sizeof *line);
  for (int tap = 0; tap < down->taps; tap++) {
    const float *row = plane->values + (size_t)(down->first[y] + tap) * columns;
    float weight = down->weights[y * down->taps + tap];
    for (size_t i = 0; i < columns; i++)
      line[i] += weight * row[i];
  }
}

static void paint_line(const float *line, const Shares *across, SinoGreys greys, int width,
                       uint32_t *restrict pixels) {
  float gain = 255 / (greys.white - greys.black);
  for (int x = 0; x < width; x++) {
    float value = 0;
    for (int tap = 0; tap < across->taps; tap++)
      value += across->weights[x * across->taps + tap] * line[across->first[x] + tap];
    float level = (value - greys.black) * gain + 0.5f;
    level = level > 0 ? level : 0; /* and NaN is black */
    pixels[x] = (uint32_t)MIN(level, 255) * 0x010101u;
  }
}

void sino_greys_paint(cairo_t *canvas, SinoBox box, const SinoPlane *plane, SinoGreys greys) {
  cairo_surface_t *surface = cairo_get_target(canvas);
  cairo_surface_flush(surface);
  uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(surface); /* rows have no padding */
  if (!pixels || !plane->values)
    return;
  size_t stride = (size_t)cairo_image_surface_get_width(surface);
  g_auto(Shares) down = shares_new(plane->rows, (int)box.height),
                 across = shares_new(plane->columns, (int)box.width);
  g_autofree float *line = g_new(float, (size_t)plane->columns);
  for (int y = 0; y < (int)box.height; y++) {
    blend_rows(plane, &down, y, line);
    paint_line(line, &across, greys, (int)box.width,
               pixels + (size_t)(box.y + y) * stride + (size_t)box.x);
  }
  cairo_surface_mark_dirty(surface);
}
