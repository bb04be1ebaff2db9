/* A run of independent windows, each with its own noise and one injected pulsar. */
#pragma once

#include "job/settings.h"
#include "simulate/pulsar.h"

/* There are `draws` windows at each S/N, from the lowest. */
size_t sino_draw_count(const SinoOptions *settings);
SinoPulsarScene sino_draw(const SinoOptions *settings, size_t index);

/* Refuses a pulsar that the samples cannot hold, and makes each draw one window. */
bool sino_draws_prepare(SinoOptions *settings, SinoError *error);
