#include "gst/elements.h"

#define PACKAGE "sinoflow"

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, sinoflow,
                  "Binary pulsar search and CT reconstruction on streams", sino_elements_register,
                  SINO_VERSION, GST_LICENSE_UNKNOWN, PACKAGE, PACKAGE)
