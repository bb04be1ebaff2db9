/* Probabilities of noise, as natural logarithms so that they never underflow. */
#pragma once

#include "device/api.h"

SINO_BEGIN_DECLS

/* The chance that a sum of `terms` noise powers, each of mean 1, exceeds `sum`. */
double sino_log_chance(double sum, double terms);

/* The sum whose sino_log_chance() is `log_chance`, or `terms` if that is more. */
double sino_sum_for_chance(double log_chance, double terms);

/* The chance that `votes` or more of `cells` are bright, when each is with chance `share`. */
double sino_log_vote_chance(double votes, double cells, double share);

/* The largest share, up to `most`, whose sino_log_vote_chance() is at most `log_chance`. */
double sino_share_for_chance(double log_chance, double votes, double cells, double most);

/* The fewest votes whose sino_log_vote_chance() is at most `log_chance`. */
double sino_votes_for_chance(double log_chance, double cells, double share);

/* The Gaussian deviation, 0 or more, that is as unlikely as an event of which noise gives
 * exp(`log_expected`) on average. */
double sino_sigma(double log_expected);

SINO_END_DECLS
