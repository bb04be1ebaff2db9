#include "gst/live_setup.h"

#include <math.h>

enum { MOST_LISTED_VIEWS = 1 << 20 };

SinoStack *sino_live_scan_take_mean(SinoLiveScan *live, SinoFrameKind kind, GPtrArray *warnings) {
  SinoError why;
  if (live->is_renewed[kind] &&
      !sino_live_frames_newest_fits(live->frames, kind, &live->news.image, &why))
    sino_warn(warnings, "%s: %s", live->type.name, why.message);
  live->is_renewed[kind] = false;
  return sino_live_frames_mean(live->frames, kind, &live->news.image);
}

static void offer(SinoOptions *settings, SinoSetting setting, double value) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  if (!isnan(value) && !settings->at[setting].given)
    sino_options_set(settings, setting, g_ascii_dtostr(text, sizeof text, value), &(SinoError){0});
}

static bool gives_angles(const SinoOptions *settings) {
  return settings->at[SINO_SET_ANGLE_STEP].given || settings->at[SINO_SET_ANGLES].given ||
         settings->at[SINO_SET_VECTORS].given;
}

/* The planner needs a step even where each view has its own angle. Only a helix depends on it. */
static bool settle_angles(SinoLiveScan *live, const SinoNews *start, SinoContents *contents,
                          SinoOptions *settings, SinoError *error) {
  const SinoOptions *asked = sino_job_settings(live->link->job);
  double views = isnan(live->news.frames) ? start->frames : live->news.frames;
  live->has_own_angles = asked->at[SINO_SET_ANGLE_ATTRIBUTE].given ||
                         (!isnan(live->news.angle_deg) && !gives_angles(asked));
  if (!gives_angles(settings) && start->angle_step_deg != 0 && !isnan(start->angle_step_deg)) {
    offer(settings, SINO_SET_ANGLE_STEP, start->angle_step_deg);
    offer(settings, SINO_SET_ANGLE_START, start->angle_start_deg);
  }
  if (live->has_own_angles && !gives_angles(settings) && settings->at[SINO_SET_PITCH].given)
    return SINO_REFUSE(
        error,
        "%s: a helix needs --angle-step for its plan, even where views have their own angles.",
        live->type.name);
  if (live->has_own_angles && !gives_angles(settings))
    offer(settings, SINO_SET_ANGLE_STEP,
          360 / sino_option_or(settings, SINO_SET_WINDOW_VIEWS, fmax(views, 1)));
  if (settings->at[SINO_SET_ANGLE_STEP].given && views > (double)live->view &&
      views <= MOST_LISTED_VIEWS)
    contents->angles_rad = sino_even_angles(0, 0, (size_t)views); /* the step replaces them */
  return true;
}

/* The stream's own darks and flats are newer than any that options name. */
static bool settle_references(SinoLiveScan *live, SinoContents *contents, SinoOptions *settings,
                              GPtrArray *warnings, SinoError *error) {
  SinoCtStream *ct = &contents->stream.ct;
  bool has_flat = settings->at[SINO_SET_FLAT].given || settings->at[SINO_SET_VALUES].value != 0;
  for (SinoFrameKind kind = SINO_FRAME_DARK; kind < SINO_FRAME_VIEW; kind++) {
    SinoStack *mean = sino_live_scan_take_mean(live, kind, warnings);
    if (!mean)
      continue;
    sino_contents_add(contents, mean, kind, 0);
    sino_options_set(settings, kind == SINO_FRAME_FLAT ? SINO_SET_FLAT : SINO_SET_DARK, NULL,
                     error);
    has_flat |= kind == SINO_FRAME_FLAT;
  }
  ct->is_uncorrected = !has_flat;
  if (!has_flat)
    sino_warn(warnings,
              "%s: there is no flat, so the views are uncorrected. Give --flat, or mark some "
              "frames as flats.",
              live->type.name);
  return has_flat ||
         sino_live_frames_guess_flat(live->frames, &live->news, &ct->flat_counts, error);
}

bool sino_live_scan_settle(SinoLiveScan *live, const SinoNews *start, SinoContents *contents,
                           SinoOptions *settings, GPtrArray *warnings, SinoError *error) {
  SinoError why;
  if (!sino_live_frames_mask_fits(live->frames, &live->news.image, &why))
    sino_warn(warnings, "%s: %s", live->type.name, why.message);
  return settle_angles(live, start, contents, settings, error) &&
         settle_references(live, contents, settings, warnings, error);
}

/* Joining in mid-series is no mistake, so it must not end the job, nor what it forwards. */
bool sino_live_scan_is_joined_too_late(const SinoLiveScan *live) {
  const SinoOptions *asked = sino_job_settings(live->link->job);
  bool has_start =
      live->start.kind == SINO_NEWS_START && g_str_equal(live->start.series, live->news.series);
  bool needs_window =
      asked->at[SINO_SET_ANGLE_STEP].given && !asked->at[SINO_SET_WINDOW_VIEWS].given;
  if (!live->type.has_starts || has_start || (gives_angles(asked) && !needs_window))
    return false;
  sino_link_warnf(live->link,
                  "%s: series %s is passed over, because its start was missed. To join a series "
                  "late, give --angle-step and --window.",
                  live->type.name, live->news.series);
  return true;
}
