#include "monitor/routes.h"
#include "formats/picture_ct.h"
#include "monitor/metrics.h"
#include "monitor/page.h"

#include <math.h>

enum { STATE_VERSION = 1, STATUS_LASTS_US = 900000 };
enum { OK = 200, BAD = 400, FORBIDDEN = 403, NOT_FOUND = 404, NOT_ALLOWED = 405, NOT_YET = 409 };

static SinoAnswer said(unsigned code, const char *words) {
  char *line = g_strconcat(words, "\n", NULL);
  return (SinoAnswer){code, "text/plain; charset=utf-8", g_bytes_new_take(line, strlen(line))};
}

/* Another site's name may be made to point here. Any port will do, as a tunnel changes it. */
static bool is_own_host(const char *host) {
  return host && g_regex_match_simple("\\A(localhost|127\\.0\\.0\\.1|\\[::1\\])(:[0-9]{1,5})?\\z",
                                      host, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Browsers always say where a POST comes from. Programs such as curl do not, and are trusted. */
static bool is_own_page(const SinoRequest *request) {
  g_autofree char *own = g_strconcat("http://", request->host, NULL);
  return (!request->origin || g_ascii_strcasecmp(request->origin, own) == 0) &&
         (!request->fetch_site || g_str_equal(request->fetch_site, "same-origin"));
}

static void find_job(SinoRoutes *routes) {
  SinoSubject *subject = &routes->subject;
  SinoSubject before = *subject;
  if (!subject->job)
    subject->job = sino_board_job(routes->board);
  SinoObservation *observation = subject->job ? sino_job_observation(subject->job) : NULL;
  if (observation) {
    subject->kind = observation->stream.kind;
    sino_observation_unref(observation);
  }
  if (subject->job != before.job || subject->kind != before.kind)
    g_clear_pointer(&routes->status, json_object_unref);
}

/* Rates over a shorter time would only flicker. */
static JsonObject *status_of(SinoRoutes *routes) {
  if (routes->status && g_get_monotonic_time() - routes->subject.mark.at_us < STATUS_LASTS_US)
    return routes->status;
  g_clear_pointer(&routes->status, json_object_unref);
  return routes->status = sino_subject_status(&routes->subject);
}

static SinoAnswer give_state(SinoRoutes *routes) {
  g_autoptr(JsonObject) state = json_object_new();
  SinoJob *job = routes->subject.job;
  SinoObservation *observation = job ? sino_job_observation(job) : NULL;
  sino_json_count(state, "version", STATE_VERSION);
  json_object_set_object_member(state, "status", json_object_ref(status_of(routes)));
  if (observation) {
    g_autoptr(JsonObject) summary = sino_job_summary(job);
    sino_json_text(state, "input", observation->stream.name);
    json_object_set_object_member(state, "summary", json_object_ref(summary));
    sino_observation_unref(observation);
  }
  sino_board_describe(routes->board, state);
  char *json = sino_json_print(state, FALSE);
  return (SinoAnswer){OK, "application/json", g_bytes_new_take(json, strlen(json))};
}

static SinoAnswer give_picture(GBytes *png) {
  return png ? (SinoAnswer){OK, "image/png", png} : said(NOT_FOUND, "There is no such picture.");
}

static SinoAnswer get(SinoRoutes *routes, const char *path) {
  if (g_str_equal(path, "/state"))
    return give_state(routes);
  if (g_str_equal(path, "/metrics"))
    return (SinoAnswer){OK, SINO_METRICS_TYPE,
                        sino_metrics_text(routes->subject.job, status_of(routes))};
  if (g_str_equal(path, "/preview.png"))
    return give_picture(sino_board_preview(routes->board));
  if (g_str_has_prefix(path, "/detections/") && g_str_has_suffix(path, ".png")) {
    const char *name = path + strlen("/detections/");
    g_autofree char *id = g_strndup(name, strlen(name) - strlen(".png"));
    return give_picture(sino_board_picture(routes->board, id));
  }
  for (const SinoPageFile *file = sino_page_files; file->path; file++)
    if (g_str_equal(path, file->path))
      return (SinoAnswer){OK, file->type, g_bytes_new_static(file->bytes, file->length)};
  return said(NOT_FOUND, "There is no such page.");
}

static SinoAnswer click(SinoJob *job, const char *body) {
  char *middle = NULL, *end = NULL;
  double x = g_ascii_strtod(body, &middle), y = g_ascii_strtod(middle, &end);
  if (end == middle || end[strspn(end, " \r\n")] || !isfinite(x + y))
    return said(BAD, "Give two numbers: x and y, as shares of the picture's sides.");
  return sino_preview_click(job, x * SINO_PREVIEW_WIDTH, y * SINO_PREVIEW_HEIGHT)
             ? said(OK, "Done.")
             : said(BAD, "No slice is shown there.");
}

static SinoAnswer post(SinoRoutes *routes, const SinoRequest *request) {
  bool is_click = g_str_equal(request->path, "/click");
  if (!is_own_page(request))
    return said(FORBIDDEN, "Changes are taken only from the monitor's own page.");
  if (!is_click && !g_str_equal(request->path, "/set"))
    return said(NOT_FOUND, "Only /set and /click take a POST.");
  if (!routes->subject.job || routes->subject.kind != SINO_JOB_CT)
    return said(NOT_YET, "There is no scan to change.");
  g_clear_pointer(&routes->status, json_object_unref);
  if (is_click)
    return click(routes->subject.job, request->body);
  g_autofree char *order = g_strconcat("set ", request->body, NULL);
  SinoError error;
  if (sino_obey(&routes->subject, order, NULL, &error))
    return said(OK, "Done.");
  g_autofree char *why = sino_printable(error.message);
  return said(BAD, why);
}

SinoAnswer sino_routes_answer(SinoRoutes *routes, const SinoRequest *request) {
  if (!is_own_host(request->host))
    return said(FORBIDDEN, "Ask for localhost or 127.0.0.1. From elsewhere, use an SSH tunnel.");
  find_job(routes);
  if (g_str_equal(request->method, "GET") || g_str_equal(request->method, "HEAD"))
    return get(routes, request->path);
  return g_str_equal(request->method, "POST") ? post(routes, request)
                                              : said(NOT_ALLOWED, "Use GET, HEAD or POST.");
}

void sino_routes_clear(SinoRoutes *routes) {
  g_clear_pointer(&routes->status, json_object_unref);
  g_clear_pointer(&routes->subject.job, sino_job_unref);
}
