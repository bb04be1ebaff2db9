/* Probabilities of noise, as natural logarithms so that they never underflow. */
#pragma once

#include "device/api.h"

SINO_BEGIN_DECLS

/* The chance that a sum of `terms` noise powers, each of mean 1, exceeds `sum`. */
double sino_log_chance(double sum, double terms);

/* The sum whose sino_log_chance() is `log_chance`, or `terms` if that is more. */
double sino_sum_for_chance(double log_chance, double terms);

/* The Gaussian deviation, 0 or more, that is as unlikely as an event of which noise gives
 * exp(`log_expected`) on average. */
double sino_sigma(double log_expected);

SINO_END_DECLS
