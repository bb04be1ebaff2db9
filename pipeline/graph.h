/* The graph of each job, as gst-launch-1.0 could build it too. */
#pragma once

#include "job/settings.h"

#include <gst/gst.h>

/* The bin that holds a camera's pipeline and its sinocamera. */
#define SINO_CAMERA_BIN "sinoflow-camera"
#define SINO_CAMERA_ADVICE                                                                         \
  "It must give grey video: GRAY8, GRAY16_LE or GRAY16_BE. For colour, end it with ! "             \
  "videoconvert."

/* Starts GStreamer, and loads the plugin that was built or installed with this program. */
GstPlugin *sino_load_plugin(SinoError *error);

/* A pipeline whose elements have the given settings as properties. Its source is named "source". */
GstElement *sino_graph_new(SinoJobKind kind, const SinoOptions *settings, SinoError *error);

/* The pulsar graph from sinodrawsrc, into a fakesink named "results" that signals its buffers. */
GstElement *sino_graph_new_draws(const SinoOptions *settings, SinoError *error);
