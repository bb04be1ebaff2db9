#include "net/detector.h"

#include <math.h>

SinoNews sino_news_none(void) {
  return (SinoNews){.frame_kind = SINO_FRAME_VIEW,
                    .angle_deg = NAN,
                    .frames = NAN,
                    .angle_start_deg = NAN,
                    .angle_step_deg = NAN,
                    .pixel_mm = NAN,
                    .energy_kev = NAN,
                    .distance_mm = NAN};
}

void sino_news_clear(SinoNews *news) {
  g_clear_pointer(&news->image.bytes, g_bytes_unref);
  g_clear_pointer(&news->mask.bytes, g_bytes_unref);
  *news = sino_news_none();
}
