/* Each kernel as its definition, in float64 on the host. They are slow, and share no code with
 * either backend: tests and benchmarks check results against them. */
#pragma once

#include "device/api.h"

SINO_BEGIN_DECLS

double sino_reference_half(uint16_t bits);

/* The power of `count` samples at `cycles` per sample. */
double sino_reference_power(const float *samples, size_t count, double cycles);

/* The sinusoid that best fits `count` samples under a Hann window, within half a bin of `cycles`
 * per sample. Its phase is that of a cosine, at the first sample. */
typedef struct {
  double cycles, amplitude, phase_rad;
} SinoReferenceLine;
SinoReferenceLine sino_reference_line(const float *samples, size_t count, double cycles);

/* The finite values of a box, which may reach beyond `image`. All are 0 if there are none. */
typedef struct {
  double count, mean, variance;
} SinoReferenceBox;
SinoReferenceBox sino_reference_box(const float *image, int rows, int columns, int top, int left,
                                    int height, int width);

/* One sample of `channels` as [channel][spectrum], less its spectrum's mean. Zeros take no part. */
double sino_reference_zero_dm(const float *channels, size_t spectra, size_t nchans, size_t channel,
                              size_t spectrum);

/* One dedispersed sample of `channels` as [channel][spectrum]. Later spectra count as zeros. */
double sino_reference_dedisperse(const float *channels, size_t spectra, const double *channel_mhz,
                                 size_t nchans, double tsamp_s, double dm, size_t sample);

/* The same along given delays. */
double sino_reference_delayed_sum(const float *channels, size_t spectra, const uint32_t *delays,
                                  size_t nchans, size_t sample);

/* The S/N of a Gaussian pulse along given delays, over that along the nearest ones. The pulse has
 * this full width at half maximum, and is matched at its true time. */
double sino_reference_pulse_kept(const uint32_t *delays, const double *channel_mhz, size_t nchans,
                                 double tsamp_s, double dm, double width_s);

/* The sum over rows and harmonics of a half-float spectrum, along bin + offsets[row]. */
double sino_reference_track_sum(const uint16_t *power, size_t rows, size_t bins, int harmonics,
                                size_t bin, const int32_t *offsets);

/* The votes for the track y = a + p cos(c x) - q sin(c x) in an image of [x][y]: the bright pixels
 * on it, and between it and the track of `c_before`. It is -1 if either track comes so near the
 * border of two pixels that float32 could take the other. */
int sino_reference_votes(const bool *bright, int xs, int ys, int a, int p, int q, double c,
                         double c_before);

double sino_reference_attenuation(double counts, double flat, double dark);

/* The ramp-filtered row at `column`, where the row continues with its edge values for ever. */
double sino_reference_ramp(const double *row, int columns, int column);

/* A view's value at a detector column. */
typedef double (*SinoReferenceRow)(const void *user, size_t view, int column);

/* One voxel of a parallel backprojection. `x` and `y` are in detector pixels from the axis. */
double sino_reference_backproject(SinoReferenceRow row, const void *user, const double *angles_rad,
                                  const double *weights, size_t views, double center, double x,
                                  double y);

SINO_END_DECLS
