#include "monitor/board.h"
#include "formats/pictures.h"
#include "job/locked.h"

enum { MOST_DETECTIONS = 200 };

/* Counted by references. */
typedef struct {
  SinoSketch sketch;
  uint64_t serial;
  GBytes *png; /* once someone has asked for it */
} Preview;

struct SinoBoard {
  GMutex lock;
  SinoJob *job;
  Preview *preview;
  GQueue reports; /* the one that changed last is first */
};

static void clear_preview(gpointer data) {
  Preview *preview = data;
  g_free(preview->sketch.json);
  g_bytes_unref(preview->sketch.pixels);
  g_bytes_unref(preview->sketch.excerpt);
  g_bytes_unref(preview->sketch.tracks);
  g_bytes_unref(preview->png);
}

static void release(Preview *preview) {
  g_atomic_rc_box_release_full(preview, clear_preview);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Preview, release)

SinoBoard *sino_board_new(void) {
  SinoBoard *board = g_new0(SinoBoard, 1);
  g_mutex_init(&board->lock);
  return board;
}

void sino_board_free(SinoBoard *board) {
  g_queue_clear_full(&board->reports, sino_report_free);
  g_clear_pointer(&board->preview, release);
  g_clear_pointer(&board->job, sino_job_unref);
  g_mutex_clear(&board->lock);
  g_free(board);
}

void sino_board_set_job(SinoBoard *board, SinoJob *job) {
  SINO_LOCKED(&board->lock);
  if (!board->job)
    board->job = sino_job_ref(job);
}

SinoJob *sino_board_job(SinoBoard *board) {
  SINO_LOCKED(&board->lock);
  return board->job ? sino_job_ref(board->job) : NULL;
}

void sino_board_post_preview(SinoBoard *board, SinoSketch sketch) {
  SINO_LOCKED(&board->lock);
  g_autoptr(Preview) old = board->preview;
  board->preview = g_atomic_rc_box_new(Preview);
  *board->preview = (Preview){sketch, old ? old->serial + 1 : 1};
}

static GList *find(SinoBoard *board, const char *id) {
  GList *link = board->reports.head;
  while (link && !g_str_equal(((const SinoReport *)link->data)->id, id))
    link = link->next;
  return link;
}

void sino_board_post_reports(SinoBoard *board, const GPtrArray *reports) {
  SINO_LOCKED(&board->lock);
  for (guint i = reports->len; i-- > 0;) { /* the most significant are first, and so stay */
    SinoReport report = *(const SinoReport *)reports->pdata[i];
    GList *old = find(board, report.id);
    if (old) {
      sino_report_free(old->data);
      g_queue_delete_link(&board->reports, old);
    }
    report.series = NULL;
    if (report.picture)
      g_queue_push_head(&board->reports, sino_report_copy(&report));
    if (board->reports.length > MOST_DETECTIONS)
      sino_report_free(g_queue_pop_tail(&board->reports));
  }
}

static Preview *newest(SinoBoard *board) {
  SINO_LOCKED(&board->lock);
  return board->preview ? g_atomic_rc_box_acquire(board->preview) : NULL;
}

static GStrv copy_records(SinoBoard *board) {
  SINO_LOCKED(&board->lock);
  GStrv records = g_new0(char *, board->reports.length + 1), next = records;
  for (const GList *link = board->reports.head; link; link = link->next)
    *next++ = g_strdup(((const SinoReport *)link->data)->json);
  return records;
}

static JsonObject *parsed(const char *json) {
  JsonObject *object = sino_json_parse(json, strlen(json));
  return object ? object : json_object_new();
}

void sino_board_describe(SinoBoard *board, JsonObject *object) {
  g_autoptr(Preview) preview = newest(board);
  JsonObject *facts = parsed(preview ? preview->sketch.json : "{}");
  sino_json_count(facts, "serial", preview ? preview->serial : 0);
  json_object_set_object_member(object, "preview", facts);
  JsonArray *detections = sino_json_array(object, "detections");
  g_auto(GStrv) records = copy_records(board);
  for (char **record = records; *record; record++)
    json_array_add_object_element(detections, parsed(*record));
}

static GBytes *draw(const SinoSketch *sketch) {
  if (sketch->excerpt) {
    g_autoptr(JsonObject) record = parsed(sketch->json);
    return sino_draw_excerpt(g_bytes_get_data(sketch->excerpt, NULL), sketch->tracks, record);
  }
  cairo_surface_t *picture = cairo_image_surface_create_for_data(
      (unsigned char *)g_bytes_get_data(sketch->pixels, NULL), CAIRO_FORMAT_RGB24, sketch->width,
      sketch->height, 4 * sketch->width);
  GBytes *png = sino_surface_png(picture);
  cairo_surface_destroy(picture);
  return png;
}

GBytes *sino_board_preview(SinoBoard *board) {
  g_autoptr(Preview) preview = newest(board);
  if (!preview)
    return NULL;
  if (!g_atomic_pointer_get(&preview->png)) {
    GBytes *png = draw(&preview->sketch);
    if (!g_atomic_pointer_compare_and_exchange(&preview->png, NULL, png))
      g_bytes_unref(png);
  }
  return g_bytes_ref(g_atomic_pointer_get(&preview->png));
}

GBytes *sino_board_picture(SinoBoard *board, const char *id) {
  SINO_LOCKED(&board->lock);
  const GList *link = find(board, id);
  return link ? g_bytes_ref(((const SinoReport *)link->data)->picture) : NULL;
}
