#include "formats/live_frames.h"
#include "fuzz.h"
#include "net/native_frames.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GPtrArray) parts = fuzz_parts(data, size);
  g_auto(SinoNativeMessage) message = {0};
  SinoError error = {0};
  if (!sino_native_read(parts, &message, &error))
    return 0;
  g_free(sino_native_identity(&message));
  g_autoptr(SinoOptions) settings = sino_settings_new();
  sino_native_describe(&message, ~0U, settings, &error);
  g_auto(SinoNews) news = sino_news_none();
  if (!sino_native_read_frame(parts, &news, &error) || news.kind != SINO_NEWS_FRAME)
    return 0;
  SinoLiveFrames *frames = sino_live_frames_new();
  news.flags_with_maximum = true;
  sino_live_frames_guess_flat(frames, &news, &(double){0}, &error);
  sino_live_frames_free(frames);
  return 0;
}
