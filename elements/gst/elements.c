#include "gst/elements.h"

gboolean sino_elements_register(GstPlugin *plugin) {
  const SinoStageType *const stages[] = {
      &sino_clean_type,       &sino_dedisperse_type, &sino_dps_type,    &sino_hough_type,
      &sino_refine_type,      &sino_correct_type,    &sino_window_type, &sino_preview_type,
      &sino_reconstruct_type, &sino_detect_type};
  for (size_t i = 0; i < G_N_ELEMENTS(stages); i++)
    if (!sino_stage_register(plugin, stages[i]))
      return FALSE;
  return sino_source_register(plugin, &sino_radiosrc_type) &&
         sino_source_register(plugin, &sino_radionetsrc_type) &&
         sino_source_register(plugin, &sino_drawsrc_type) &&
         sino_source_register(plugin, &sino_ctsrc_type) &&
         sino_source_register(plugin, &sino_ctnetsrc_type) &&
         sino_source_register(plugin, &sino_phantomsrc_type) &&
         sino_source_register(plugin, &sino_camera_type) &&
         sino_source_register(plugin, &sino_slabsrc_type) &&
         sino_sink_register(plugin, &sino_filesink_type) &&
         sino_sink_register(plugin, &sino_execsink_type) &&
         sino_sink_register(plugin, &sino_monitorsink_type) &&
         sino_sink_register(plugin, &sino_zmqsink_type);
}
