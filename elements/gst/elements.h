/* The elements. Each one's file opens with what it takes, gives and counts. */
#pragma once

#include "gst/sink.h"
#include "gst/source.h"
#include "gst/stage.h"

extern const SinoSourceType sino_radiosrc_type, sino_radionetsrc_type, sino_drawsrc_type,
    sino_ctsrc_type, sino_ctnetsrc_type, sino_phantomsrc_type, sino_camera_type, sino_slabsrc_type;
extern const SinoStageType sino_clean_type, sino_dedisperse_type, sino_dps_type, sino_hough_type,
    sino_refine_type;
extern const SinoStageType sino_correct_type, sino_window_type, sino_preview_type,
    sino_reconstruct_type, sino_detect_type;
extern const SinoSinkType sino_filesink_type, sino_execsink_type, sino_zmqsink_type,
    sino_monitorsink_type;

/* `plugin` may be NULL, for a program that links this library. */
gboolean sino_elements_register(GstPlugin *plugin);

/* sinozmqsink posts an element message of this name when it has bound, with `endpoint`. */
#define SINO_MESSAGE_PUBLISHING "sinoflow-publishing"
/* sinomonitorsink does likewise, with `address`. */
#define SINO_MESSAGE_MONITORING "sinoflow-monitoring"
/* A live source posts this one once it can take data, with its `input` if it has one. */
#define SINO_MESSAGE_LISTENING "sinoflow-listening"
