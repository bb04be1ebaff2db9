#include "job/settings.h"

enum {
  RADIO_HEADER = SINO_OF_RADIO_SOURCE | SINO_OF_INFO_COMMAND,
  CT_HEADER = SINO_OF_CT_SOURCE | SINO_OF_INFO_COMMAND,
};

static const SinoOptionSpec SPECS[SINO_SETTING_COUNT] = {
    [SINO_SET_INPUT] = {"input", SINO_OF_SOURCES, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                        "The file to read. A radio stream may be - for standard input"},
    [SINO_SET_OUT] = {"out", SINO_OF_FILE_SINK, SINO_OPTION_TEXT, "DIR", "sinoflow-results", 0, 0,
                      "The folder for results. Earlier ones in it move to DIR/earlier"},
    [SINO_SET_OVERWRITE] = {"overwrite", SINO_OF_FILE_SINK, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                            "Delete the earlier results instead"},
    [SINO_SET_PUBLISH] = {"publish", SINO_OF_ZMQ_SINK, SINO_OPTION_TEXT, "ENDPOINT", NULL, 0, 0,
                          "Publish on this ZeroMQ address, such as tcp://127.0.0.1:5556"},
    [SINO_SET_BACKEND] = {"backend", SINO_OF_SOURCES, SINO_OPTION_CHOICE, "auto|cuda|cpu", "auto",
                          0, 0, "Where the kernels run"},
    [SINO_SET_MEMORY] = {"memory", SINO_OF_SOURCES, SINO_OPTION_BYTES, "SIZE", NULL, 0x1p20, 0x1p50,
                         "The most that the plan may take (default: half of the device's)"},
    [SINO_SET_PACE] = {"pace", SINO_OF_SOURCES, SINO_OPTION_NUMBER, "X", NULL, 1e-3, 1e9,
                       "Read at X times real time (default: as fast as possible)"},

    [SINO_SET_DM] = {"dm", SINO_OF_DEDISPERSE, SINO_OPTION_RANGE, "DM[:HIGH]", NULL, 0, 1e5,
                     "Dispersion measure in pc/cm^3. Not needed for a dedispersed series"},
    [SINO_SET_SPIN] = {"spin", SINO_OF_HOUGH, SINO_OPTION_RANGE, "LOW:HIGH", "1:800", 1e-3, 1e6,
                       "Spin frequencies in Hz, of the fundamental"},
    [SINO_SET_PB] = {"pb", SINO_OF_HOUGH, SINO_OPTION_DURATION_RANGE, "LOW:HIGH", NULL, 1, 1e9,
                     "Orbital periods (default: half to four windows, and at least 30m:4h)"},
    [SINO_SET_A1_MAX] =
        {"a1-max", SINO_OF_HOUGH, SINO_OPTION_NUMBER, "LTS", NULL, 0, 1e4,
         "The largest projected orbit in light seconds. 0 searches for isolated pulsars"},
    [SINO_SET_COMPANION_MAX] =
        {"companion-max", SINO_OF_HOUGH, SINO_OPTION_NUMBER, "MSUN", NULL, 0, 1e3,
         "The heaviest companion in solar masses (default: 0.2, unless a1-max is given)"},
    [SINO_SET_HARMONICS] = {"harmonics", SINO_OF_HOUGH, SINO_OPTION_INTEGER, "N", "8", 1, 32,
                            "The most harmonics to sum"},
    [SINO_SET_FALSE_ALARMS] = {"false-alarms", SINO_OF_HOUGH, SINO_OPTION_NUMBER, "N", "0.01",
                               1e-30, 100,
                               "Detections that noise may give in a window, over all trials"},
    [SINO_SET_WINDOW_S] =
        {"window", SINO_OF_DPS, SINO_OPTION_DURATION, "DURATION", NULL, 1e-3, 1e8,
         "How much is searched at once (default: a whole file. A stream must give it)"},
    [SINO_SET_HOP_S] = {"hop", SINO_OF_DPS, SINO_OPTION_DURATION, "DURATION", NULL, 1e-3, 1e8,
                        "The time between searches (default: an eighth of the window)"},
    [SINO_SET_INF] = {"inf", RADIO_HEADER, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                      "The PRESTO header of a bare series (default: beside the .dat)"},
    [SINO_SET_TSAMP] = {"tsamp", RADIO_HEADER, SINO_OPTION_DURATION, "DURATION", NULL, 1e-9, 1e4,
                        "Header: the sampling interval, such as 64us"},
    [SINO_SET_TSTART] = {"tstart", RADIO_HEADER, SINO_OPTION_NUMBER, "MJD", NULL, 0, 1e6,
                         "Header: the time of the first sample"},
    [SINO_SET_NCHANS] = {"nchans", RADIO_HEADER, SINO_OPTION_INTEGER, "N", NULL, 1, 65536,
                         "Header: the number of channels"},
    [SINO_SET_FCH1] = {"fch1", RADIO_HEADER, SINO_OPTION_NUMBER, "MHZ", NULL, 1e-3, 1e7,
                       "Header: the first channel's centre"},
    [SINO_SET_FOFF] = {"foff", RADIO_HEADER, SINO_OPTION_NUMBER, "MHZ", NULL, -1e6, 1e6,
                       "Header: the step from channel to channel"},
    [SINO_SET_NBITS] = {"nbits", RADIO_HEADER, SINO_OPTION_CHOICE, "1|2|4|8|16|32", NULL, 0, 0,
                        "Header: bits in a sample"},
    [SINO_SET_SIGNED] = {"signed", RADIO_HEADER, SINO_OPTION_CHOICE, "no|yes", NULL, 0, 0,
                         "Header: whether 8 and 16-bit samples are signed"},
    [SINO_SET_NIFS] = {"nifs", RADIO_HEADER, SINO_OPTION_INTEGER, "N", NULL, 1, 4,
                       "Header: the number of polarisation products"},
    [SINO_SET_SUM_IFS] = {"sum-ifs", RADIO_HEADER, SINO_OPTION_INTEGER, "N", NULL, 1, 4,
                          "How many of them to add: 1 for Stokes IQUV (default: 2, for AABB)"},
    [SINO_SET_TIME_FRAME] = {"time-frame", RADIO_HEADER, SINO_OPTION_CHOICE,
                             "topocentric|barycentric", NULL, 0, 0,
                             "Header: the frame of the sample times"},
    [SINO_SET_TARGET] = {"target", RADIO_HEADER, SINO_OPTION_TEXT, "NAME", NULL, 0, 0,
                         "Header: the name of the target"},
    [SINO_SET_BEAM] = {"beam", RADIO_HEADER, SINO_OPTION_INTEGER, "N", NULL, 0, 1e9,
                       "Header: the beam's number"},
    [SINO_SET_RA] = {"ra", RADIO_HEADER, SINO_OPTION_HOUR_ANGLE, "H:M:S", NULL, 0, 360,
                     "Header: J2000 right ascension. A bare number is degrees"},
    [SINO_SET_DEC] = {"dec", RADIO_HEADER, SINO_OPTION_ANGLE, "D:M:S", NULL, -90, 90,
                      "Header: J2000 declination"},

    [SINO_SET_CENTER] =
        {"center", SINO_OF_RECONSTRUCT, SINO_OPTION_NUMBER, "COLUMN", NULL, -1e5, 1e5,
         "The axis's column, from 0 at the first pixel's centre (default: the middle)"},
    [SINO_SET_SIZE] = {"size", SINO_OF_RECONSTRUCT, SINO_OPTION_INTEGER, "N", NULL, 1, 16384,
                       "Voxels along a slice's side (default: enough for the detector's width)"},
    [SINO_SET_PIXEL] = {"pixel", SINO_OF_RECONSTRUCT, SINO_OPTION_NUMBER, "MM", NULL, 1e-9, 1e3,
                        "A detector pixel's size. With it, values are per mm and not per pixel"},
    [SINO_SET_VOXEL] = {"voxel", SINO_OF_RECONSTRUCT, SINO_OPTION_NUMBER, "MM", NULL, 1e-9, 1e3,
                        "A voxel's side within a slice (default: the pixel's)"},
    [SINO_SET_WINDOW_VIEWS] = {"window", SINO_OF_WINDOW, SINO_OPTION_INTEGER, "VIEWS", NULL, 1,
                               32768, "How many views make a volume (default: a whole file)"},
    [SINO_SET_HOP_VIEWS] = {"hop", SINO_OF_WINDOW, SINO_OPTION_INTEGER, "VIEWS", NULL, 1, 1e9,
                            "The views between updates (default: an eighth of the window)"},
    [SINO_SET_ANGLES] = {"angles", CT_HEADER, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                         "A text file with each view's angle in degrees"},
    [SINO_SET_ANGLE_STEP] = {"angle-step", CT_HEADER, SINO_OPTION_NUMBER, "DEG", NULL, -360, 360,
                             "The turn from one view to the next"},
    [SINO_SET_ANGLE_START] = {"angle-start", CT_HEADER, SINO_OPTION_NUMBER, "DEG", "0", -1e6, 1e6,
                              "The first view's angle, with angle-step"},
    [SINO_SET_VALUES] = {"values", CT_HEADER, SINO_OPTION_CHOICE, "counts|attenuation", "counts", 0,
                         0, "What the frames hold"},
    [SINO_SET_FLAT] = {"flat", CT_HEADER, SINO_OPTION_TEXT, "FILE|COUNTS", NULL, 0, 0,
                       "Flat frames in another file, or the counts of an open pixel"},
    [SINO_SET_DARK] = {"dark", CT_HEADER, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                       "Dark frames in another file"},
    [SINO_SET_FRAME_RATE] = {"frame-rate", SINO_OF_CT_SOURCE, SINO_OPTION_NUMBER, "HZ", "100", 1e-3,
                             1e7, "Views in a second of real time, for pace"},
    [SINO_SET_DISPLAY] = {"display", SINO_OF_CT_COMMAND, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                          "Show the preview on this machine's screen"},

    [SINO_SET_JSON] = {"json", SINO_OF_INFO_COMMAND, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                       "Print one JSON object"},
};

SinoOptions *sino_settings_new(void) {
  return sino_options_new(SPECS, SINO_SETTING_COUNT);
}

const char *sino_job_name(SinoJobKind kind) {
  return kind == SINO_JOB_PULSAR ? "pulsar" : "ct";
}

unsigned sino_job_owners(SinoJobKind kind) {
  return kind == SINO_JOB_PULSAR ? SINO_OF_PULSAR : SINO_OF_CT;
}
