/* Writes simulated recordings in the formats that sinoflow reads. */
#pragma once

#include "job/json.h"
#include "simulate/phantom.h"
#include "simulate/pulsar.h"

#define SINO_SIMULATED_MJD 60000.0

/* `path` ends in .fil, .tim or .dat, or is "-" for SIGPROC on standard output. A filterbank has 8
 * bits and a series 32. `pace`, unless 0, holds the writing to that many times real time. */
bool sino_write_pulsar(const char *path, const SinoPulsarScene *scene, double pace,
                       SinoError *error);

/* What a perfect search would report, under the names that a detection has. */
JsonObject *sino_pulsar_truth(const SinoPulsarScene *scene);

/* Writes DXchange, with `views` evenly over `arc_deg`, ten flats and ten darks. */
bool sino_write_scan(const char *path, const SinoPhantomScene *scene, size_t views, double arc_deg,
                     SinoError *error);

/* Writes the true volume, as a TIFF like a reconstruction's. */
bool sino_write_phantom(const char *path, const SinoPhantomScene *scene, SinoError *error);
