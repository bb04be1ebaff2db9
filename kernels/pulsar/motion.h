/* The coordinates in which orbits are fitted. Private to the kernel library.
 *
 * With τ measured from the window's middle, phase is
 *
 *     f τ + a (1 - cos ωτ) / ω² + j (ωτ - sin ωτ) / ω³
 *
 * so f, a and j are the frequency there and its first two derivatives. Phase is linear in those
 * three and nearly so in ω², even over a sliver of an orbit, where period and size trade off along
 * a curve. */
#pragma once

#include "pulsar/orbit.h"

SINO_BEGIN_DECLS

enum { SINO_FREQUENCY, SINO_ACCELERATION, SINO_JERK, SINO_RATE_SQUARED, SINO_COORDINATES };

typedef struct {
  double at[SINO_COORDINATES];
} SinoMotion;

typedef struct {
  double at[SINO_COORDINATES][SINO_COORDINATES];
} SinoMatrix;

/* The factors of a and j above, and their derivatives by ω². */
typedef struct {
  double even, odd, even_change, odd_change;
} SinoShapes;

SinoShapes sino_motion_shapes(double rate, double tau);

SinoMotion sino_motion_of(const SinoOrbit *orbit, double span_s);
SinoOrbit sino_motion_orbit(const SinoMotion *motion, double span_s);

/* Moves `motion` to a nearby one within `bounds`, of the same frequency. */
void sino_motion_confine(SinoMotion *motion, const SinoOrbitBounds *bounds);

/* Writes a matrix S such that S g, for g of unit Gaussians, is a step in which each of the four
 * independent directions changes the phase within a segment by `turns` rms. No direction's step
 * goes far beyond `bounds`. S Sᵀ is also the covariance of a fit that is as tight as that. */
SinoMatrix sino_motion_steps(const SinoMotion *motion, const SinoOrbitBounds *bounds, double span_s,
                             size_t segments, double turns);

SINO_END_DECLS
