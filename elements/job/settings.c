#include "job/settings.h"

enum {
  RADIO_HEADER = SINO_OF_RADIO_SOURCE | SINO_OF_RADIO_NET | SINO_OF_INFO_COMMAND,
  ANY_SOURCE = SINO_OF_SOURCES | SINO_OF_DRAW_SOURCE | SINO_OF_PHANTOM_SOURCE,
  CT_FILE = SINO_OF_CT_SOURCE | SINO_OF_INFO_COMMAND,
  CT_HEADER = CT_FILE | SINO_OF_CAMERA | SINO_OF_CT_NET,
  SLICE_PLACE = SINO_OF_PREVIEW | SINO_OF_CT_FILES | SINO_IS_LIVE,
};

static const SinoOptionSpec SPECS[SINO_SETTING_COUNT] = {
    [SINO_SET_INPUT] = {"input",
                        SINO_OF_RADIO_SOURCE | SINO_OF_CT_SOURCE | SINO_OF_NET |
                            SINO_OF_MERGE_COMMAND,
                        SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                        "The file to read, or a stream's address. Radio files may be several, "
                        "divided by commas, or - for "
                        "standard input"},
    [SINO_SET_OUT] = {"out", SINO_OF_SINKS & ~SINO_OF_MONITOR_SINK, SINO_OPTION_TEXT, "DIR",
                      SINO_DEFAULT_OUT, 0, 0,
                      "The folder for results. Earlier ones in it move to DIR/earlier"},
    [SINO_SET_OVERWRITE] = {"overwrite", SINO_OF_FILE_SINK, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                            "Delete the earlier results instead"},
    [SINO_SET_PUBLISH] = {"publish", SINO_OF_ZMQ_SINK | SINO_MAY_BE_OFF, SINO_OPTION_TEXT,
                          "ENDPOINT", NULL, 0, 0,
                          "Publish on this ZeroMQ address, such as tcp://127.0.0.1:5556"},
    [SINO_SET_REPLAY] = {"replay", SINO_OF_ZMQ_SINK, SINO_OPTION_TEXT, "ENDPOINT", NULL, 0, 0,
                         "Serve the journal to archivers here (default: the port after publish's)"},
    [SINO_SET_LINGER] = {"linger", SINO_OF_ZMQ_SINK, SINO_OPTION_DURATION, "DURATION", "0", 0, 1e8,
                         "At the end, wait up to this long for archivers to pull everything"},
    [SINO_SET_RETAIN] = {"retain", SINO_OF_ZMQ_SINK, SINO_OPTION_DURATION, "DURATION", "30d", 1e-3,
                         1e10, "How long the journal keeps a record"},
    [SINO_SET_JOURNAL_SIZE] = {"journal-size", SINO_OF_ZMQ_SINK, SINO_OPTION_BYTES, "SIZE", "1G",
                               0x1p16, 0x1p44, "Beyond this, the journal's oldest records expire"},
    [SINO_SET_KEY] = {"key", SINO_OF_ZMQ_SINK, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                      "Encrypt both sockets with this secret key, from keygen"},
    [SINO_SET_ALLOW] = {"allow", SINO_OF_ZMQ_SINK, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                        "The public keys of the clients to admit"},
    [SINO_SET_INSECURE] = {"insecure", SINO_OF_ZMQ_SINK | SINO_OF_NET, SINO_OPTION_FLAG, NULL,
                           "false", 0, 0, "Let other machines connect without keys"},
    [SINO_SET_BACKEND] = {"backend", ANY_SOURCE | SINO_OF_MERGE_COMMAND, SINO_OPTION_CHOICE,
                          "auto|cuda|cpu", "auto", 0, 0, "Where the kernels run"},
    [SINO_SET_MEMORY] = {"memory", ANY_SOURCE | SINO_OF_MERGE_COMMAND, SINO_OPTION_BYTES, "SIZE",
                         NULL, 0x1p20, 0x1p50,
                         "The most that the plan may take (default: half of the device's)"},
    [SINO_SET_PACE] = {"pace", SINO_OF_RADIO_SOURCE | SINO_OF_CT_SOURCE, SINO_OPTION_NUMBER, "X",
                       NULL, 1e-3, 1e9, "Read at X times real time (default: as fast as possible)"},
    [SINO_SET_SHARD] = {"shard", SINO_OF_SOURCES, SINO_OPTION_TEXT, "I/N|auto", NULL, 0, 0,
                        "Do part I of N, counting from 0. auto takes the rank from MPI or Slurm"},
    [SINO_SET_SHARDS] = {"merge", SINO_OF_HOUGH | SINO_OF_SLAB_SOURCE, SINO_OPTION_TEXT, "DIR,...",
                         NULL, 0, 0, "Merge the shards in these folders, divided by commas"},
    [SINO_SET_MONITOR] =
        {"monitor", SINO_OF_MONITOR_SINK | SINO_MAY_BE_OFF, SINO_OPTION_INTEGER, "PORT", NULL, 0,
         65535, "Serve a live page and /metrics on this port of 127.0.0.1. 0 takes a free one"},

    [SINO_SET_PLAN] = {"plan", SINO_OF_JOB_COMMANDS, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                       "Print the plan, its cost and its memory, and stop"},
    [SINO_SET_CONTROL] =
        {"control", SINO_OF_JOB_COMMANDS, SINO_OPTION_TEXT, "PATH", NULL, 0, 0,
         "The socket for `sinoflow control` (default for a live input: OUT/control.sock)"},
    [SINO_SET_ON_DETECTION] =
        {"on-detection", SINO_OF_EXEC_SINK | SINO_MAY_BE_OFF, SINO_OPTION_TEXT, "PROGRAM", NULL, 0,
         0, "Run this for each new detection, with its JSON on standard input and no shell"},
    [SINO_SET_ON_DETECTION_TIMEOUT] = {"on-detection-timeout", SINO_OF_EXEC_SINK,
                                       SINO_OPTION_DURATION, "DURATION", "30s", 1e-3, 1e7,
                                       "End a run of that program after this long"},
    [SINO_SET_ON_DETECTION_JOBS] = {"on-detection-jobs", SINO_OF_EXEC_SINK, SINO_OPTION_INTEGER,
                                    "N", "4", 1, 256, "The most runs of it at once"},
    [SINO_SET_ON_DETECTION_QUEUE] =
        {"on-detection-queue", SINO_OF_EXEC_SINK, SINO_OPTION_INTEGER, "N", "1000", 0, 1e6,
         "The most detections that wait for a run. More are skipped, and counted"},

    [SINO_SET_SOCKET] =
        {"socket", SINO_OF_NET, SINO_OPTION_CHOICE, "pull|sub", "pull", 0, 0,
         "How to receive a ZeroMQ stream: from a sender that pushes, or one that publishes"},
    [SINO_SET_BIND] = {"bind", SINO_OF_NET, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                       "Bind the stream's address, for a sender that connects"},
    [SINO_SET_FORWARD] = {"forward", SINO_OF_NET, SINO_OPTION_TEXT, "ENDPOINT", NULL, 0, 0,
                          "Push each of the stream's messages on from here, unchanged"},
    [SINO_SET_BUFFER] = {"buffer", SINO_OF_NET, SINO_OPTION_BYTES, "SIZE", "256M", 0x1p16, 0x1p40,
                         "Room for the stream's messages while the pipeline is busy"},
    [SINO_SET_OVERLOAD] = {"overload", SINO_OF_NET, SINO_OPTION_CHOICE, "shed|wait", "shed", 0, 0,
                           "When that is full: drop the oldest data, or hold up the sender"},
    [SINO_SET_OBSERVATIONS] = {"observations", SINO_OF_NET | SINO_OF_CAMERA, SINO_OPTION_INTEGER,
                               "N", NULL, 1, 1e15,
                               "End after this many of a stream's observations (default: never)"},

    [SINO_SET_REORDER] = {"reorder", SINO_OF_RADIO_NET, SINO_OPTION_INTEGER, "N", "64", 1, 1024,
                          "The messages that may overtake one before it counts as lost"},
    [SINO_SET_REORDER_WAIT] = {"reorder-wait", SINO_OF_RADIO_NET, SINO_OPTION_DURATION, "DURATION",
                               "0.1", 0, 1e6, "The longest that they wait for it"},
    [SINO_SET_COUNTER_ORDER] = {"counter-order", SINO_OF_RADIO_NET, SINO_OPTION_CHOICE,
                                "little|big", "little", 0, 0,
                                "The byte order of a datagram's sample counter"},
    [SINO_SET_COUNTER_OFFSET] = {"counter-offset", SINO_OF_RADIO_NET, SINO_OPTION_INTEGER, "BYTES",
                                 "0", 0, 4096, "Where that counter is in the datagram"},
    [SINO_SET_HEADER_BYTES] = {"header-bytes", SINO_OF_RADIO_NET, SINO_OPTION_INTEGER, "BYTES",
                               NULL, 8, 8192,
                               "Where its spectra start (default: after the counter)"},

    [SINO_SET_DM] = {"dm", SINO_OF_DEDISPERSE, SINO_OPTION_RANGE, "DM[:HIGH]", NULL, 0, 1e5,
                     "Dispersion measure in pc/cm^3. Not needed for a dedispersed series"},
    [SINO_SET_DM_TRIALS] =
        {"dm-trials", SINO_OF_DEDISPERSE, SINO_OPTION_INTEGER, "N", NULL, 1, 20000,
         "Evenly spaced DMs in the range (default: as close as the harmonics need)"},
    [SINO_SET_SUBBANDS] =
        {"subbands", SINO_OF_DEDISPERSE, SINO_OPTION_CHOICE, "auto|off|on", "auto", 0, 0,
         "Let DMs share sums. auto does if the fastest spin keeps 97% of its S/N"},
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
    [SINO_SET_CANDIDATES] =
        {"candidates", SINO_OF_HOUGH, SINO_OPTION_INTEGER, "N", "10000", 0, 50000,
         "About how many faint tracks in a window get a coherent search, at most"},
    [SINO_SET_STATISTIC] =
        {"statistic", SINO_OF_HOUGH, SINO_OPTION_CHOICE, "power|votes", "power", 0, 0,
         "What a track adds up: each cell's power, or a vote for each bright cell"},
    [SINO_SET_ZAP] = {"zap", SINO_OF_DPS, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                      "Frequencies to ignore: a .birds, .zaplist or .zap file"},
    [SINO_SET_MASK] = {"mask", SINO_OF_CLEAN, SINO_OPTION_CHOICE, "off|on", "on", 0, 0,
                       "Mask interference in time and channel"},
    [SINO_SET_ZERO_DM] = {"zero-dm", SINO_OF_CLEAN, SINO_OPTION_CHOICE, "auto|off|on", "auto", 0, 0,
                          "Remove what all channels share"},
    [SINO_SET_KNOWN] = {"known", SINO_OF_REFINE, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                        "Pulsars to label as known: .par files, or a list"},
    [SINO_SET_SITE] = {"site", SINO_OF_REFINE, SINO_OPTION_TEXT, "NAME|LAT,LON,M", NULL, 0, 0,
                       "The telescope's place, for barycentric results"},
    [SINO_SET_SAVE_SERIES] = {"save-series", SINO_OF_REFINE, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                              "Save the dedispersed window behind each detection as ID.tim"},
    [SINO_SET_DOWNSAMPLE] = {"downsample", SINO_OF_DEDISPERSE, SINO_OPTION_INTEGER, "N", NULL, 1,
                             64, "Samples to add into one (default: 1, or as few as fit)"},
    [SINO_SET_SERIES_BITS] = {"series-bits", SINO_OF_DEDISPERSE, SINO_OPTION_CHOICE, "32|8", NULL,
                              0, 0, "Bits in which the window is kept (default: 32 if they fit)"},
    [SINO_SET_WINDOW_S] =
        {"window", SINO_OF_DPS, SINO_OPTION_DURATION, "DURATION", NULL, 1e-3, 1e8,
         "How much is searched at once (default: a whole file. A stream must give it)"},
    [SINO_SET_HOP_S] = {"hop", SINO_OF_DPS, SINO_OPTION_DURATION, "DURATION", NULL, 1e-3, 1e8,
                        "The time between searches (default: an eighth of the window)"},
    [SINO_SET_INF] = {"inf", RADIO_HEADER, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                      "The PRESTO header of a bare series (default: beside the .dat)"},
    [SINO_SET_TSAMP] = {"tsamp", RADIO_HEADER | SINO_OF_DRAW_SOURCE, SINO_OPTION_DURATION,
                        "DURATION", NULL, 1e-9, 1e4, "Header: the sampling interval, such as 64us"},
    [SINO_SET_TSTART] = {"tstart", RADIO_HEADER, SINO_OPTION_NUMBER, "MJD", NULL, 0, 1e6,
                         "Header: the time of the first sample"},
    [SINO_SET_NCHANS] = {"nchans", RADIO_HEADER, SINO_OPTION_INTEGER, "N", NULL, 1, 65536,
                         "Header: the number of channels"},
    [SINO_SET_FCH1] = {"fch1", RADIO_HEADER, SINO_OPTION_NUMBER, "MHZ", NULL, 1e-3, 1e7,
                       "Header: the first channel's centre"},
    [SINO_SET_FOFF] = {"foff", RADIO_HEADER, SINO_OPTION_NUMBER, "MHZ", NULL, -1e6, 1e6,
                       "Header: the step from channel to channel"},
    [SINO_SET_REFDM] = {"refdm", RADIO_HEADER, SINO_OPTION_NUMBER, "DM", NULL, 0, 1e5,
                        "Header: the DM at which a series was dedispersed"},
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

    [SINO_SET_GEOMETRY] =
        {"geometry", CT_HEADER, SINO_OPTION_CHOICE, "parallel|cone|helical", NULL, 0, 0,
         "The beam. A fan is a cone of one row (default: the file's, or what other options imply)"},
    [SINO_SET_VECTORS] =
        {"vectors", CT_HEADER, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
         "Twelve numbers for each view: source, detector centre, column step and row step"},
    [SINO_SET_SOURCE_AXIS] = {"source-axis", CT_HEADER, SINO_OPTION_NUMBER, "MM", NULL, 1e-6, 1e9,
                              "From the source to the axis"},
    [SINO_SET_SOURCE_DETECTOR] = {"source-detector", CT_HEADER, SINO_OPTION_NUMBER, "MM", NULL,
                                  1e-6, 1e9, "From the source to the detector"},
    [SINO_SET_PIXEL] = {"pixel", CT_HEADER, SINO_OPTION_NUMBER, "MM", NULL, 1e-9, 1e3,
                        "A detector pixel's size. With it, values are per mm and not per pixel"},
    [SINO_SET_PITCH] = {"pitch", CT_HEADER, SINO_OPTION_NUMBER, "P", NULL, -4, 4,
                        "The source's rise in a turn, over the detector's height at the axis"},
    [SINO_SET_TILT] =
        {"tilt", CT_HEADER, SINO_OPTION_NUMBER, "DEG", NULL, -45, 45,
         "The axis's lean on the detector, positive if its column grows with the row"},
    [SINO_SET_CENTER_ROW] = {"center-row", CT_HEADER, SINO_OPTION_NUMBER, "ROW", NULL, -1e5, 1e5,
                             "The row of the central ray (default: the middle)"},
    [SINO_SET_ANGLES] = {"angles", CT_HEADER, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                         "A text file with each view's angle in degrees"},
    [SINO_SET_ANGLE_STEP] = {"angle-step", CT_HEADER, SINO_OPTION_NUMBER, "DEG", NULL, -360, 360,
                             "The turn from one frame number to the next"},
    [SINO_SET_ANGLE_START] = {"angle-start", CT_HEADER, SINO_OPTION_NUMBER, "DEG", "0", -1e6, 1e6,
                              "The first view's angle, with angle-step"},
    [SINO_SET_VALUES] = {"values", CT_HEADER, SINO_OPTION_CHOICE, "counts|attenuation", "counts", 0,
                         0, "What the frames hold"},
    [SINO_SET_FLAT] = {"flat", CT_HEADER, SINO_OPTION_TEXT, "FILE|COUNTS", NULL, 0, 0,
                       "Flat frames in another file or folder, or the counts of an open pixel"},
    [SINO_SET_DARK] = {"dark", CT_HEADER, SINO_OPTION_TEXT, "FILE|COUNTS", NULL, 0, 0,
                       "Dark frames in another file or folder, or the counts of an unlit pixel"},
    [SINO_SET_FRAME_RATE] = {"frame-rate", SINO_OF_CT_SOURCE | SINO_OF_CAMERA, SINO_OPTION_NUMBER,
                             "HZ", "100", 1e-3, 1e7, "Views in a second of real time, for pace"},
    [SINO_SET_FOLLOW] = {"follow", SINO_OF_CT_SOURCE, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                         "Read a folder's frames as the scanner writes them"},
    [SINO_SET_DATA_PATH] = {"data-path", CT_FILE, SINO_OPTION_TEXT, "DATASET", NULL, 0, 0,
                            "The frames in an HDF5 file (default: searched for)"},
    [SINO_SET_KEY_PATH] = {"key-path", CT_FILE, SINO_OPTION_TEXT, "DATASET", NULL, 0, 0,
                           "Their image keys: 0 for a view, 1 for a flat and 2 for a dark"},
    [SINO_SET_ANGLE_PATH] = {"angle-path", CT_FILE, SINO_OPTION_TEXT, "DATASET", NULL, 0, 0,
                             "Their angles"},
    [SINO_SET_ANGLE_ATTRIBUTE] =
        {"angle-attribute", SINO_OF_CT_NET, SINO_OPTION_TEXT, "NAME", NULL, 0, 0,
         "The attribute of an ADZMQ frame that holds its angle in degrees"},

    [SINO_SET_BIN] = {"bin", SINO_OF_CORRECT, SINO_OPTION_INTEGER, "N", "1", 1, 64,
                      "Average N by N pixels into one"},
    [SINO_SET_CROP] =
        {"crop", SINO_OF_CORRECT, SINO_OPTION_TEXT, "ROWS,COLUMNS", NULL, 0, 0,
         "Keep these pixels, as TOP:END,LEFT:END. The ends are left out, and any number may be"},
    [SINO_SET_DEAD_PIXELS] = {"dead-pixels", SINO_OF_CORRECT, SINO_OPTION_CHOICE, "off|on", "on", 0,
                              0, "Fill in dead pixels from their neighbours"},
    [SINO_SET_ZINGERS] = {"zingers", SINO_OF_CORRECT, SINO_OPTION_CHOICE, "off|on", "on", 0, 0,
                          "Remove the bright spots of stray photons"},
    [SINO_SET_PAGANIN] =
        {"paganin", SINO_OF_CORRECT, SINO_OPTION_NUMBER, "RATIO", NULL, 1e-3, 1e6,
         "Retrieve phase for this delta over beta. Needs energy, distance and pixel"},
    [SINO_SET_ENERGY] = {"energy", SINO_OF_CORRECT, SINO_OPTION_NUMBER, "KEV", NULL, 1e-2, 1e4,
                         "The photons' energy"},
    [SINO_SET_DISTANCE] = {"distance", SINO_OF_CORRECT, SINO_OPTION_NUMBER, "MM", NULL, 1e-6, 1e6,
                           "From the sample to the detector (default: a cone's)"},

    [SINO_SET_CENTER] =
        {"center", SINO_OF_WINDOW | SINO_IS_LIVE, SINO_OPTION_AUTO_NUMBER, "auto|COLUMN", "auto",
         -1e5, 1e5, "The axis's column on the whole detector, from 0 at the first pixel's centre"},
    [SINO_SET_RINGS] = {"rings", SINO_OF_WINDOW, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                        "Suppress rings"},
    [SINO_SET_WINDOW_VIEWS] =
        {"window", SINO_OF_WINDOW, SINO_OPTION_INTEGER, "VIEWS", NULL, 1, 32768,
         "How many views make a volume (default: a whole scan. A stream must give it)"},
    [SINO_SET_HOP_VIEWS] = {"hop", SINO_OF_WINDOW, SINO_OPTION_INTEGER, "VIEWS", NULL, 1, 1e9,
                            "The views between updates (default: an eighth of the window)"},

    [SINO_SET_SIZE] = {"size", SINO_OF_RECONSTRUCT, SINO_OPTION_INTEGER, "N", NULL, 1, 16384,
                       "Voxels along a slice's side (default: enough for the detector's width)"},
    [SINO_SET_SLICES] =
        {"slices", SINO_OF_RECONSTRUCT, SINO_OPTION_INTEGER, "N", NULL, 1, 1e6,
         "Slices about the middle (default: the detector's height, or a helix's length)"},
    [SINO_SET_VOXEL] = {"voxel", SINO_OF_RECONSTRUCT, SINO_OPTION_NUMBER, "MM", NULL, 1e-9, 1e3,
                        "A voxel's side (default: a pixel's, seen at the axis)"},
    [SINO_SET_METHOD] = {"method", SINO_OF_RECONSTRUCT, SINO_OPTION_CHOICE, "fbp|sart", "fbp", 0, 0,
                         "Filtered backprojection, or iteration with total variation"},
    [SINO_SET_FILTER] = {"filter", SINO_OF_RECONSTRUCT, SINO_OPTION_CHOICE,
                         "ramp|shepp-logan|cosine|hamming|hann|parzen", "ramp", 0, 0,
                         "The window on the ramp filter, from the sharpest to the smoothest"},
    [SINO_SET_ITERATIONS] = {"iterations", SINO_OF_RECONSTRUCT, SINO_OPTION_INTEGER, "N", "20", 1,
                             1e5, "SART's passes over the views of each window"},
    [SINO_SET_TV] =
        {"tv", SINO_OF_RECONSTRUCT, SINO_OPTION_NUMBER, "WEIGHT", "1", 0, 1e3,
         "Total variation's weight, where 1 suits the noise that is found. 0 turns it off"},

    [SINO_SET_SLICE] = {"slice", SLICE_PLACE, SINO_OPTION_AUTO_NUMBER, "auto|N", "auto", 0, 1e6,
                        "The slice to preview. auto is the middle"},
    [SINO_SET_SLICE_ROW] = {"slice-row", SLICE_PLACE, SINO_OPTION_AUTO_NUMBER, "auto|N", "auto", 0,
                            1e6, "The row of voxels to preview through all slices"},
    [SINO_SET_SLICE_COLUMN] = {"slice-column", SLICE_PLACE, SINO_OPTION_AUTO_NUMBER, "auto|N",
                               "auto", 0, 1e6,
                               "The column of voxels to preview through all slices"},
    [SINO_SET_BLACK] = {"black", SLICE_PLACE, SINO_OPTION_AUTO_NUMBER, "auto|VALUE", "auto", -1e9,
                        1e9, "The attenuation that the preview shows as black"},
    [SINO_SET_WHITE] = {"white", SLICE_PLACE, SINO_OPTION_AUTO_NUMBER, "auto|VALUE", "auto", -1e9,
                        1e9, "The attenuation that the preview shows as white"},
    [SINO_SET_DISPLAY] = {"display", SINO_OF_CT_COMMAND, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                          "Show the preview on this machine's screen"},

    [SINO_SET_DETECT] = {"detect", SINO_OF_DETECT, SINO_OPTION_TEXT, "void,inclusion,change", NULL,
                         0, 0, "The kinds of defect to report"},

    [SINO_SET_FORMAT] = {"format", SINO_OF_CT_FILES, SINO_OPTION_CHOICE, "tiff|hdf5|nrrd", "tiff",
                         0, 0, "The volume's file format"},
    [SINO_SET_SAVE_EVERY] = {"save-every", SINO_OF_CT_FILES, SINO_OPTION_INTEGER, "N", NULL, 1, 1e9,
                             "Keep every Nth window's volume, as a time series"},

    [SINO_SET_CASE] = {"case", SINO_OF_DRAW_SOURCE, SINO_OPTION_CHOICE, "narrow|wide", "narrow", 0,
                       0, "The defaults: one orbit of 47 Tuc R, or of J0737-3039A made circular"},
    [SINO_SET_SNR] = {"snr", SINO_OF_DRAW_SOURCE, SINO_OPTION_RANGE, "LOW:HIGH", "9:14", 0, 1e4,
                      "The S/N to inject, in steps of 1. 0 gives noise"},
    [SINO_SET_DRAWS] = {"draws", SINO_OF_DRAW_SOURCE, SINO_OPTION_INTEGER, "N", "20", 1, 1e6,
                        "Windows at each S/N"},
    [SINO_SET_SEED] = {"seed", SINO_OF_DRAW_SOURCE, SINO_OPTION_INTEGER, "N", "1", 0, 1e9,
                       "Picks the noise and the orbital phases"},
    [SINO_SET_PULSAR_F0] = {"pulsar-f0", SINO_OF_DRAW_SOURCE, SINO_OPTION_NUMBER, "HZ", NULL, 1e-3,
                            1e6, "The pulsar's spin frequency"},
    [SINO_SET_PULSAR_PB] = {"pulsar-pb", SINO_OF_DRAW_SOURCE, SINO_OPTION_DURATION, "DURATION",
                            NULL, 1, 1e9, "Its orbital period"},
    [SINO_SET_PULSAR_A1] = {"pulsar-a1", SINO_OF_DRAW_SOURCE, SINO_OPTION_NUMBER, "LTS", NULL, 0,
                            1e4, "Its projected orbit in light seconds"},
    [SINO_SET_DUTY] = {"duty", SINO_OF_DRAW_SOURCE, SINO_OPTION_NUMBER, "TURNS", "0.2", 0.002, 0.6,
                       "Its pulse's full width at half maximum"},
    [SINO_SET_ECCENTRICITY] = {"eccentricity", SINO_OF_DRAW_SOURCE, SINO_OPTION_NUMBER, "E", "0", 0,
                               0.9, "Its orbit's eccentricity"},
    [SINO_SET_ECLIPSE] = {"eclipse", SINO_OF_DRAW_SOURCE, SINO_OPTION_NUMBER, "SHARE", "0", 0, 1,
                          "The share of each orbit without pulses. The S/N is before it"},

    [SINO_SET_FRAMES] = {"frames", SINO_OF_PHANTOM_SOURCE, SINO_OPTION_INTEGER, "N", "10000", 1,
                         1e12, "How many frames to give"},
    [SINO_SET_FRAME_SIZE] = {"frame-size", SINO_OF_PHANTOM_SOURCE, SINO_OPTION_INTEGER, "N", "2048",
                             8, 8192, "Pixels along a frame's side"},
    [SINO_SET_PHANTOM_CONE] = {"cone", SINO_OF_PHANTOM_SOURCE, SINO_OPTION_FLAG, NULL, "false", 0,
                               0, "A cone of 28 degrees, in place of a parallel beam"},

    [SINO_SET_JSON] = {"json", SINO_OF_INFO_COMMAND | SINO_OF_SENSITIVITY_COMMAND, SINO_OPTION_FLAG,
                       NULL, "false", 0, 0, "Print JSON"},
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

/* The input and the shards are operands, but for a merge whose input has moved. */
bool sino_setting_is_offered(const SinoOptionSpec *spec, unsigned owners) {
  return (spec->owners & owners) && spec != &SPECS[SINO_SET_SHARDS] &&
         (spec != &SPECS[SINO_SET_INPUT] || (owners & SINO_OF_MERGE_COMMAND));
}

bool sino_input_is_network(const SinoOptions *settings) {
  const char *input = settings->at[SINO_SET_INPUT].text;
  return input && g_str_has_prefix(input + strspn(input, "abcdefghijklmnopqrstuvwxyz"), "://");
}

bool sino_input_is_live(const SinoOptions *settings) {
  const char *input = settings->at[SINO_SET_INPUT].text;
  return sino_input_is_network(settings) || settings->at[SINO_SET_FOLLOW].value != 0 ||
         (input && (g_str_equal(input, "-") || g_str_has_prefix(input, SINO_CAMERA_PREFIX)));
}
