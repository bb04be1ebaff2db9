/* What the methods of voting.h share. */
#pragma once

#include "baselines/voting.h"
#include "device/backend.h"

#include <math.h>

SINO_BEGIN_DECLS

enum { SINO_TURN_BITS = 20 };

/* All pointers are memory of whichever processor runs the method. */
typedef struct {
  SinoTile tile;
  int xs, ys, pixels;
  const int16_t *pixel_x, *pixel_y; /* of the bright pixels, by x and then y */
  const int32_t *first;             /* [x][ys + 1]: the first of those at or after a place */
  uint32_t *votes;
  int a_stride, p_stride, q_stride; /* c is always the slowest */
} SinoBallot;

bool sino_vote_on_host(const SinoBallot *ballot, bool threaded, SinoError *error);
void sino_vote_cuda(SinoQueue *queue, const SinoBallot *ballot, SinoVotingMethod method);

/* In fixed point. */
typedef struct {
  int32_t cosine, sine;
} SinoTurn;

/* The angle c x, for the tile's c number `index`. The libraries of a CPU and of a GPU round
 * differently, which would move votes. These series cost about as much, and round alike. */
SINO_INLINE SinoTurn sino_turn(const SinoTile *tile, int index, int x) {
  const uint32_t eighth = 1u << 29;
  const float one = 1 << SINO_TURN_BITS;
  uint32_t phase = (tile->c + (uint32_t)index * tile->c_step) * (uint32_t)x + eighth;
  float r = (float)((int32_t)(phase % (2 * eighth)) - (int32_t)eighth) * (float)(SINO_PI * 0x1p-31);
  float rr = r * r;
  float odd = fmaf(fmaf(fmaf(1.0f / 362880, rr, -1.0f / 5040), rr, 1.0f / 120), rr, -1.0f / 6);
  float even = fmaf(fmaf(fmaf(1.0f / 40320, rr, -1.0f / 720), rr, 1.0f / 24), rr, -0.5f);
  int32_t sine = (int32_t)rintf(one * fmaf(r * rr, odd, r));
  int32_t cosine = (int32_t)rintf(one * fmaf(rr, even, 1));
  int32_t sign = phase >> 31 ? -1 : 1;
  bool quarter = phase >> 30 & 1;
  SinoTurn turn = {sign * (quarter ? -sine : cosine), sign * (quarter ? cosine : sine)};
  return turn;
}

/* h, for p and q counted from the tile's corner. */
SINO_INLINE int sino_height(const SinoTile *tile, SinoTurn turn, int p, int q) {
  return ((tile->p + p) * turn.cosine - (tile->q + q) * turn.sine + (1 << (SINO_TURN_BITS - 1))) >>
         SINO_TURN_BITS;
}

/* The y at which the tile's first `a` gets a vote, from `low` to `high`. */
typedef struct {
  int low, high;
} SinoFill;

SINO_INLINE SinoFill sino_fill(const SinoTile *tile, int height, int before) {
  SinoFill fill = {tile->a + SINO_MIN(height, before + 1), tile->a + SINO_MAX(height, before - 1)};
  return fill;
}

SINO_INLINE uint32_t *sino_votes_along_a(const SinoBallot *ballot, int index, int p, int q) {
  size_t side = (size_t)ballot->tile.side;
  return ballot->votes + (size_t)index * side * side * side + (size_t)p * (size_t)ballot->p_stride +
         (size_t)q * (size_t)ballot->q_stride;
}

/* Casts one pixel's votes. */
SINO_INLINE void sino_cast(const SinoBallot *ballot, uint32_t *along_a, SinoFill fill, int y) {
  const int last = SINO_MIN(y - fill.low, ballot->tile.side - 1), stride = ballot->a_stride;
  for (int a = SINO_MAX(y - fill.high, 0); a <= last; a++)
#ifdef __CUDA_ARCH__
    atomicAdd(along_a + a * stride, 1u);
#else
    along_a[(ptrdiff_t)a * stride]++;
#endif
}

SINO_INLINE const int32_t *sino_firsts_of(const SinoBallot *ballot, int x) {
  return ballot->first + (size_t)x * (size_t)(ballot->ys + 1);
}

SINO_INLINE int sino_first_at(const SinoBallot *ballot, const int32_t *firsts, int y) {
  return firsts[SINO_MIN(SINO_MAX(y, 0), ballot->ys)];
}

/* Casts the votes of just those pixels of one x that reach the tile. */
SINO_INLINE void sino_cast_row(const SinoBallot *ballot, const int32_t *firsts, uint32_t *along_a,
                               SinoFill fill) {
  int end = sino_first_at(ballot, firsts, fill.high + ballot->tile.side);
  for (int i = sino_first_at(ballot, firsts, fill.low); i < end; i++)
    sino_cast(ballot, along_a, fill, ballot->pixel_y[i]);
}

SINO_END_DECLS
