/* The paper's serial method. Its loops go over x, c, the polar pair and y, in that order, so there
 * is one sine and cosine for each x and c. Each height is stored for the next c to fill from.
 *
 * The paper suggests sharing the loop over x among threads, but those would race for the votes. So
 * each thread runs all the loops, for its own range of q. */
#include "baselines/voting_backend.h"

#include <omp.h>
#include <stdlib.h>

static void vote(SinoBallot ballot, int first_q, int end_q, int *heights) {
  const SinoTile *tile = &ballot.tile;
  ballot.a_stride = 1; /* as it is already, but the compiler gains from knowing */
  for (int x = 0; x < ballot.xs; x++)
    for (int c = -1; c < tile->side; c++) {
      SinoTurn turn = sino_turn(tile, c, x);
      int *before = heights + (ptrdiff_t)first_q * tile->side;
      for (int q = first_q; q < end_q; q++)
        for (int p = 0; p < tile->side; p++, before++) {
          int height = sino_height(tile, turn, p, q);
          if (c >= 0)
            sino_cast_row(&ballot, sino_firsts_of(&ballot, x), sino_votes_along_a(&ballot, c, p, q),
                          sino_fill(tile, height, *before));
          *before = height;
        }
    }
}

bool sino_vote_on_host(const SinoBallot *ballot, bool threaded, SinoError *error) {
  int side = ballot->tile.side, parts = threaded ? omp_get_max_threads() : 1;
  int *heights = sino_calloc((size_t)side * (size_t)side, sizeof *heights, error);
  if (!heights)
    return false;
#pragma omp parallel for if (threaded)
  for (int part = 0; part < parts; part++)
    vote(*ballot, side * part / parts, side * (part + 1) / parts, heights);
  free(heights);
  return true;
}
