/* Writes simulated recordings in the formats that sinoflow reads. */
#pragma once

#include "formats/radio.h"
#include "simulate/phantom_scan.h"
#include "simulate/pulsar_troubles.h"

typedef struct {
  SinoPulsarScene scene;
  SinoRadioStream radio; /* the header to write */
  SinoTroubles troubles;
  const SinoSite *site;    /* unless NULL, the orbit is barycentric and is seen from here */
  SinoRadioReader *ground; /* unless NULL, this recording takes the place of the white noise */
  double pace;             /* unless 0, holds the writing to that many times real time */
} SinoRecording;

/* The scene alone, at the barycentre from MJD 60000. A filterbank has 8 bits and a series 32. */
SinoRecording sino_plain_recording(const SinoPulsarScene *scene);

/* `path` ends in .fil, .tim or .dat, or is "-" for SIGPROC on standard output. */
bool sino_write_pulsar(const char *path, const SinoRecording *recording, SinoError *error);

/* What a perfect search would report, under the names that a detection has. */
JsonObject *sino_pulsar_truth(const SinoRecording *recording);

/* Writes DXchange, with ten flats and ten darks. */
bool sino_write_scan(const char *path, const SinoPhantomScan *scan, SinoError *error);

/* Sends the same to sino://HOST:PORT. `truth` is from sino_scan_truth(). */
bool sino_send_scan(const char *address, const SinoPhantomScan *scan, JsonObject *truth,
                    double views_per_s, SinoError *error);

/* Writes the volume that the last view sees, as a TIFF like a reconstruction's. `has_size` says
 * that lengths are in mm. */
bool sino_write_phantom(const char *path, const SinoPhantomScan *scan, bool has_size,
                        SinoError *error);

/* The geometry, the phantom, its defects, and the options that reconstruct it. `volume` and
 * `vectors`, which may be NULL, are the paths of those files. */
JsonObject *sino_scan_truth(const SinoPhantomScan *scan, bool has_size, const char *volume,
                            const char *vectors);
