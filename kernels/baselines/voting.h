/* The sinusoidal Hough transform by voting, as Laidler and Kuttel describe it in "Detection of
 * binary pulsars with GPU-accelerated sinusoidal Hough transformations".
 *
 * A bright pixel (x, y) votes for each voxel (a, c, p, q) of a tile whose track passes through it:
 * y = a + h(c), where h(c) is p cos(c x) - q sin(c x), rounded. It also votes for every `a` between
 * that one and the one that the c before gave, so that its votes have no holes. Every method gives
 * the same votes. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

typedef enum {
  SINO_VOTING_SERIAL, /* keeps the trigonometry, and each h of the c before */
  SINO_VOTING_OPENMP, /* the same, with each thread's own range of q */
  SINO_VOTING_GPU1,   /* a thread to each bright pixel */
  SINO_VOTING_GPU2,   /* a thread to each (p, q), which searches for its first pixel */
  SINO_VOTING_GPU3,   /* as GPU2, but it looks that pixel up in shared memory */
  SINO_VOTING_GPU4,   /* threads of adjacent c share their trigonometry in shared memory */
  SINO_VOTING_METHODS,
} SinoVotingMethod;

/* A hypercube, from its least corner. c is in 2^-32 turns for each step of x. */
typedef struct {
  int side;
  int a, p, q;
  uint32_t c, c_step;
} SinoTile;

typedef struct {
  const bool *bright; /* host memory, as [x][y] */
  int xs, ys;
} SinoBitmap;

typedef struct SinoVoting SinoVoting;

static inline bool sino_voting_needs_cuda(SinoVotingMethod method) {
  return method >= SINO_VOTING_GPU1;
}

/* The first two methods run on the host, whatever the queue. The plan copies what it needs. */
SinoVoting *sino_voting_create(SinoQueue *queue, SinoVotingMethod method, const SinoTile *tile,
                               const SinoBitmap *image, SinoError *error);
void sino_voting_destroy(SinoVoting *voting);

/* Clears the tile, and fills it. */
bool sino_voting_run(SinoVoting *voting, SinoError *error);

/* Writes the votes for the tile's c number `index` to host memory, as [q][p][a]. */
bool sino_voting_read(SinoVoting *voting, int index, uint32_t *votes, SinoError *error);

SINO_END_DECLS
