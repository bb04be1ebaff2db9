#include "baselines/voting_backend.h"

#include <stdlib.h>

/* Beyond these, heights overflow their fixed point, or a lookup outgrows shared memory. */
enum { MAX_SIDE = 256, MAX_AMPLITUDE = 1000, MAX_IMAGE_SIDE = 8192 };

struct SinoVoting {
  SinoVotingMethod method;
  SinoDevice *host; /* only of a method that runs there, which then has a queue of its own */
  SinoQueue *queue;
  SinoBallot ballot;
  void *index[3]; /* what the ballot's first, pixel_x and pixel_y point to */
};

static size_t cube(int side) {
  return (size_t)side * (size_t)side * (size_t)side;
}

static bool is_within(int first, int side) {
  return first >= -MAX_AMPLITUDE && first <= MAX_AMPLITUDE - side;
}

static bool check(SinoQueue *queue, SinoVotingMethod method, const SinoTile *tile,
                  const SinoBitmap *image, SinoError *error) {
  if (sino_voting_needs_cuda(method) &&
      sino_device_info(queue->device)->backend != SINO_BACKEND_CUDA)
    return SINO_REFUSE(error, "the kernels GPU1 to GPU4 need the CUDA backend.");
  return (tile->side >= 1 && tile->side <= MAX_SIDE && is_within(tile->p, tile->side) &&
          is_within(tile->q, tile->side) && SINO_MIN(image->xs, image->ys) >= 1 &&
          SINO_MAX(image->xs, image->ys) <= MAX_IMAGE_SIDE) ||
         SINO_REFUSE(error,
                     "voting takes a tile of side 1 to %d, with p and q within %d, and an image of "
                     "1 to %d pixels a side.",
                     MAX_SIDE, MAX_AMPLITUDE, MAX_IMAGE_SIDE);
}

static bool index_pixels(SinoVoting *voting, const SinoBitmap *image, SinoError *error) {
  size_t places = (size_t)image->xs * (size_t)(image->ys + 1), count = 0;
  int32_t *first = sino_calloc(places, sizeof *first, error);
  int16_t *xs = sino_calloc(places, sizeof *xs, error),
          *ys = sino_calloc(places, sizeof *ys, error);
  bool ok = first && xs && ys;
  const bool *bright = image->bright;
  for (size_t place = 0; ok && place < places; place++) {
    size_t x = place / (size_t)(image->ys + 1), y = place % (size_t)(image->ys + 1);
    first[place] = (int32_t)count;
    if (y < (size_t)image->ys && *bright++)
      xs[count] = (int16_t)x, ys[count++] = (int16_t)y;
  }
  void *lists[] = {first, xs, ys};
  size_t bytes[] = {places * sizeof *first, (count + 1) * sizeof *xs, (count + 1) * sizeof *ys};
  for (size_t i = 0; i < SINO_COUNT(lists); i++) {
    voting->index[i] = ok ? sino_queue_alloc_copy(voting->queue, lists[i], bytes[i], error) : NULL;
    ok = voting->index[i] != NULL;
    free(lists[i]);
  }
  voting->ballot.pixels = (int)count;
  voting->ballot.first = voting->index[0];
  voting->ballot.pixel_x = voting->index[1];
  voting->ballot.pixel_y = voting->index[2];
  return ok;
}

SinoVoting *sino_voting_create(SinoQueue *queue, SinoVotingMethod method, const SinoTile *tile,
                               const SinoBitmap *image, SinoError *error) {
  SinoVoting *voting =
      check(queue, method, tile, image, error) ? sino_calloc(1, sizeof *voting, error) : NULL;
  if (!voting)
    return NULL;
  /* Each method gets the layout that suits it: what its loop or its warp runs along is adjacent. */
  int side = tile->side;
  bool along_p = method > SINO_VOTING_GPU1;
  *voting = (SinoVoting){.method = method,
                         .queue = queue,
                         .ballot = {*tile, image->xs, image->ys, .a_stride = along_p ? side : 1,
                                    .p_stride = along_p ? 1 : side, .q_stride = side * side}};
  if (!sino_voting_needs_cuda(method)) {
    voting->host = sino_device_open(SINO_BACKEND_CPU, error);
    voting->queue = voting->host ? sino_queue_create(voting->host, error) : NULL;
  }
  if (voting->queue && index_pixels(voting, image, error))
    voting->ballot.votes = sino_device_alloc(voting->queue->device,
                                             (size_t)side * cube(side) * sizeof(uint32_t), error);
  if (voting->ballot.votes)
    return voting;
  sino_voting_destroy(voting);
  return NULL;
}

void sino_voting_destroy(SinoVoting *voting) {
  if (!voting)
    return;
  if (voting->queue) {
    for (size_t i = 0; i < SINO_COUNT(voting->index); i++)
      sino_device_free(voting->queue->device, voting->index[i]);
    sino_device_free(voting->queue->device, voting->ballot.votes);
  }
  if (voting->host) {
    sino_queue_destroy(voting->queue);
    sino_device_close(voting->host);
  }
  free(voting);
}

bool sino_voting_run(SinoVoting *voting, SinoError *error) {
  const SinoBallot *ballot = &voting->ballot;
  sino_queue_clear(voting->queue, ballot->votes,
                   (size_t)ballot->tile.side * cube(ballot->tile.side) * sizeof(uint32_t));
  if (voting->host)
    return sino_vote_on_host(ballot, voting->method == SINO_VOTING_OPENMP, error);
#ifdef SINO_HAVE_CUDA
  sino_vote_cuda(voting->queue, ballot, voting->method);
#endif
  return sino_queue_check(voting->queue, error);
}

bool sino_voting_read(SinoVoting *voting, int index, uint32_t *votes, SinoError *error) {
  const SinoBallot *ballot = &voting->ballot;
  size_t side = (size_t)ballot->tile.side;
  if (!sino_queue_download(voting->queue, votes, sino_votes_along_a(ballot, index, 0, 0),
                           cube(ballot->tile.side) * sizeof *votes, error))
    return false;
  for (size_t line = 0; ballot->a_stride > 1 && line < side * side; line++) {
    uint32_t *plane = votes + line / side * side * side;
    for (size_t p = line % side, a = 0; a < p; a++) {
      uint32_t other = plane[a * side + p];
      plane[a * side + p] = plane[p * side + a];
      plane[p * side + a] = other;
    }
  }
  return true;
}
