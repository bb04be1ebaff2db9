/* Reads the messages of a live radio stream, native or datagrams, as docs/live-radio.md describes
 * them. */
#pragma once

#include "job/stream.h"
#include "net/native.h"

enum { SINO_MAX_DATAGRAM_BYTES = 65507 };

typedef struct {
  const SinoOptions *settings;
  bool is_udp;
  /* Of datagrams, which the options alone describe. */
  bool is_big_endian;
  size_t counter_offset, header_bytes, spectrum_bytes;
} SinoSpectraProtocol;

/* Refuses an unknown scheme, and options that do not describe the datagrams. `settings` must
 * outlive the protocol. */
bool sino_spectra_protocol(const SinoOptions *settings, SinoSpectraProtocol *protocol,
                           SinoError *error);

typedef struct {
  SinoNativeMessage native;
  char *identity;        /* see sino_native_identity() */
  uint64_t first, count; /* a count of 0 is an end. A datagram's is at `first` */
  GBytes *spectra;
} SinoSpectraMessage;

/* `message` borrows from `parts`, and must be cleared either way. */
bool sino_spectra_read(const SinoSpectraProtocol *protocol, const GPtrArray *parts,
                       SinoSpectraMessage *message, SinoError *error);
void sino_spectra_clear(SinoSpectraMessage *message);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SinoSpectraMessage, sino_spectra_clear)

/* For an intake. */
uint64_t sino_spectra_weigh(const GPtrArray *parts, void *protocol);

/* The stream that the options describe, together with `message` unless that is NULL. Its start is
 * that of counter 0. */
bool sino_spectra_describe(const SinoSpectraProtocol *protocol, const SinoSpectraMessage *message,
                           SinoStream *stream, SinoError *error);

/* Whether a message holds as many bytes as its count takes in this stream. */
bool sino_spectra_check_size(const SinoSpectraMessage *message, const SinoStream *stream,
                             SinoError *error);
