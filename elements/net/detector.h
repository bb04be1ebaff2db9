/* What a detector's messages say, whatever their protocol. */
#pragma once

#include "formats/stack.h"

enum { SINO_MAX_IMAGE_BYTES = 256 << 20 }; /* unpacked */

typedef enum {
  SINO_NEWS_NONE, /* a sound message that is of no use here */
  SINO_NEWS_START,
  SINO_NEWS_FRAME,
  SINO_NEWS_END,
} SinoNewsKind;

typedef enum {
  SINO_PACKING_PLAIN,
  SINO_PACKING_LZ4,             /* one bare block */
  SINO_PACKING_LZ4_HDF5,        /* as HDF5's filter 32004 frames it */
  SINO_PACKING_BITSHUFFLE,      /* with LZ4, as HDF5's filter 32008 frames it */
  SINO_PACKING_BITSHUFFLE_BARE, /* the same without its header, in blocks of the default size */
} SinoPacking;

typedef struct {
  size_t rows, columns; /* each from 1 to SINO_MAX_SIDE */
  SinoStoredType stored;
  SinoPacking packing;
  GBytes *bytes;  /* NULL if there is no image */
  bool is_padded; /* bytes of no meaning may follow the packed pixels */
} SinoImage;

/* A number that is not known is NaN. It owns its references. */
typedef struct {
  SinoNewsKind kind;
  char series[128]; /* "" if the protocol has none */
  /* Of a frame. */
  uint64_t number; /* within its series */
  SinoFrameKind frame_kind;
  double angle_deg;
  SinoImage image;
  bool flags_with_maximum; /* a pixel at its type's largest value has no counts */
  /* Of a start. */
  double frames, angle_start_deg, angle_step_deg, pixel_mm, energy_kev, distance_mm;
  SinoImage mask; /* a pixel that is not 0 is dead, or in a gap */
} SinoNews;

/* Of no kind, with a view for its `frame_kind`, and nothing known. */
SinoNews sino_news_none(void);
void sino_news_clear(SinoNews *news);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SinoNews, sino_news_clear)

/* Each reads the parts of one message, and unpacks nothing. `news` must be cleared either way. An
 * error continues "a message is left out: ", such as "its shape is not two numbers." */
bool sino_eiger_read(const GPtrArray *parts, SinoNews *news, SinoError *error); /* either version */
/* `angle_attribute` names the attribute that holds the angle in degrees, or is NULL. A view without
 * it is refused. */
bool sino_adzmq_read(const GPtrArray *parts, const char *angle_attribute, SinoNews *news,
                     SinoError *error);

/* Writes exactly rows times columns stored pixels, or refuses the image. */
bool sino_image_unpack(const SinoImage *image, void *pixels, SinoError *error);
