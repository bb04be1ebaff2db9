/* The kernel library's public API. Link it with `pkg-config --cflags --libs sinoflow`. */
#pragma once

#include "ct/center.h"
#include "ct/correct.h"
#include "ct/detect.h"
#include "ct/fbp.h"
#include "ct/sart.h"
#include "device/device.h"
#include "pulsar/clean.h"
#include "pulsar/dedisperse.h"
#include "pulsar/hough.h"
#include "pulsar/ladder.h"
#include "pulsar/spectrum.h"
#include "sat/sat.h"
