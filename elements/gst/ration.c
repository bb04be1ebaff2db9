#include "gst/ration.h"

struct SinoRation {
  GMutex lock;
  GCond returned;
  size_t most, taken;
};

typedef struct {
  SinoRation *ration;
  size_t count;
} Share;

SinoRation *sino_ration_new(size_t most) {
  SinoRation *ration = g_atomic_rc_box_new0(SinoRation);
  g_mutex_init(&ration->lock);
  g_cond_init(&ration->returned);
  ration->most = most;
  return ration;
}

static void clear(gpointer data) {
  g_mutex_clear(&((SinoRation *)data)->lock);
  g_cond_clear(&((SinoRation *)data)->returned);
}

void sino_ration_unref(SinoRation *ration) {
  g_atomic_rc_box_release_full(ration, clear);
}

static void give_back(gpointer data, GstMiniObject *block) {
  (void)block;
  g_autofree Share *share = data;
  g_mutex_lock(&share->ration->lock);
  share->ration->taken -= share->count;
  g_cond_signal(&share->ration->returned);
  g_mutex_unlock(&share->ration->lock);
  sino_ration_unref(share->ration);
}

void sino_ration_take(SinoRation *ration, GstBuffer *block, size_t count) {
  g_mutex_lock(&ration->lock);
  while (ration->taken + count > ration->most)
    g_cond_wait(&ration->returned, &ration->lock);
  ration->taken += count;
  g_mutex_unlock(&ration->lock);
  Share *share = g_new(Share, 1);
  *share = (Share){g_atomic_rc_box_acquire(ration), count};
  gst_mini_object_weak_ref(GST_MINI_OBJECT(block), give_back, share);
}
